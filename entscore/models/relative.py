"""DeBERTa-v3's attention, over only the relative positions that a batch can hold.

transformers projects all 512 in every block. Sequences of L tokens need 2L - 1.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from entscore.models.batching import Run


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


def scale_of(attention: Any) -> float:
    """A score is a sum of three terms, where BERT's has one."""
    return float(3 * attention.attention_head_size) ** -0.5


def position_scores(
    attention: Any, distances: Tensor, queries: Tensor, keys: Tensor, runs: Sequence[Run]
) -> Iterator[Tensor]:
    """Content to position plus position to content, as (sequences, heads, queries, keys) by run."""
    heads, middle = attention.num_attention_heads, len(distances) // 2

    def by_head(rows: Tensor) -> Tensor:
        return rows.view(len(rows), heads, -1).transpose(0, 1)

    def diagonals(scores: Tensor, run: Run, tokens: int, others: int) -> Tensor:
        """A view in which each token's window of distances begins one before the last one's."""
        # The gradient of a strided view would be as large as the whole batch.
        scores = scores.contiguous() if scores.requires_grad else scores
        of_head, width, _ = scores.stride()
        return scores.as_strided(
            (run.sequences, heads, tokens, others),
            (tokens * width, of_head, width - 1, 1),
            scores.storage_offset() + middle,
        )

    rows, scale = attention.pos_dropout(distances), scale_of(attention)
    of_queries = by_head(queries) @ by_head(attention.key_proj(rows.flip(0)) * scale).mT
    of_keys = by_head(keys) @ by_head(attention.query_proj(rows) * scale).mT
    for run, to_position, to_content in zip(
        runs,
        of_queries.split([run.sequences * run.queries for run in runs], 1),
        of_keys.split([run.sequences * run.keys for run in runs], 1),
        strict=True,
    ):
        yield (
            diagonals(to_position, run, run.queries, run.keys)
            + diagonals(to_content, run, run.keys, run.queries).mT
        )
