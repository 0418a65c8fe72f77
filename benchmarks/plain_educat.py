"""EDUCAT as its authors run it, with our encoding: the baseline and the oracle of the fast one.

A step makes seven GPT-2 passes and one RoBERTa pass, each over one whole text, and keeps nothing.
"""

import math
from typing import Any

import numpy as np
import torch

Ids = tuple[int, ...]


class PlainChain:
    def __init__(self, editor: Any, masked_tokenizer: Any, context: Ids, initial: Ids) -> None:
        self._lm, self._mlm, self._tokenizer = editor.lm, editor.mlm, editor.tokenizer
        self._masked_tokenizer, self._context, self._initial = masked_tokenizer, context, initial
        self._pieces = masked_tokenizer.convert_ids_to_tokens(range(len(masked_tokenizer)))
        known = set(self._tokenizer.get_vocab()) - set(self._tokenizer.all_special_tokens)
        self._banned = [index for index, piece in enumerate(self._pieces) if piece not in known]

    @torch.inference_mode()
    def _log_probabilities(self, context: Ids, tokens: Ids) -> torch.Tensor:
        ids = torch.tensor([context + tokens], device=self._lm.device)
        scores = self._lm(ids).logits[0, :-1].log_softmax(1).gather(1, ids[0, 1:, None])
        return scores[len(context) - 1 :, 0].double().cpu()

    def positions(self, tokens: Ids) -> list[float]:
        before, after = (self._log_probabilities(c, tokens) for c in (self._initial, self._context))
        return (before - after).exp().softmax(0).tolist()

    def log_pi(self, tokens: Ids, fluency: float | None = None) -> float:
        before, after = (self._log_probabilities(c, tokens) for c in (self._initial, self._context))
        coherence = (after.sum() - before.sum()).exp().sigmoid()
        return (self.log_fluency(tokens) if fluency is None else fluency) + math.log(coherence)

    def log_fluency(self, tokens: Ids) -> float:
        ended = (*tokens, self._tokenizer.eos_token_id)
        return float(self._log_probabilities(self._context, ended).sum())

    @torch.inference_mode()
    def options(self, before: Ids, after: Ids, old: int | None) -> dict[int, float]:
        def translate(tokens: Ids) -> list[int]:
            pieces = self._tokenizer.convert_ids_to_tokens(list(tokens))
            return self._masked_tokenizer.convert_tokens_to_ids(pieces)

        own = self._masked_tokenizer
        left = [own.cls_token_id, *translate(self._context[1:] + before)]
        ids = [*left, own.mask_token_id, *translate(after), own.sep_token_id]
        logits = (
            self._mlm(torch.tensor([ids], device=self._mlm.device)).logits[0, len(left)].double()
        )
        logits[self._banned] = -math.inf
        top = list({*logits.topk(100).indices.tolist(), *translate(() if old is None else (old,))})
        tokens = self._tokenizer.convert_tokens_to_ids([self._pieces[index] for index in top])
        return dict(sorted(zip(tokens, logits[top].softmax(0).tolist(), strict=True)))

    def run(self, tokens: Ids, steps: int, rng: np.random.Generator) -> list[Ids]:
        """The state after each step. It draws as the fast chain does."""
        visited, fluency = [], self.log_fluency(tokens)
        for step in range(steps):
            where, what, which, chance = rng.random(4)
            at = _pick(self.positions(tokens), where)
            edit = ("replace", "insert", "delete")[0 if at == len(tokens) - 1 else int(3 * what)]
            before, old = tokens[:at], tokens[at]
            after = tokens[at:] if edit == "insert" else tokens[at + 1 :]
            options = self.options(before, after, None if edit == "insert" else old)
            new = list(options)[_pick(list(options.values()), which)]
            proposed = before + after if edit == "delete" else (*before, new, *after)
            forward = 1.0 if edit == "delete" else options[new]
            reverse = 1.0 if edit == "insert" else options[old]
            new_fluency = self.log_fluency(proposed)
            gain = self.log_pi(proposed, new_fluency) - self.log_pi(tokens, fluency)
            acceptance = gain / 0.95 ** (step // 5) + math.log(reverse / forward)
            if gain >= math.log(0.1) and math.log(chance) < acceptance:
                tokens, fluency = proposed, new_fluency
            visited.append(tokens)
        return visited


def _pick(weights: list[float], uniform: float) -> int:
    return int((np.cumsum(weights) <= uniform * sum(weights)).sum())
