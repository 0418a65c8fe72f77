"""GPT-2 fed one soft token at a time, after contexts whose keys and values are computed once."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from entscore.models.attention import attend

# All the weights under this add up to less than float32 resolves. Nearly all weights are.
_NEGLIGIBLE = 1e-13


class SoftDecoder:
    """One row for each context. Every pass starts again at step 0, and overwrites the last."""

    def __init__(self, network: Any, contexts: Sequence[Tensor], steps: int) -> None:
        """`contexts` are keys and values, of the shape (block, 2, head, token, width)."""
        self._network = network
        blocks, _, heads, _, width = contexts[0].shape
        lengths = [context.shape[3] for context in contexts]
        # Contexts are padded on the left, so that a step has the same slot in every row.
        self._start, self._lengths = max(lengths), torch.tensor(lengths, device=network.device)
        slots = self._start + steps
        self._cache = contexts[0].new_zeros(blocks, 2, len(contexts), heads, slots, width)
        for row, (context, length) in enumerate(zip(contexts, lengths, strict=True)):
            self._cache[:, :, row, :, self._start - length : self._start] = context
        padding = self._start - self._lengths
        self._mask = torch.arange(slots, device=network.device) >= padding[:, None, None, None]

    def next_logits(self, rows: Sequence[int], weights: Tensor, step: int) -> Tensor:
        """The logits after a soft token: for each of `rows`, a distribution over the vocabulary."""
        model = self._network.transformer
        at = torch.tensor(rows, device=weights.device)
        hidden = _average(model.wte.weight, weights) + model.wpe(self._lengths[at] + step)
        # Attention also runs on the idle rows in this span, which costs less than copying it.
        span, end = max(rows) + 1, self._start + step + 1
        cache, mask = self._cache[:, :, :span, :, :end], self._mask[:span, ..., :end]
        heads, width = cache.shape[3], cache.shape[5]
        queries = hidden.new_zeros(span, heads, 1, width)
        for block, (keys, values) in zip(model.h, cache, strict=True):
            projected = block.attn.c_attn(block.ln_1(hidden)).view(-1, 3, heads, width)
            queries[at, :, 0], keys[at, :, -1], values[at, :, -1] = projected.unbind(1)
            attended = attend(queries, keys, values, mask)[at]
            hidden = hidden + block.attn.c_proj(attended.flatten(1))
            hidden = hidden + block.mlp(block.ln_2(hidden))
        return self._network.lm_head(model.ln_f(hidden))


def _average(embeddings: Tensor, weights: Tensor) -> Tensor:
    counts = weights > _NEGLIGIBLE
    tokens = counts.any(0).nonzero()[:, 0]
    return (weights[:, tokens] * counts[:, tokens]) @ embeddings[tokens]
