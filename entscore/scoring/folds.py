"""The cases that a system is scored on. A story's statistics are the mean over its cases."""

from dataclasses import replace

from entscore.errors import InputError
from entscore.stories import Case, Story, System
from entscore.support.spelling import option
from entscore.support.text import is_blank


def cases_by_story(system: System, leave_one_out: bool) -> list[list[Case]]:
    if system.role == "human":
        return [list(map(Case, _without_each(story), story.references)) for story in system.stories]
    samples = system.samples or [(prediction,) for prediction in system.predictions]
    cases = []
    for index, (story, texts) in enumerate(zip(system.stories, samples, strict=True)):
        own = tuple((column, values[index]) for column, values in system.own_scores.items())
        folds = _without_each(story) if leave_one_out else [story]
        cases.append([Case(fold, "" if is_blank(t) else t, own) for t in texts for fold in folds])
    return cases


def _without_each(story: Story) -> list[Story]:
    kept = story.references
    if len(kept) < 2:
        asked = option("leave_one_out", True)
        raise InputError(f"{story.place}: {asked} needs two references or more a story.")
    return [replace(story, references=kept[:i] + kept[i + 1 :]) for i in range(len(kept))]
