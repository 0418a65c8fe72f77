"""GPT-2 on many texts at once, computing only what an earlier, similar text does not supply."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from entscore.errors import InputError
from entscore.models.attention import attend
from entscore.models.source import ModelSource
from entscore.support.spelling import option


def check_gpt2(lm: ModelSource) -> None:
    config = lm.config
    if config.get("model_type") != "gpt2":
        raise InputError(f"{lm.name}: this system needs a GPT-2 of any size as {option('lm')}.")
    if config.get("scale_attn_by_inverse_layer_idx") or not config.get("scale_attn_weights", True):
        raise InputError(
            f"{lm.name} scales its attention unlike GPT-2. Choose another {option('lm')}."
        )


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    """How many leading tokens two texts have in common."""
    pairs = zip(one, other, strict=False)
    return next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))


def run_from(
    network: Any, texts: Sequence[Sequence[int]], kept: Sequence[int], earlier: Sequence[Any]
) -> tuple[list[Tensor], tuple[Tensor, ...]]:
    """Each text's keys and values, and the last hidden states of its tokens past `kept`.

    Keys and values have the shape (block, 2, head, token, width). Those of the first `kept`
    tokens are taken from `earlier`.
    """
    model, config = network.transformer, network.config
    spans = [range(count, len(text)) for text, count in zip(texts, kept, strict=True)]
    ids = [text[index] for text, span in zip(texts, spans, strict=True) for index in span]
    positions = torch.tensor(list(chain(*spans)), device=model.device)
    hidden = model.wte(torch.tensor(ids, device=model.device)) + model.wpe(positions)
    sizes, heads, width = list(map(len, spans)), config.n_head, config.n_embd // config.n_head
    stores = [hidden.new_empty(config.n_layer, 2, heads, len(text), width) for text in texts]
    for store, known, count in zip(stores, earlier, kept, strict=True):
        if count:
            store[..., :count, :] = known[..., :count, :]
    causal = hidden.new_ones((max(map(len, texts)),) * 2, dtype=torch.bool).tril()
    masks = [causal[span.start : span.stop, : span.stop] for span in spans]
    for layer, block in enumerate(model.h):
        projected = block.attn.c_attn(block.ln_1(hidden)).view(-1, 3, heads, width)
        mixed = []
        for part, store, mask, count in zip(
            projected.permute(1, 2, 0, 3).split(sizes, 2), stores, masks, kept, strict=True
        ):
            store[layer, :, :, count:] = part[1:]
            keys, values = store[layer, :1], store[layer, 1:]
            mixed.append(attend(part[:1], keys, values, mask)[0])
        hidden = hidden + block.attn.c_proj(torch.cat(mixed, 1).transpose(0, 1).flatten(1))
        hidden = hidden + block.mlp(block.ln_2(hidden))
    return stores, model.ln_f(hidden).split(sizes)
