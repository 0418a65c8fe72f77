"""Stories to labelled (context, ending) pairs."""

from collections.abc import Sequence

from entscore.errors import InputError
from entscore.io.labelled import Labelled
from entscore.stories import Story
from entscore.support.text import fingerprint

KINDS = (
    "initial + original",
    "counterfactual + original",
    "initial + edited",
    "counterfactual + edited",
)


def four_pairs(story: Story) -> list[Labelled]:
    """The paper's pairs, in the order of KINDS."""
    original, edited = story.original_ending, story.references[0]
    return [
        Labelled(story.initial_context, original, 1.0, story=story),
        Labelled(story.context, original, 0.0, story=story),
        Labelled(story.initial_context, edited, 0.0, story=story),
        Labelled(story.context, edited, 1.0, story=story),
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
