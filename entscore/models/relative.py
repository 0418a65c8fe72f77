"""DeBERTa-v3's attention, over only the relative positions that a batch can hold.

transformers projects all 512 in every block. Sequences of L tokens need 2L - 1.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


def is_supported(config: Any) -> bool:
    """Whether a model is laid out as DeBERTa-v3 is. Others take transformers' own pass."""
    return (
        config.model_type == "deberta-v2"
        and config.relative_attention
        and getattr(config, "share_att_key", False)
        and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        and not (config.position_biased_input or config.type_vocab_size)
        and not getattr(config, "conv_kernel_size", 0)
    )


def embed_distances(encoder: Any, longest: int) -> Tensor:
    """A row for each distance from a key to a query, from 1 - longest to longest - 1."""
    table = encoder.get_rel_embedding()
    [buckets] = encoder.get_rel_pos(table.new_empty(longest, 0))
    ascending = torch.cat([buckets[0].flip(0), buckets[1:, 0]])
    return table[(ascending + len(table) // 2).clamp(0, len(table) - 1)]


class RelativeAttention:
    """One block's attention: content to content, content to position, and position to content."""

    def __init__(self, attention: Any, distances: Tensor) -> None:
        self._scale = (3 * attention.attention_head_size) ** -0.5
        rows = attention.pos_dropout(distances)
        shape = (len(rows), attention.num_attention_heads, -1)
        self._keys, self._queries = (
            (project(rows) * self._scale).view(shape).permute(1, 2, 0)
            for project in (attention.key_proj, attention.query_proj)
        )

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, dropout_p: float) -> Tensor:
        """Each is (sequences, heads, tokens, size). The queries are a sequence's first tokens."""
        count, heads, length, _ = key.shape
        asked, middle = query.shape[2], self._keys.shape[2] // 2
        window = slice(middle - length + 1, middle + asked)
        places = torch.arange(length, device=key.device)
        index = (places[:asked, None] - places + length - 1).expand(count, heads, -1, -1)
        bias = (query @ self._keys[..., window]).gather(3, index)
        bias = bias + (key @ self._queries[..., window]).mT.gather(2, index)
        return scaled_dot_product_attention(
            query, key, value, attn_mask=bias, dropout_p=dropout_p, scale=self._scale
        )
