"""Linear layers through oneDNN, for inference in fp32 on AMD's CPUs with AVX-512.

torch sends them to MKL, which leaves those instructions unused there. On Intel's, MKL is faster.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from entscore.models.layers import linear_layers
from entscore.models.processor import cpu_has


def is_worthwhile() -> bool:
    has_operator = hasattr(torch.ops.mkldnn, "_linear_pointwise")
    # Only AMD has SSE4a.
    is_amd = cpu_has("sse4a")
    return has_operator and is_amd and torch.backends.cpu.get_cpu_capability() == "AVX512"


def route_linear_layers(model: Any) -> None:
    """Call it once the model is on its device. The layers keep their weights, uncopied."""
    if not is_worthwhile():
        return
    for layer, weight in linear_layers(model):
        if _is_supported(weight):
            layer.forward = partial(linear, weight=weight, bias=layer.bias)


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    # The operator has no gradient.
    if torch.is_grad_enabled():
        return nn.functional.linear(rows, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def _is_supported(weight: Tensor) -> bool:
    return weight.device.type == "cpu" and weight.dtype == torch.float32
