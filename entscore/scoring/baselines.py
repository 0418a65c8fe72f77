"""The copied and the human endings as systems, and scoring with one reference left out."""

from collections.abc import Sequence
from dataclasses import replace

from entscore.errors import InputError
from entscore.scoring.scorer import Entrant
from entscore.stories import Case, Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option

COPY, HUMAN = "copied ending", "human endings"


def copy_system(stories: Sequence[Story]) -> System:
    for story in stories:
        if not story.original_ending:
            raise InputError(f"{story.place}: this story has no original ending to copy. Add it.")
    return System(COPY, tuple(stories), tuple(story.original_ending for story in stories))


def human_entrant(stories: Sequence[Story]) -> Entrant:
    """Each reference in turn, against the others."""
    folds = [list(map(Case, _without_each(story), story.references)) for story in stories]
    shown = tuple(story.references[0] for story in stories)
    return Entrant(System(HUMAN, tuple(stories), shown), folds, "human")


def entrants(
    systems: Sequence[System],
    notes: Notes,
    *,
    baselines: bool,
    controls: Sequence[System],
    leave_one_out: bool,
) -> list[Entrant]:
    stories, listed = systems[0].stories, [Entrant.of(system) for system in systems]
    if baselines or controls:
        listed.append(Entrant.of(copy_system(stories), "copy"))
    listed += [Entrant.of(control, "control") for control in controls]
    if leave_one_out:
        listed = list(map(_left_one_out, listed))
    if baselines and min(len(story.references) for story in stories) < 2:
        notes.add("Left out the human endings: that row needs two references or more a story.")
    elif baselines:
        listed.append(human_entrant(stories))
    return listed


def _left_one_out(entrant: Entrant) -> Entrant:
    folds = [
        [case._replace(story=fold) for case in cases for fold in _without_each(case.story)]
        for cases in entrant.folds
    ]
    return entrant._replace(folds=folds)


def _without_each(story: Story) -> list[Story]:
    kept = story.references
    if len(kept) < 2:
        asked = option("leave_one_out", True)
        raise InputError(f"{story.place}: {asked} needs two references or more a story.")
    return [replace(story, references=kept[:i] + kept[i + 1 :]) for i in range(len(kept))]
