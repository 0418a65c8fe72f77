"""What every metric is made of: rows of statistics, and a function from their sum to a score."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from entscore.judge.verdict import Verdict
from entscore.settings import Settings
from entscore.stats.arrays import Floats
from entscore.stories import Case, Story
from entscore.support.notes import Notes

Score = Callable[[Floats], Floats]
Count = Callable[[Story, str], Sequence[float]]


class Measurement(NamedTuple):
    statistics: Sequence[float]
    was_cut: bool = False
    # The judge's verdict, and the places of the needless edits, from the measures that find them.
    verdict: Verdict | None = None
    needless: Sequence[int] = ()


class Measurer:
    """Turns cases into rows of statistics. Any model loads on first use."""

    # The fields of Settings that it reads.
    options: tuple[str, ...] = ()

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def describe(self) -> dict[str, str]:
        """All that decides its results, for the signature."""
        raise NotImplementedError

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        """`corpus` is all the run's stories, of which the cases may be few."""
        raise NotImplementedError


@dataclass(frozen=True)
class Measure:
    """A table of statistics. Metrics that share one have it computed once."""

    name: str
    # Called with the run's settings, or its judge if `is_judged`, and then with `arguments`.
    measurer: Callable[..., Measurer]
    width: int = 2
    arguments: tuple[Hashable, ...] = ()
    is_judged: bool = False


def ratio(totals: Floats) -> Floats:
    """The first column over the second, in per cent."""
    return 100 * totals[:, 0] / np.maximum(totals[:, 1], 1e-12)


def mean(totals: Floats) -> Floats:
    """The first column over the second."""
    return totals[:, 0] / totals[:, 1]


@dataclass(frozen=True)
class Metric:
    """Its rows are those of its measures, side by side, and `score` takes their sums."""

    name: str
    title: str
    # Fields of Story. Its measures are shown no others.
    needs: tuple[str, ...]
    measures: tuple[Measure, ...]
    score: Score = ratio
    # Where one story is scored otherwise than a corpus.
    story_score: Score | None = None
    # Where a case's rows must be joined before any summing.
    join: Score | None = None
    # For the signature: what it adds to its measures' own descriptions.
    formula: Mapping[str, str] = field(default_factory=dict)
    is_percentage: bool = True
    # 1 where higher is better, -1 where lower is, and 0 where it only describes.
    direction: int = 1
    # Whether it needs a judge with a verdict on each sentence.
    reads_sentences: bool = False
    # For MBR: a fast way to score each text (rows) with each text as its reference (columns).
    pairwise: Callable[[Sequence[str]], Floats] | None = None
    # For MBR: the expected utility, from a function that gives any other metric's.
    expected: Callable[[Callable[["Metric"], Floats]], Floats] | None = None

    @property
    def tables(self) -> tuple[str, ...]:
        """The names of the statistics that it is scored from."""
        return (self.name,) if self.join else tuple(measure.name for measure in self.measures)

    @property
    def digits(self) -> int:
        """The decimals that a page shows."""
        return 1 if self.is_percentage else 3

    def rows(self, statistics: Mapping[str, Floats]) -> Floats:
        return np.hstack([statistics[name] for name in self.tables])

    def score_each(self, statistics: Mapping[str, Floats]) -> Floats:
        return (self.story_score or self.score)(self.rows(statistics))


class CaseByCase(Measurer):
    def __init__(self, settings: Settings, count: Count, *description: tuple[str, str]) -> None:
        self._count, self._description = count, dict(description)

    def describe(self) -> dict[str, str]:
        return self._description

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        return [Measurement(self._count(case.story, case.prediction)) for case in cases]


def counted(name: str, count: Count, width: int = 2, **description: str) -> Measure:
    """A measure that needs no model: `count` gives the row of a story and a prediction."""
    return Measure(name, CaseByCase, width, (count, *description.items()))
