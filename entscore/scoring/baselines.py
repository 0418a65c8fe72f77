"""The copied and the human endings as systems, and scoring with one reference left out."""

from collections.abc import Sequence
from dataclasses import replace

from entscore.errors import InputError
from entscore.metrics.base import Case
from entscore.scoring.scorer import Entrant
from entscore.stories import Story, System
from entscore.support.notes import Notes

COPY, HUMAN = "copied ending", "human endings"


def copy_system(stories: Sequence[Story]) -> System:
    for story in stories:
        if not story.original_ending:
            raise InputError(f"{story.place}: this story has no original ending to copy. Add it.")
    return System(COPY, tuple(stories), tuple(story.original_ending for story in stories))


def human_entrant(stories: Sequence[Story], *, is_tested: bool) -> Entrant:
    """Each reference in turn, against the others."""
    folds = [list(map(Case, _without_each(story), story.references)) for story in stories]
    shown = tuple(story.references[0] for story in stories)
    return Entrant(System(HUMAN, tuple(stories), shown), folds, is_tested)


def entrants(
    systems: Sequence[System], notes: Notes, *, baselines: bool, leave_one_out: bool
) -> list[Entrant]:
    stories = systems[0].stories
    if baselines:
        systems = [*systems, copy_system(stories)]
    listed = [_left_one_out(system) if leave_one_out else Entrant.of(system) for system in systems]
    if baselines and min(len(story.references) for story in stories) < 2:
        notes.add("Left out the human endings: that row needs two references or more a story.")
    elif baselines:
        listed.append(human_entrant(stories, is_tested=leave_one_out))
    return listed


def _left_one_out(system: System) -> Entrant:
    folds = [
        [Case(fold, prediction) for fold in _without_each(story)]
        for story, prediction in zip(system.stories, system.predictions, strict=True)
    ]
    return Entrant(system, folds)


def _without_each(story: Story) -> list[Story]:
    kept = story.references
    if len(kept) < 2:
        raise InputError(f"{story.place}: --leave-one-out needs two references or more a story.")
    return [replace(story, references=kept[:i] + kept[i + 1 :]) for i in range(len(kept))]
