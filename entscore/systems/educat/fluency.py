"""GPT-2 on many texts at once, computing only the tokens after each one's edit."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from entscore.stats.arrays import Floats
from entscore.systems.educat.requests import Ids, LogProbabilities, Read
from entscore.systems.educat.rules import Likelihood

# The output layer is as wide as the vocabulary, so it takes a few rows at a time.
_OUTPUT_ROWS = 256


class Memory(NamedTuple):
    """A text with its keys and values (block, 2, head, token, width) and its last hidden states."""

    tokens: Ids
    keys_values: Tensor
    hidden: Tensor
    log_probabilities: Floats


class FluencyModel:
    def __init__(self, network: Any, end_of_text: int) -> None:
        self._network, self._end = network, end_of_text

    @torch.inference_mode()
    def read(self, requests: Sequence[Read]) -> list[LogProbabilities]:
        texts = [request.context + request.sentence for request in requests]
        kept = [_shared(request, text) for request, text in zip(requests, texts, strict=True)]
        stores, fresh = self._run(texts, kept, [request.memory for request in requests])
        hiddens, rows, targets = [], [], []
        for request, text, count, new in zip(requests, texts, kept, fresh, strict=True):
            hiddens.append(torch.cat([request.memory.hidden[:count], new]) if count else new)
            # The context's own probability is the same for every state, and is never needed.
            start = max(count, len(request.context))
            rows.append(hiddens[-1][start - 1 :])
            targets += [*text[start:], self._end]
        scores = self._log_probabilities(torch.cat(rows), targets)
        parts = np.split(scores, np.cumsum([len(row) for row in rows])[:-1])
        readings = []
        for request, text, store, hidden, part in zip(
            requests, texts, stores, hiddens, parts, strict=True
        ):
            reused = len(request.sentence) + 1 - len(part)
            known = request.memory.log_probabilities[:reused] if reused else []
            tokens = np.concatenate([known, part[:-1]])
            readings.append(
                LogProbabilities(Likelihood(tokens, part[-1]), Memory(text, store, hidden, tokens))
            )
        return readings

    def _run(
        self, texts: list[Ids], kept: list[int], memories: list[Memory]
    ) -> tuple[list[Tensor], tuple[Tensor, ...]]:
        """Each text's keys and values, and the last hidden states of its tokens past `kept`."""
        model, config = self._network.transformer, self._network.config
        spans = [range(count, len(text)) for text, count in zip(texts, kept, strict=True)]
        ids = [text[index] for text, span in zip(texts, spans, strict=True) for index in span]
        positions = torch.tensor(list(chain(*spans)), device=model.device)
        hidden = model.wte(torch.tensor(ids, device=model.device)) + model.wpe(positions)
        sizes, heads, width = list(map(len, spans)), config.n_head, config.n_embd // config.n_head
        stores = [hidden.new_empty(config.n_layer, 2, heads, len(text), width) for text in texts]
        for store, memory, count in zip(stores, memories, kept, strict=True):
            if count:
                store[..., :count, :] = memory.keys_values[..., :count, :]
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
                mixed.append(scaled_dot_product_attention(part[:1], keys, values, mask)[0])
            hidden = hidden + block.attn.c_proj(torch.cat(mixed, 1).transpose(0, 1).flatten(1))
            hidden = hidden + block.mlp(block.ln_2(hidden))
        return stores, model.ln_f(hidden).split(sizes)

    def _log_probabilities(self, rows: Tensor, targets: list[int]) -> Floats:
        wanted = torch.tensor(targets, device=rows.device)[:, None]
        scores = [
            self._network.lm_head(part).float().log_softmax(1).gather(1, tokens)
            for part, tokens in zip(
                rows.split(_OUTPUT_ROWS), wanted.split(_OUTPUT_ROWS), strict=True
            )
        ]
        return torch.cat(scores)[:, 0].cpu().double().numpy()


def _shared(request: Read, text: Ids) -> int:
    """How many leading tokens the memory has too. At least one token is left to compute."""
    known = request.memory.tokens if request.memory else ()
    pairs = zip(known, text[:-1], strict=False)
    return next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(known), len(text) - 1))
