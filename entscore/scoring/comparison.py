"""Per-story statistics to scores, intervals and tests between systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from entscore.metrics import METRICS, statistics_of
from entscore.settings import check_choice, check_count
from entscore.stats import resampling
from entscore.stats.arrays import Estimate, Floats

TESTS = ("bootstrap", "randomisation")
Statistics = Mapping[str, Floats]


@dataclass(frozen=True)
class Resampling:
    resamples: int = 1000
    seed: int = 0
    test: str = "bootstrap"

    def __post_init__(self) -> None:
        check_count("--resamples", self.resamples, 100)
        check_count("--seed", self.seed, 0)
        check_choice("--test", self.test, TESTS)


class Difference(NamedTuple):
    """`p` is Holm-corrected for the number of systems compared."""

    value: float
    low: float
    high: float
    p: float
    p_uncorrected: float


class Comparison:
    """Systems on the same stories, with their rows in the same order."""

    def __init__(
        self, systems: Sequence[Statistics], metrics: Sequence[str], options: Resampling
    ) -> None:
        self._options = options
        tables = [table for system in systems for table in system.values()]

        def by_system(sums: list[Floats]) -> list[Statistics]:
            remaining = iter(sums)
            return [{measure: next(remaining) for measure in system} for system in systems]

        def scores(system: Statistics) -> dict[str, Floats]:
            return {name: METRICS[name].score(statistics_of(name, system)) for name in metrics}

        draws = (tables, options.resamples, options.seed)
        self._totals = by_system([table.sum(0, keepdims=True) for table in tables])
        self._values = [scores(system) for system in self._totals]
        self._resampled = [scores(s) for s in by_system(resampling.bootstrap_totals(*draws))]
        if options.test == "randomisation":
            self._swapped = by_system(resampling.swapped_totals(*draws))

    def estimate(self, system: int, metric: str) -> Estimate:
        return resampling.interval(self._values[system][metric][0], self._resampled[system][metric])

    def differences(self, base: int, others: Sequence[int], metric: str) -> list[Difference]:
        """Each of `others` minus `base`."""
        results = [self._difference(base, other, metric) for other in others]
        corrected = resampling.holm([p for _, p in results])
        return [Difference(*gap, p, raw) for (gap, raw), p in zip(results, corrected, strict=True)]

    def _difference(self, base: int, other: int, metric: str) -> tuple[Estimate, float]:
        gap = float(self._values[other][metric][0] - self._values[base][metric][0])
        gaps = self._resampled[other][metric] - self._resampled[base][metric]
        if self._options.test == "bootstrap":
            p = resampling.bootstrap_p(gap, gaps)
        else:
            totals = np.vstack([statistics_of(metric, self._totals[i]) for i in (base, other)])
            ours, theirs = (statistics_of(metric, self._swapped[i]) for i in (base, other))
            p = resampling.randomisation_p(METRICS[metric].score, totals, (ours, theirs))
        return resampling.interval(gap, gaps), p
