"""The trained rewriters of Qin et al. 2019: the texts that each learns from, and its prompt."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from entscore.errors import InputError
from entscore.stories import Story

# Both are plain text, not tokens of their own.
BAR, MASK = "|", "Unknown ."
_TOLD = ("premise", "initial", "counterfactual", "original_ending")


class Term(NamedTuple):
    """A text of the loss. Its second part is scored."""

    given: str
    scored: str
    weight: float = 1.0


class Method(NamedTuple):
    terms: Callable[[Story], list[Term]]
    # The fields that a training story must have.
    learns_from: tuple[str, ...]
    # Whether the prompt holds the original story, before the counterfactual context.
    sees_original: bool

    @property
    def prompted_with(self) -> tuple[str, ...]:
        return _TOLD if self.sees_original else ("counterfactual",)


def original_story(story: Story) -> str:
    return f"{story.initial_context} {story.original_ending}"


def rewriting_prompt(story: Story) -> str:
    return f"{original_story(story)} {BAR} {story.context}"


def _supervised(story: Story) -> list[Term]:
    return [Term(rewriting_prompt(story), story.references[0])]


def _fine_tuned(story: Story) -> list[Term]:
    return [Term("", original_story(story))]


def _reconstruction(story: Story) -> list[Term]:
    return [
        Term(f"{original_story(story)} {BAR} {story.premise} {MASK}", story.original_ending),
        Term(story.premise, story.counterfactual, 0.5),
    ]


METHODS = {
    "sup": Method(_supervised, (*_TOLD, "references"), sees_original=True),
    "ft": Method(_fine_tuned, _TOLD, sees_original=False),
    "recon-cf": Method(_reconstruction, _TOLD, sees_original=True),
}


def check_fields(method: str, stories: Sequence[Story]) -> None:
    for story in stories:
        for field in METHODS[method].learns_from:
            if not getattr(story, field):
                raise InputError(f"{story.place}: no {field}, which {method} trains on. Add it.")
