"""DELOREAN's passes, for all the runs of several stories at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import torch
from torch import Tensor

from entscore.errors import InputError
from entscore.models.host import isolated
from entscore.stories import Story
from entscore.systems.delorean.decoder import SoftDecoder
from entscore.systems.delorean.grid import Grid
from entscore.systems.delorean.sentences import (
    clean_up,
    first_sentence,
    is_settled,
    original_sentences,
)
from entscore.systems.gpt2 import run_from, shared_length


class Opening(NamedTuple):
    """A context, and the logits that predict the original sentence after it."""

    tokens: list[int]
    keys_values: Tensor
    target: list[int]
    logits: Tensor


@dataclass(eq=False)
class Draft:
    """A sentence under way. Runs that differ only in their number of passes share one."""

    opening: Opening
    iterations: int
    # Its text is wanted after each of these numbers of passes.
    passes: list[int]
    logits: Tensor
    texts: dict[int, str] = field(default_factory=dict)


class SentenceWriter:
    def __init__(self, network: Any, tokenizer: Any, grid: Grid) -> None:
        self._network, self._tokenizer, self._grid = network, tokenizer, grid

    def write(
        self, stories: Sequence[Story], width: int, advance: Callable[[float], object]
    ) -> Iterator[tuple[Story, list[list[str]]]]:
        """Each story with the sentences of each run, from at most `width` runs at once."""
        for story in stories:
            text = " ".join([story.context, *original_sentences(story)])
            self._check_length(story, self._encode(text), len(original_sentences(story)))
        size = max(width // len(self._grid.runs), 1)
        for start in range(0, len(stories), size):
            batch = stories[start : start + size]
            yield from zip(batch, self._write_batch(batch, advance), strict=True)

    @isolated()
    def _write_batch(
        self, stories: Sequence[Story], advance: Callable[[float], object]
    ) -> list[list[list[str]]]:
        runs = self._grid.runs
        originals = {story: original_sentences(story) for story in stories}
        written: dict[Story, list[list[str]]] = {story: [[] for _ in runs] for story in stories}
        openings: dict[tuple[Story, str], Opening] = {}
        for place in range(max(map(len, originals.values()))):
            targets = {story: own[place] for story, own in originals.items() if place < len(own)}
            contexts = {
                (story, run): " ".join([story.context, *sentences])
                for story in targets
                for run, sentences in enumerate(written[story])
            }
            distinct = dict.fromkeys((story, text) for (story, _), text in contexts.items())
            openings = self._open(list(distinct), targets, openings)
            drafts: dict[tuple[Story, str, int], Draft] = {}
            for (story, run), text in contexts.items():
                (passes, iterations), opening = runs[run], openings[story, text]
                if (story, text, iterations) not in drafts:
                    logits = opening.logits.clone()
                    drafts[story, text, iterations] = Draft(opening, iterations, [], logits)
                drafts[story, text, iterations].passes.append(passes)
            self._revise(list(drafts.values()))
            for (story, run), text in contexts.items():
                passes, iterations = runs[run]
                written[story][run].append(drafts[story, text, iterations].texts[passes])
            advance(sum(1 / len(originals[story]) for story in targets))
        return [written[story] for story in stories]

    def _open(
        self,
        contexts: Sequence[tuple[Story, str]],
        sentences: dict[Story, str],
        previous: dict[tuple[Story, str], Opening],
    ) -> dict[tuple[Story, str], Opening]:
        """Read each context and its target, from where the previous sentence's contexts end."""
        starts, targets, kept, earlier = [], [], [], []
        for story, context in contexts:
            tokens = [self._tokenizer.eos_token_id, *self._encode(context)]
            target = self._encode(f" {sentences[story]}")
            self._check_length(story, tokens + target, 1)
            known = [
                (shared_length(o.tokens, tokens[:-1]), o.keys_values) for o in previous.values()
            ]
            shared, keys_values = max(known, key=lambda pair: pair[0], default=(0, None))
            starts.append(tokens)
            targets.append(target)
            kept.append(shared)
            earlier.append(keys_values)
        texts = [tokens + target[:-1] for tokens, target in zip(starts, targets, strict=True)]
        stores, hiddens = run_from(self._network, texts, kept, earlier)
        sizes = list(map(len, targets))
        predicting = torch.cat([hidden[-n:] for hidden, n in zip(hiddens, sizes, strict=True)])
        logits = self._network.lm_head(predicting).split(sizes)
        return {
            key: Opening(tokens, store[..., : len(tokens), :], target, own)
            for key, tokens, store, target, own in zip(
                contexts, starts, stores, targets, logits, strict=True
            )
        }

    def _revise(self, drafts: list[Draft]) -> None:
        # The drafts that go on longest come first, so that few idle rows lie among busy ones.
        drafts.sort(key=lambda draft: (-max(draft.passes), -len(draft.logits)))
        steps = max(len(draft.logits) for draft in drafts) + self._grid.extra_tokens
        decoder = SoftDecoder(self._network, [d.opening.keys_values for d in drafts], steps)
        for number in range(1, max(drafts[0].passes) + 1):
            going = [draft for draft in drafts if number <= max(draft.passes)]
            if number > 1:
                for draft in going:
                    pull(draft.logits, draft.opening.target, draft.iterations, self._grid.step_size)
            self._forward(going, decoder, number)

    def _forward(self, drafts: list[Draft], decoder: SoftDecoder, number: int) -> None:
        """Write from left to right, mixing the model's fresh logits into each draft's."""
        weight, rows = self._grid.fresh_weight, list(range(len(drafts)))
        written: list[list[int]] = [[] for _ in drafts]
        logits = torch.stack([draft.opening.logits[0] for draft in drafts])
        for step in count():
            for index, row in enumerate(rows):
                if step < len(own := drafts[row].logits):
                    logits[index] = own[step] = weight * logits[index] + (1 - weight) * own[step]
            for row, token in zip(rows, logits.argmax(1).tolist(), strict=True):
                written[row].append(token)
            going = [i for i, r in enumerate(rows) if self._goes_on(drafts[r], written[r], number)]
            if not going:
                break
            rows = [rows[index] for index in going]
            soft_tokens = (logits[going] / self._grid.temperature).softmax(1)
            logits = decoder.next_logits(rows, soft_tokens, step)
        for draft, tokens in zip(drafts, written, strict=True):
            if number in draft.passes:
                draft.texts[number] = first_sentence(self._decode(tokens)).strip()

    def _goes_on(self, draft: Draft, written: list[int], number: int) -> bool:
        """The next pass needs only the target's rows, and a text only its first sentence."""
        past_target = len(written) - len(draft.logits)
        if past_target < 0 and number < max(draft.passes):
            return True
        is_wanted = number in draft.passes and past_target < self._grid.extra_tokens
        return is_wanted and not is_settled(self._decode(written))

    def _check_length(self, story: Story, tokens: Sequence[int], sentences: int) -> None:
        limit = self._network.config.n_positions
        if len(tokens) + sentences * self._grid.extra_tokens > limit:
            raise InputError(f"{story.place}: too long for the language model's {limit} tokens.")

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def _decode(self, tokens: list[int]) -> str:
        return clean_up(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))


def pull(logits: Tensor, target: list[int], iterations: int, step_size: float) -> None:
    """Move raw logits towards the target, in place, down the gradient of their cross-entropy.

    A step's length is a share of the logits' norm, however small the gradient has become.
    """
    rows = torch.arange(len(target), device=logits.device)
    columns = torch.tensor(target, device=logits.device)
    for _ in range(iterations):
        # Not softmax(): in the authors' runs the target's probability rounds to 1 at the coarser
        # precision of the raw logits, and the pull is weaker from then on.
        gradient = (logits - logits.logsumexp(1, keepdim=True)).exp_()
        gradient[rows, columns] -= 1
        gradient /= len(target)
        logits -= gradient.mul_(step_size * logits.norm() / (gradient.norm() + 1e-15))
