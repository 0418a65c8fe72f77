"""Stories to labelled (context, ending) pairs."""

from collections.abc import Sequence
from typing import NamedTuple

from entscore.errors import InputError
from entscore.stories import Story
from entscore.support.text import fingerprint

KINDS = (
    "initial + original",
    "counterfactual + original",
    "initial + edited",
    "counterfactual + edited",
)
YES, NO = (0, 3), (1, 2)


class Pair(NamedTuple):
    context: str
    ending: str
    label: float
    # The place among its story's pairs of the one that this should score the same as.
    twin_of: int | None = None


def four_pairs(story: Story) -> list[Pair]:
    """The paper's pairs, in the order of KINDS."""
    original, edited = story.original_ending, story.references[0]
    return [
        Pair(story.initial_context, original, True),
        Pair(story.context, original, False),
        Pair(story.initial_context, edited, False),
        Pair(story.context, edited, True),
    ]


def contradicts_itself(story: Story) -> bool:
    """Whether the four pairs would give one text both labels."""
    same_ending = fingerprint(story.original_ending) == fingerprint(story.references[0])
    return same_ending or fingerprint(story.initial) == fingerprint(story.counterfactual)


def check_complete(stories: Sequence[Story]) -> None:
    for story in stories:
        for field in ("initial", "counterfactual", "original_ending", "references"):
            if not getattr(story, field):
                raise InputError(
                    f"{story.place}: no {field}. The four pairs need initial, counterfactual, "
                    "original_ending and an edited ending."
                )
