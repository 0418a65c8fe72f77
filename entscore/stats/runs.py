"""Intervals and tests for a mean over runs, which varies with the stories and with the runs.

Resampling a handful of runs understates their variance, so this is Welch's t instead. The stories
and the runs each get their own t: with one for both, runs that agree by chance would count as many.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from entscore.stats.arrays import Estimate, Floats
from entscore.stats.intervals import t_quantile
from entscore.stats.resampling import LEVEL, TIE


class Spread(NamedTuple):
    """A standard error, with its degrees of freedom."""

    error: float
    freedom: float

    def margin(self, level: float = LEVEL) -> float:
        return self.error * t_quantile(self.freedom, level)


def run_spread(runs: Sequence[Floats]) -> Spread:
    """From each system's runs' scores. A lone run is taken to vary as the other system's do."""
    counts = np.array([len(scores) for scores in runs])
    if counts.min() == 1:
        several = max(runs, key=len)
        return Spread(np.sqrt(several.var(ddof=1) * (1 / counts).sum()), len(several) - 1)
    parts = np.array([scores.var(ddof=1) for scores in runs]) / counts
    freedom = counts.min() - 1
    # Satterthwaite's formula trusts each variance, which two runs give too roughly.
    if freedom > 1 and parts.any():
        freedom = min(2 * freedom, parts.sum() ** 2 / (parts**2 / (counts - 1)).sum())
    return Spread(np.sqrt(parts.sum()), freedom)


def across_runs(over_stories: Estimate, runs: Spread) -> Estimate:
    value, low, high = over_stories
    below, above = np.hypot([value - low, high - value], runs.margin()).tolist()
    return Estimate(value, value - below, value + above)


def p_across_runs(value: float, resampled: Floats, stories: int, runs: Spread) -> float:
    """Two-sided: the level at which the two margins together just reach 0."""
    if stories == 1 or abs(value) < TIE:
        return 1.0
    over_stories = Spread(np.sqrt(resampled.var() * stories / (stories - 1)), stories - 1)
    # Runs that agree cannot make a few stories speak for all stories.
    low, high = max(2.0 ** (1 - stories), 1e-16), 1.0
    while high > 1.000001 * low:
        level = (low * high) ** 0.5
        reaches = np.hypot(over_stories.margin(level), runs.margin(level)) >= abs(value)
        low, high = (level, high) if reaches else (low, level)
    return low
