"""Per-story statistics to scores, intervals and tests between systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from entscore.metrics.base import Metric
from entscore.settings import check_choice, check_count
from entscore.stats import resampling
from entscore.stats.arrays import Estimate, Floats
from entscore.stats.runs import welch
from entscore.support.spelling import option

TESTS = ("bootstrap", "randomisation")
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
    """Systems on the same stories, each a list of runs, with their rows in the same order."""

    def __init__(self, systems: Sequence[Sequence[Statistics]], options: Resampling) -> None:
        tables = [table for runs in systems for run in runs for table in run.values()]
        self.stories = len(tables[0])

        def by_system(sums: list[Floats]) -> list[list[Statistics]]:
            rest = iter(sums)
            return [[{name: next(rest) for name in run} for run in runs] for runs in systems]

        draws = (tables, options.resamples, options.seed)
        self._totals = by_system([table.sum(0, keepdims=True) for table in tables])
        self._draws = by_system(resampling.bootstrap_totals(*draws))
        self._resampled: dict[tuple[int, str], Floats] = {}
        swaps = options.test == "randomisation" or self.stories < resampling.FEW_STORIES
        self._swapped = by_system(resampling.swapped_totals(*draws)) if swaps else None

    def run_scores(self, system: int, metric: Metric) -> Floats:
        return metric.score(np.vstack([metric.rows(run) for run in self._totals[system]]))

    def estimate(self, system: int, metric: Metric) -> Estimate:
        scores, resampled = self.run_scores(system, metric), self._resample(system, metric)
        if len(scores) == 1:
            return resampling.interval(scores[0], resampled)
        return welch(float(scores.mean()), resampled, self.stories, [scores])[0]

    def differences(self, base: int, others: Sequence[int], metric: Metric) -> list[Difference]:
        """Each of `others` minus `base`."""
        results = [self._difference(base, other, metric) for other in others]
        corrected = resampling.holm([p for _, p in results])
        return [Difference(*gap, p, raw) for (gap, raw), p in zip(results, corrected, strict=True)]

    def better_than(self, base: int, others: Sequence[int], metric: Metric) -> set[int]:
        """Those of `others` that are significantly better than `base`."""
        gaps = zip(others, self.differences(base, others, metric), strict=True)
        return {index for index, gap in gaps if gap.value > 0 and gap.p < resampling.LEVEL}

    def _resample(self, system: int, metric: Metric) -> Floats:
        """The mean over runs, on each resample of the stories."""
        key = (system, metric.name)
        if key not in self._resampled:
            scores = [metric.score(metric.rows(run)) for run in self._draws[system]]
            self._resampled[key] = np.mean(scores, axis=0)
        return self._resampled[key]

    def _difference(self, base: int, other: int, metric: Metric) -> tuple[Estimate, float]:
        runs = [self.run_scores(index, metric) for index in (base, other)]
        gap = float(runs[1].mean() - runs[0].mean())
        gaps = self._resample(other, metric) - self._resample(base, metric)
        if max(map(len, runs)) > 1:
            return welch(gap, gaps, self.stories, runs)
        if self._swapped is None:
            return resampling.interval(gap, gaps), resampling.bootstrap_p(gap, gaps)
        totals = np.vstack([metric.rows(self._totals[index][0]) for index in (base, other)])
        ours, theirs = (metric.rows(self._swapped[index][0]) for index in (base, other))
        p = resampling.randomisation_p(metric.score, totals, (ours, theirs))
        return resampling.interval(gap, gaps), p
