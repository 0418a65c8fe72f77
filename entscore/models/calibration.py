"""Linear layers in 8-bit integers, fitted in advance to the inputs that they will see.

Nothing is taken from the batch at hand, so a text is rounded in the same way in any company.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor

from entscore.models.host import isolated
from entscore.models.int8 import Int8Matrix, weight_bits
from entscore.models.layers import linear_layers

# A few channels of a transformer are far wider than the rest, and stay in floating point.
_OUTLIER_CHANNELS = 8


class _Inputs:
    """Each channel's mean and extremes, over the rows that a layer has been given."""

    def __init__(self, width: int) -> None:
        self.count, self._total = 0, torch.zeros(width)
        self._high, self._low = torch.full([width], -torch.inf), torch.full([width], torch.inf)

    def __call__(self, layer: Any, arguments: tuple[Tensor, ...]) -> None:
        rows = arguments[0].reshape(-1, len(self._total))
        self.count += len(rows)
        self._total += rows.sum(0)
        self._high, self._low = self._high.maximum(rows.amax(0)), self._low.minimum(rows.amin(0))

    def mean_and_spread(self) -> tuple[Tensor, Tensor]:
        mean = self._total / self.count
        return mean, torch.maximum(self._high - mean, mean - self._low)


class _CalibratedLinear:
    """Stands in for a layer's `forward`."""

    def __init__(self, weight: Tensor, bias: Tensor | None, inputs: _Inputs) -> None:
        mean, spread = inputs.mean_and_spread()
        # The mean goes through the exact weights. Rounded ones would push all scores one way.
        self._bias = weight @ mean + (0 if bias is None else bias)
        # Wide channels hand half of their width, on a log scale, to the weights (SmoothQuant).
        smoothing = spread.clamp_min(spread.median()).clamp_min(1e-6).sqrt()
        self._outliers = spread.topk(min(_OUTLIER_CHANNELS, len(spread) // 2)).indices
        self._exact = weight[:, self._outliers].T.contiguous()
        self._bias -= mean[self._outliers] @ self._exact
        self._factors = (1 / smoothing).index_fill_(0, self._outliers, 0)
        self._offsets = -mean * self._factors
        self._matrix = Int8Matrix(
            weight * smoothing.index_fill_(0, self._outliers, 0), weight_bits()
        )

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).contiguous()
        product = self._matrix.multiply(
            torch.addcmul(self._offsets, rows, self._factors), self._bias
        )
        product.addmm_(rows.index_select(1, self._outliers), self._exact)
        return product.view(*inputs.shape[:-1], -1)


@isolated()
def quantize(network: Any, run_samples: Callable[[], Tensor]) -> None:
    """`run_samples` runs the network on typical texts, and returns a row for each text."""
    layers = [(*found, _Inputs(found[1].shape[1])) for found in linear_layers(network)]
    with ExitStack() as hooks:
        for layer, _, inputs in layers:
            hooks.enter_context(layer.register_forward_pre_hook(inputs))
        texts = len(run_samples())
    for layer, weight, inputs in layers:
        # A layer that reads one token of each text costs little, and was shown too few.
        if inputs.count > texts:
            layer.forward = _CalibratedLinear(weight, layer.bias, inputs)
