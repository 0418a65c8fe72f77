"""Frozen linear layers in 8-bit integers, to speed up training on an x86 CPU.

Only training steps use them. Dev scores and the saved judge use the full-precision weights.
"""

from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from entscore.models.int8 import Int8Matrix, weight_bits

# A few channels of a transformer are far larger than the rest, and stay in floating point.
_OUTLIER_CHANNELS = 16


class _Product:
    """`rows @ weight.T + bias`. Gradients vary too much to fix the outliers in advance."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self._by_channel = weight.T
        self._bias = torch.zeros(len(weight)) if bias is None else bias
        self._matrix = Int8Matrix(weight, weight_bits())

    def __call__(self, rows: Tensor, left: Tensor, right: Tensor) -> Tensor:
        """Also adds the thin product `left @ right`, in the same pass as the outliers."""
        scratch = rows.abs()
        outliers = scratch.amax(0).topk(min(_OUTLIER_CHANNELS, rows.shape[1] // 2)).indices
        others = scratch.copy_(rows).index_fill_(1, outliers, 0)
        return self._matrix.multiply(others, self._bias).addmm_(
            torch.cat([rows.index_select(1, outliers), left], 1),
            torch.cat([self._by_channel.index_select(0, outliers), right]),
        )


class _Function(torch.autograd.Function):
    """A frozen layer plus its adapter, `rows @ down.T @ up.T`."""

    @staticmethod
    def forward(context: Any, rows: Tensor, down: Tensor, up: Tensor, layer: Any) -> Tensor:
        low = rows @ down.T
        context.layer = layer
        context.save_for_backward(rows, low, down, up)
        return layer.forwards(rows, low, up.T)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layer, (rows, low, down, up) = context.layer, context.saved_tensors
        gradient, of_rows = gradient.contiguous(), None
        of_low = gradient @ up
        if context.needs_input_grad[0]:
            layer.backwards = layer.backwards or _Product(layer.weight.T)
            of_rows = layer.backwards(gradient, of_low, down)
        return of_rows, of_low.T @ rows, (low.T @ gradient).T, None


class _Int8Forward:
    """Stands in for the `forward` of a frozen or adapted layer while it is in training mode."""

    def __init__(self, layer: Any) -> None:
        self._layer, self._plain, self.weight = layer, layer.forward, layer.weight
        self.forwards = _Product(layer.weight, layer.bias)
        self.backwards: _Product | None = None

    def __call__(self, rows: Tensor) -> Tensor:
        if not self._layer.training:
            return self._plain(rows)
        product = _Function.apply(rows.reshape(-1, rows.shape[-1]), *self._adapter(), self)
        return product.view(*rows.shape[:-1], -1)

    def _adapter(self) -> tuple[Tensor, Tensor]:
        """A layer with no adapter has one of rank 0."""
        layer = self._layer
        if not isinstance(layer, LoraLayer):
            return self.weight[:0], self.weight[:, :0]
        [name] = layer.active_adapters
        return layer.lora_A[name].weight * layer.scaling[name], layer.lora_B[name].weight


def quantize_frozen(module: Any) -> None:
    if not isinstance(module, LoraLayer | nn.Linear):
        for child in module.children():
            quantize_frozen(child)
    elif not module.weight.requires_grad:
        module.forward = _Int8Forward(module)  # type: ignore[method-assign]
