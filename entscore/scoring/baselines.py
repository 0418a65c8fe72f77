"""The copied and the human endings as systems."""

from collections.abc import Sequence

from entscore.errors import InputError
from entscore.stories import Story, System

COPY, HUMAN = "copied ending", "human endings"


def copy_system(stories: Sequence[Story]) -> System:
    for story in stories:
        if not story.original_ending:
            raise InputError(f"{story.place}: this story has no original ending to copy. Add it.")
    endings = tuple(story.original_ending for story in stories)
    return System(COPY, tuple(stories), endings, role="copy")


def human_system(stories: Sequence[Story]) -> System:
    """It shows the first references. Each is scored in turn, against the others."""
    endings = tuple(story.references[0] for story in stories)
    return System(HUMAN, tuple(stories), endings, role="human")
