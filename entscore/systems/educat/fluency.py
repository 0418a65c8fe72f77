"""The log-probabilities of edited sentences. Only the tokens after each edit are computed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from entscore.models.host import isolated
from entscore.stats.arrays import Floats
from entscore.systems.educat.requests import Ids, LogProbabilities, Read
from entscore.systems.educat.rules import Likelihood
from entscore.systems.gpt2 import run_from, shared_length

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

    @isolated()
    def read(self, requests: Sequence[Read]) -> list[LogProbabilities]:
        texts = [request.context + request.sentence for request in requests]
        kept = [_shared(request, text) for request, text in zip(requests, texts, strict=True)]
        earlier = [request.memory and request.memory.keys_values for request in requests]
        stores, fresh = run_from(self._network, texts, kept, earlier)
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
    return shared_length(request.memory.tokens, text[:-1]) if request.memory else 0
