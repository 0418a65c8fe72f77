"""EntScore: the judge's probability that an ending fits its context."""

from collections.abc import Sequence

from entscore.judge.verdict import Judge
from entscore.metrics.base import Measure, Measurement, Measurer, Metric
from entscore.stories import Case, Story
from entscore.support.notes import Notes


class Fit(Measurer):
    def __init__(self, judge: Judge) -> None:
        self.judge, self.options = judge, judge.options

    def describe(self) -> dict[str, str]:
        return self.judge.describe()

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        verdicts = self.judge.judge(cases, notes)
        return [Measurement((verdict.fit, 1), verdict.was_cut, verdict) for verdict in verdicts]


FIT = Measure("entscore", Fit, is_judged=True)
METRIC = Metric("entscore", "EntScore", ("context",), (FIT,))
