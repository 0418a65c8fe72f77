"""DELOREAN's runs as its authors make them: the baseline and the oracle of the batched ones.

One run and one token at a time. Every pass reads the context again and writes all its extra tokens.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from entscore.stories import Story
from entscore.systems.delorean.grid import Grid
from entscore.systems.delorean.sentences import clean_up, first_sentence, original_sentences


class PlainDelorean:
    def __init__(self, network: Any, tokenizer: Any, grid: Grid) -> None:
        self._network, self._tokenizer, self._grid = network, tokenizer, grid

    def candidates(self, story: Story) -> list[list[str]]:
        return [self._run(story, passes, iterations) for passes, iterations in self._grid.runs]

    def _run(self, story: Story, passes: int, iterations: int) -> list[str]:
        written: list[str] = []
        for original in original_sentences(story):
            context = self._encode(self._tokenizer.eos_token + " ".join([story.context, *written]))
            target = self._encode(f" {original}")
            whole = self._network(torch.cat([context, target])[None]).logits
            logits = self._forward(context, whole[0, len(context) - 1 : -1])
            for _ in range(passes - 1):
                pulled = self.backward(logits[: len(target)], target, iterations)
                logits = self._forward(context, pulled)
            text = self._tokenizer.decode(logits.argmax(1), clean_up_tokenization_spaces=False)
            written.append(first_sentence(clean_up(text)).strip())
        return written

    def backward(self, logits: Tensor, target: Tensor, iterations: int) -> Tensor:
        for _ in range(iterations):
            moving = logits.detach().requires_grad_()
            log_probabilities = moving - moving.logsumexp(1, keepdim=True)
            [gradient] = torch.autograd.grad(nll_loss(log_probabilities, target), moving)
            direction = gradient / (gradient.norm() + 1e-15)
            logits = logits - self._grid.step_size * logits.norm() * direction
        return logits

    @torch.no_grad()
    def _forward(self, context: Tensor, pulled: Tensor) -> Tensor:
        grid, embeddings = self._grid, self._network.get_input_embeddings().weight
        result, rows = self._network(context[None], use_cache=True, logits_to_keep=1), []
        # transformers renamed this within version 5.
        cache = "cache" if "cache" in result else "past_key_values"
        for step in range(len(pulled) + grid.extra_tokens):
            mixed = result.logits[0, -1]
            if step < len(pulled):
                mixed = grid.fresh_weight * mixed + (1 - grid.fresh_weight) * pulled[step]
            rows.append(mixed)
            soft_token = (mixed / grid.temperature).softmax(0) @ embeddings
            result = self._network(
                inputs_embeds=soft_token[None, None], use_cache=True, **{cache: result[cache]}
            )
        return torch.stack(rows)

    def _encode(self, text: str) -> Tensor:
        ids = self._tokenizer.encode(text, add_special_tokens=False)
        return torch.tensor(ids, device=self._network.device)
