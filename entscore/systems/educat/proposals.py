"""The masked model, asked in the language model's token ids."""

from collections.abc import Sequence
from typing import Any

import torch

from entscore.errors import InputError
from entscore.models.batching import batches
from entscore.models.host import isolated
from entscore.models.packed import Tokens, hidden_at
from entscore.support.spelling import option
from entscore.systems.educat.requests import Fill, Filling
from entscore.systems.educat.rules import TOP_K


class ProposalModel:
    def __init__(self, network: Any, tokenizer: Any, lm_tokenizer: Any, budget: int) -> None:
        self._network, self._budget = network, budget
        self._mask, self._end = tokenizer.mask_token_id, tokenizer.sep_token_id
        own, specials = tokenizer.get_vocab(), set(lm_tokenizer.all_special_tokens)
        pieces = sorted(lm_tokenizer.get_vocab().items(), key=lambda item: item[1])
        # The same pieces have other ids here. GPT-2's end-of-text token only ever starts a text.
        self._translated = {index: own.get(piece) for piece, index in pieces}
        self._translated[lm_tokenizer.eos_token_id] = tokenizer.cls_token_id
        if None in self._translated.values():
            raise InputError(
                f"{option('lm')} and {option('mlm')} must share their byte-pair pieces, "
                "as GPT-2 and RoBERTa do."
            )
        allowed = [index for piece, index in pieces if piece not in specials]
        self._allowed = torch.tensor(allowed)
        self._columns = torch.tensor([self._translated[index] for index in allowed])

    @isolated()
    def fill(self, requests: Sequence[Fill]) -> list[Filling]:
        texts = [self._masked(request) for request in requests]
        states: dict[int, torch.Tensor] = {}
        for batch in batches([len(text.ids) for text in texts], self._budget):
            gaps = [len(requests[index].before) for index in batch]
            hidden = hidden_at(self._network.base_model, [texts[index] for index in batch], gaps)
            states.update(zip(batch, hidden, strict=True))
        at_gaps = torch.stack([states[index] for index in range(len(requests))])
        logits = self._network.lm_head(at_gaps).float().cpu()
        allowed = logits[:, self._columns]
        top = allowed.topk(min(TOP_K, allowed.shape[1])).indices.sort().values
        return [
            Filling(
                self._allowed[top[row]].numpy(),
                allowed[row, top[row]].double().numpy(),
                0.0 if old is None else float(logits[row, self._translated[old]]),
            )
            for row, (_, _, old) in enumerate(requests)
        ]

    def _masked(self, request: Fill) -> Tokens:
        before, after = ([self._translated[index] for index in side] for side in request[:2])
        ids = [*before, self._mask, *after, self._end]
        return Tokens(ids, [0] * len(ids))
