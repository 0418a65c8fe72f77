"""Per-story statistics to scores, intervals and tests between systems."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from entscore.metrics.base import Metric
from entscore.settings import check_choice, check_count
from entscore.stats import resampling
from entscore.stats.arrays import Estimate, Floats
from entscore.stats.intervals import MANY_STORIES, Scale, score_interval
from entscore.stats.runs import across_runs, p_across_runs, run_spread
from entscore.support.spelling import option

TESTS = ("bootstrap", "randomisation")
_TOO_FEW_TO_SHOW_A_RANGE = 10
Statistics = Mapping[str, Floats]


@dataclass(frozen=True)
class Resampling:
    resamples: int = 1000
    seed: int = 0
    test: str = "bootstrap"

    def __post_init__(self) -> None:
        check_count(option("resamples"), self.resamples, 100)
        check_count(option("seed"), self.seed, 0)
        check_choice(option("test"), self.test, TESTS)


class Difference(NamedTuple):
    """`p` is Holm-corrected for the number of systems compared."""

    value: float
    low: float
    high: float
    p: float
    p_uncorrected: float


class Comparison:
    """Systems on the same stories, each a list of runs, with their rows in the same order.

    `fixed` are the systems that have no randomness, such as the copied ending.
    """

    def __init__(
        self,
        systems: Sequence[Sequence[Statistics]],
        options: Resampling,
        fixed: Collection[int] = (),
    ) -> None:
        self._systems, self._fixed = systems, fixed
        tables = [table for runs in systems for run in runs for table in run.values()]
        self.stories = len(tables[0])

        def by_system(sums: list[Floats]) -> list[list[Statistics]]:
            rest = iter(sums)
            return [[{name: next(rest) for name in run} for run in runs] for runs in systems]

        draws = (tables, options.resamples, options.seed)
        self._totals = by_system([table.sum(0, keepdims=True) for table in tables])
        self._draws = by_system(resampling.bootstrap_totals(*draws))
        self._resampled: dict[tuple[int, str], Floats] = {}
        self._scores_by_story: dict[tuple[int, str], Floats] = {}
        swaps = options.test == "randomisation" or self.stories < resampling.FEW_STORIES
        self._swapped = by_system(resampling.swapped_totals(*draws)) if swaps else None

    def run_scores(self, system: int, metric: Metric) -> Floats:
        return metric.score(np.vstack([metric.rows(run) for run in self._totals[system]]))

    def estimate(self, system: int, metric: Metric) -> Estimate:
        scores, resampled = self.run_scores(system, metric), self._resample(system, metric)
        scale = self._scale(metric, system)
        estimate = score_interval(scores.mean(), resampled, self.stories, scale)
        if len(scores) == 1:
            return estimate
        return scale.clip(across_runs(estimate, run_spread([scores])))

    def differences(self, base: int, others: Sequence[int], metric: Metric) -> list[Difference]:
        """Each of `others` minus `base`."""
        results = [self._difference(base, other, metric) for other in others]
        corrected = resampling.holm([p for _, p in results])
        return [Difference(*gap, p, raw) for (gap, raw), p in zip(results, corrected, strict=True)]

    def better_than(self, base: int, others: Sequence[int], metric: Metric) -> set[int]:
        """Those of `others` that are significantly above `base`."""
        gaps = zip(others, self.differences(base, others, metric), strict=True)
        return {index for index, gap in gaps if gap.p < resampling.LEVEL and gap.value > 0}

    def _resample(self, system: int, metric: Metric) -> Floats:
        """The mean over runs, on each resample of the stories."""
        key = (system, metric.name)
        if key not in self._resampled:
            scores = [metric.score(metric.rows(run)) for run in self._draws[system]]
            self._resampled[key] = np.mean(scores, axis=0)
        return self._resampled[key]

    def _story_scores(self, system: int, metric: Metric) -> Floats:
        """Runs by stories. Of many stories, the first are enough to tell a rate."""
        key = (system, metric.name)
        if key not in self._scores_by_story:
            runs = self._systems[system]
            heads = ({name: run[name][:MANY_STORIES] for name in metric.tables} for run in runs)
            self._scores_by_story[key] = np.array([metric.score_each(head) for head in heads])
        return self._scores_by_story[key]

    def _scale(self, metric: Metric, *systems: int) -> Scale:
        scores = np.vstack([self._story_scores(system, metric) for system in systems])
        return Scale.of(scores, (0, 100) if metric.is_percentage else None)

    def _difference(self, base: int, other: int, metric: Metric) -> tuple[Estimate, float]:
        runs = {index: self.run_scores(index, metric) for index in (base, other)}
        gap = float(runs[other].mean() - runs[base].mean())
        gaps = self._resample(other, metric) - self._resample(base, metric)
        estimate = self._gap_over_stories(gap, gaps, base, other, metric)
        if max(map(len, runs.values())) > 1:
            spread = run_spread([own for index, own in runs.items() if index not in self._fixed])
            return across_runs(estimate, spread), p_across_runs(gap, gaps, self.stories, spread)
        if self._swapped is None:
            return estimate, resampling.bootstrap_p(gap, gaps)
        totals = np.vstack([metric.rows(self._totals[index][0]) for index in (base, other)])
        ours, theirs = (metric.rows(self._swapped[index][0]) for index in (base, other))
        return estimate, resampling.randomisation_p(metric.score, totals, (ours, theirs))

    def _gap_over_stories(
        self, gap: float, gaps: Floats, base: int, other: int, metric: Metric
    ) -> Estimate:
        ours, theirs = self._systems[base][0], self._systems[other][0]
        if not gaps.any() and all(
            np.array_equal(ours[name], theirs.get(name, ())) for name in ours
        ):
            return Estimate(gap, gap, gap)
        own = self._scale(metric, base, other)
        scale = own._replace(low=own.low - own.high, high=own.high - own.low)
        # Only in a rate is a story likely to differ by the whole scale. Else the widest gap serves.
        if own.is_rate or self.stories < _TOO_FEW_TO_SHOW_A_RANGE:
            return score_interval(gap, gaps, self.stories, scale)
        first, second = (self._story_scores(index, metric).mean(0) for index in (base, other))
        widest = np.abs(second - first).max()
        seen = Scale(-widest, widest, is_bounded=False)
        return scale.clip(score_interval(gap, gaps, self.stories, seen))
