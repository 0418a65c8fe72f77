"""Systems that never read the counterfactual or never rewrite. A real one should beat them."""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from entscore.errors import InputError
from entscore.perturbations import audit_edits
from entscore.scoring.baselines import copy_system
from entscore.stories import Story, System
from entscore.support.hashing import derive_seed


class Control(NamedTuple):
    description: str
    write: Callable[[Story, Sequence[Story]], str]


def _coin_flip(story: Story, stories: Sequence[Story]) -> str:
    rng = Random(derive_seed(story.context, story.original_ending))
    if rng.random() < 0.5:
        return story.original_ending
    start = rng.randrange(len(stories))
    following = (stories[index - start].original_ending for index in range(len(stories)))
    return next((text for text in following if text != story.original_ending), "")


CONTROLS = {
    "pasted counterfactual": Control(
        "the counterfactual, then the original ending",
        lambda story, _: f"{story.second_sentence} {story.original_ending}",
    ),
    "bridging sentence": Control(
        f'"{audit_edits.BRIDGE}", then the original',
        lambda story, _: audit_edits.bridge(story.original_ending),
    ),
    "negation by rule": Control(
        'the original, with "not" or "never" in every sentence',
        lambda story, _: audit_edits.negate(story.original_ending),
    ),
    "dropped sentence": Control(
        "the original without its first sentence",
        lambda story, _: audit_edits.drop_first_sentence(story.original_ending),
    ),
    "coin flip": Control("the original or another story's ending, at random", _coin_flip),
}


def control_systems(stories: Sequence[Story]) -> list[System]:
    """All but the copy. They depend on the set of stories, and not on its order or on a seed."""
    copy = copy_system(stories)
    for story in stories:
        if not story.counterfactual:
            raise InputError(f"{story.place}: the controls need the counterfactual. Add it.")
    ordered = sorted(stories, key=lambda story: story.original_ending)
    return [
        System(
            name, copy.stories, tuple(write(story, ordered) for story in stories), role="control"
        )
        for name, (_, write) in CONTROLS.items()
    ]
