"""Endings that nobody read, for a teacher to score and a smaller judge to learn from."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from random import Random

from entscore.io.labelled import SHIPPED, read_labelled, stored_row
from entscore.judge.verdict import Judge
from entscore.stories import Case, Story
from entscore.support.notes import Notes
from entscore.support.text import split_sentences
from labelling.candidates import SHARES, Row

# More stories teach more than more mixtures of one.
_MIXTURES_A_STORY = 3


def mixtures(first: str, second: str) -> list[str]:
    """Each way to take every sentence from one ending or the other, the two themselves included."""
    old, new = split_sentences(first), split_sentences(second)
    mixed = map(" ".join, product(*zip(old, new, strict=True))) if len(old) == len(new) else ()
    return list(dict.fromkeys([first, second, *mixed]))


def from_people(stories: Sequence[Story], rng: Random) -> Iterator[Case]:
    for story in stories:
        endings = mixtures(story.original_ending, rng.choice(story.references))
        for ending in rng.sample(endings, min(_MIXTURES_A_STORY, len(endings))):
            yield Case(story, ending)


def from_models(rng: Random, notes: Notes) -> Iterator[Case]:
    """For each labelled ending that a model wrote, a mixture with the original or a person's."""
    files = sorted(name for name in SHIPPED if "train" in name)
    for one in (one for name in files for one in read_labelled(name, notes)):
        if one.story.references and one.source not in SHARES:
            others = [one.story.original_ending, *one.story.references]
            if new := [mixed for other in others for mixed in mixtures(one.ending, other)[2:]]:
                yield Case(one.story, rng.choice(new))


def taught(cases: Sequence[Case], data: str, teacher: Judge, notes: Notes) -> Iterator[Row]:
    """Rows of a labelled file, in the stored form, with the teacher's verdicts as their labels."""
    for case, verdict in zip(cases, teacher.judge(cases, notes), strict=True):
        yield {
            "data": data,
            **stored_row(case.story, case.prediction),
            "entscore": round(100 * verdict.fit, 1),
            "sentences": [{"fit": round(100 * fit, 1)} for fit in verdict.sentences],
        }


def are_first_of(rows: Sequence[Row], cases: Sequence[Case]) -> bool:
    return len(rows) <= len(cases) and all(
        json.loads(json.dumps(stored_row(case.story, case.prediction))).items() <= row.items()
        for row, case in zip(rows, cases, strict=False)
    )
