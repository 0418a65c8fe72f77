"""Intervals and tests for a mean over runs, which varies with the stories and with the runs.

Resampling a handful of runs understates their variance, so this is Welch's t instead.
"""

from collections.abc import Sequence

import numpy as np

from entscore.stats.arrays import Estimate, Floats
from entscore.stats.resampling import LEVEL, TIE


def welch(
    value: float, resampled: Floats, stories: int, runs: Sequence[Floats]
) -> tuple[Estimate, float]:
    """The 95% interval of `value`, and the two-sided p-value of its being 0.

    `resampled` is the value on resamples of the stories. `runs` has each system's runs' scores.
    """
    from scipy.special import stdtr, stdtrit

    # Each source of variance, with its degrees of freedom.
    parts = [
        (scores.var(ddof=1) / len(scores), len(scores) - 1) for scores in runs if len(scores) > 1
    ]
    if stories > 1:
        parts.append((resampled.var() * stories / (stories - 1), stories - 1))
    error = float(np.sqrt(sum(variance for variance, _ in parts)))
    if error < TIE:
        # Every story differs by the same amount, so only the signs can testify.
        return Estimate(value, value, value), 1.0 if abs(value) < TIE else 2.0 ** (1 - stories)
    freedom = error**4 / sum(variance**2 / degrees for variance, degrees in parts)
    margin = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
    p = float(2 * stdtr(freedom, -abs(value) / error))
    # Runs that agree cannot make a few stories speak for all stories.
    return Estimate(value, value - margin, value + margin), max(p, 2.0 ** (1 - stories))
