"""Training on another judge's scores as well as the labels."""

from collections.abc import Sequence

import numpy as np

from entscore.judge.classifier import ClassifierJudge
from entscore.judge.pairs import KINDS, Pair, four_pairs
from entscore.settings import Settings
from entscore.support.notes import Notes
from entscore.training.judge.examples import Lesson


class Teacher:
    def __init__(self, settings: Settings, weight: float, notes: Notes) -> None:
        self._judge, self._weight, self._notes = ClassifierJudge(settings), weight, notes

    def soften(self, lessons: Sequence[Lesson]) -> list[list[Pair]]:
        """Each story's pairs, with their labels moved toward the teacher's scores.

        Only the paper's four are scored, so later epochs find them in the cache. A reworded pair
        takes the score of its plain form, and a text that is no ending keeps its label.
        """
        plain = [(p.context, p.ending) for lesson in lessons for p in four_pairs(lesson.story)]
        scores = np.array([v.fit for v in self._judge.judge_pairs(plain, self._notes)]).reshape(
            -1, len(KINDS)
        )
        return [
            [self._move(pair, place, chances) for place, pair in enumerate(lesson.pairs)]
            for lesson, chances in zip(lessons, scores.tolist(), strict=True)
        ]

    def _move(self, pair: Pair, place: int, chances: list[float]) -> Pair:
        kind = place if pair.twin_of is None else pair.twin_of
        if kind >= len(chances):
            return pair
        return pair._replace(label=pair.label + self._weight * (chances[kind] - pair.label))
