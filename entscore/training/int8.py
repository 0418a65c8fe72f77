"""Frozen linear layers in 8-bit integers, to speed up training on an x86 CPU.

Only training steps use them. Dev scores and the saved judge use the full-precision weights.
"""

from typing import Any

import torch
from torch import Tensor, nn

# A few channels of a transformer are far larger than the rest, and stay in floating point.
_OUTLIER_CHANNELS = 16
# AVX2 adds two 8-bit products in 16 bits, which 7-bit weights cannot overflow.
_WEIGHT_RANGE = 63


class _Product:
    """`rows @ weight.T`, with one scale for each row and for each output channel."""

    def __init__(self, weight: Tensor) -> None:
        self._weight = weight
        self._scales = weight.abs().amax(1).clamp_min(1e-12) / _WEIGHT_RANGE
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        integers = (weight / self._scales[:, None]).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(integers, None)

    def __call__(self, rows: Tensor) -> Tensor:
        sizes = rows.abs()
        outliers = sizes.amax(0).topk(min(_OUTLIER_CHANNELS, rows.shape[1] // 2)).indices
        scales = sizes.index_fill_(1, outliers, 0).amax(1, keepdim=True).clamp_min_(1e-20) / 127
        shifted = torch.addcmul(torch.tensor(128.5), rows, 1 / scales, out=sizes)
        integers = shifted.index_fill_(1, outliers, 128).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            *(integers, 1.0, 128, self._packed, self._scales, self._zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return product.mul_(scales).addmm_(rows[:, outliers], self._weight[:, outliers].T)


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "Int8Forward") -> Tensor:
        context.layer = layer
        return layer.forwards(rows).add_(layer.linear.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        layer = context.layer
        layer.backwards = layer.backwards or _Product(layer.linear.weight.T)
        return layer.backwards(gradient.contiguous()), None


class Int8Forward:
    """Stands in for a frozen linear layer's `forward` while the layer is in training mode."""

    def __init__(self, linear: nn.Linear) -> None:
        self.linear = linear
        self.forwards = _Product(linear.weight)
        self.backwards: _Product | None = None

    def __call__(self, rows: Tensor) -> Tensor:
        if not self.linear.training:
            return nn.Linear.forward(self.linear, rows)
        product = _Function.apply(rows.reshape(-1, rows.shape[-1]), self)
        return product.view(*rows.shape[:-1], -1)


def quantize_frozen(module: nn.Module) -> None:
    for layer in module.modules():
        if isinstance(layer, nn.Linear) and not layer.weight.requires_grad:
            layer.forward = Int8Forward(layer)  # type: ignore[method-assign,assignment]
