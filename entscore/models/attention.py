"""Attention that is right on every device."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


def misreads_views(device: torch.device) -> bool:
    """MPS's kernel for up to 8 queries took every tensor for contiguous, without an error."""
    return device.type == "mps" and torch.__version__ < "2.12"


def attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,
    dropout: float = 0.0,
    scale: float | None = None,
) -> Tensor:
    if misreads_views(queries.device):
        queries, keys, values = queries.contiguous(), keys.contiguous(), values.contiguous()
        mask = None if mask is None else mask.contiguous()
    return scaled_dot_product_attention(queries, keys, values, mask, dropout, scale=scale)
