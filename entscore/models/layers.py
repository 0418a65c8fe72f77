"""Finding the layers that take most of a network's time."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D


def linear_layers(model: Any) -> Iterator[tuple[Any, Tensor]]:
    """Each plain linear layer, and its weights with a row for each output channel."""
    for layer in model.modules():
        if type(layer) in (nn.Linear, Conv1D):
            # GPT-2 stores its weights transposed.
            yield layer, layer.weight.T if type(layer) is Conv1D else layer.weight
