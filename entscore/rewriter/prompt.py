"""A story as a rewriter's tokens, the same in training and in use."""

from dataclasses import replace
from typing import Any, NamedTuple

from entscore.errors import InputError
from entscore.rewriter.methods import METHODS, Term, rewriting_prompt
from entscore.stories import Story

# The authors' code leaves this many of its 128 tokens unused.
_SPARE_TOKENS = 2


class Passage(NamedTuple):
    ids: list[int]
    first_scored: int
    weight: float


class Framer:
    """There is no start token and no end token."""

    def __init__(self, tokenizer: Any, method: str, max_tokens: int) -> None:
        self._tokenizer, self._method, self._max_tokens = tokenizer, METHODS[method], max_tokens

    def passages(self, story: Story) -> list[Passage]:
        return list(map(self._passage, self._method.terms(self._shortened(story))))

    def prompt(self, story: Story) -> list[int]:
        if self._method.sees_original:
            return self._encode(rewriting_prompt(self._shortened(story)))
        ids = self._encode(story.context)
        if len(ids) >= self._max_tokens:
            raise self._too_long(story)
        return ids

    def check_length(self, story: Story) -> None:
        """Refuse now what `passages` would refuse in the middle of a run."""
        for ending in (story.original_ending, *self._edited(story)):
            self._cut(story, ending.split()[0])

    def _passage(self, term: Term) -> Passage:
        ids = self._encode(f"{term.given} {term.scored}".strip())
        # Nothing predicts a text's first token.
        return Passage(ids, max(len(self._encode(term.given)), 1), term.weight)

    def _edited(self, story: Story) -> tuple[str, ...]:
        return story.references[:1] if "references" in self._method.learns_from else ()

    def _shortened(self, story: Story) -> Story:
        edited = tuple(self._cut(story, ending) for ending in self._edited(story))
        original = self._cut(story, story.original_ending)
        return replace(story, original_ending=original, references=edited)

    def _cut(self, story: Story, ending: str) -> str:
        """Drop last words until the ending fits on both sides of the bar."""
        words = ending.split()
        for count in range(len(words), 0, -1):
            kept = " ".join(words[:count])
            # The authors count the space at the end too.
            text = f"{rewriting_prompt(replace(story, original_ending=kept))} {kept} "
            if len(self._encode(text)) <= self._max_tokens - _SPARE_TOKENS:
                return kept
        raise self._too_long(story)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )

    def _too_long(self, story: Story) -> InputError:
        return InputError(
            f"{story.place}: the story's first sentences leave no room for an ending in "
            f"{self._max_tokens} tokens. Leave it out, or train with a higher model.max_tokens."
        )
