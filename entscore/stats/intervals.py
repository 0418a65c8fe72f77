"""Bootstrap intervals that keep their coverage on few stories, and for rates near 0 or 100."""

from typing import NamedTuple

import numpy as np

from entscore.stats.arrays import Estimate, Floats
from entscore.stats.resampling import LEVEL, interval

# From here on, the plain percentile interval covers.
MANY_STORIES = 200


class Scale(NamedTuple):
    """The lowest and the highest score of one story: those possible, or else those seen."""

    low: float
    high: float
    is_bounded: bool = True
    # Every story is at one end or the other.
    is_rate: bool = False

    @classmethod
    def of(cls, scores: Floats, ends: tuple[float, float] | None = None) -> "Scale":
        """From stories' scores, which may pass the usual `ends`, as an edit rate passes 100."""
        if ends is None and np.isin(scores, (0, 1)).all():
            ends = (0, 1)
        if ends is None:
            return cls(scores.min(), scores.max(), is_bounded=False)
        is_rate = bool(np.isin(scores, ends).all())
        return cls(min(scores.min(), ends[0]), max(scores.max(), ends[1]), is_rate=is_rate)

    def clip(self, estimate: Estimate) -> Estimate:
        if not self.is_bounded:
            return estimate
        value, low, high = estimate
        # A story's mean over runs or references can lie a rounding error beyond an end.
        low, high = max(low, min(self.low, value)), min(high, max(self.high, value))
        return Estimate(value, float(low), float(high))


def t_quantile(freedom: float, level: float = LEVEL) -> float:
    from scipy.special import stdtrit

    return float(-stdtrit(freedom, level / 2))


def score_interval(value: float, resampled: Floats, stories: int, scale: Scale) -> Estimate:
    """No resample holds a kind of story that the sample missed, so half of them are given one.

    It lies at the scale's end, and weighs as one more story. For a rate all are given one, which
    comes close to Clopper and Pearson's interval.
    """
    if np.isnan(value) or (stories >= MANY_STORIES and not scale.is_rate):
        return interval(value, resampled)
    if stories == 1:
        ends = (scale.low, scale.high) if scale.is_bounded else (np.nan, np.nan)
        return Estimate(float(value), *map(float, ends))
    resampled = _stretched(value, resampled, stories)
    # Resamples come in random order, so the weights need not: these are quantiles of Beta(1, n).
    steps = (np.arange(len(resampled)) + 0.5) / len(resampled)
    weights = np.maximum(0, 1 - (steps if scale.is_rate else 2 * steps) ** (1 / stories))
    low = interval(value, resampled + weights * (scale.low - resampled)).low
    high = interval(value, resampled + weights * (scale.high - resampled)).high
    return scale.clip(Estimate(float(value), low, high))


def coefficient_interval(value: float, resampled: Floats, stories: int) -> Estimate:
    """For a correlation or an agreement, which is stretched on the scale of Fisher's z."""
    if stories >= MANY_STORIES or np.isnan(value):
        return interval(value, resampled)
    # As in Fisher's 1 / sqrt(n - 3), three stories tell nothing.
    if stories <= 3:
        return Estimate(float(value), -1.0, 1.0)
    z = np.arctanh(np.clip(np.append(resampled, value), -1 + 1e-9, 1 - 1e-9))
    _, low, high = interval(value, np.tanh(_stretched(z[-1], z[:-1], stories, lost=3)))
    return Estimate(float(value), float(np.minimum(low, value)), float(np.maximum(high, value)))


def _stretched(value: float, resampled: Floats, stories: int, lost: int = 1) -> Floats:
    """The bootstrap divides by n and behaves like a normal, where n - 1 and Student's t are due."""
    if stories >= MANY_STORIES:
        return resampled
    freedom = stories - lost
    factor = np.sqrt(stories / freedom) * t_quantile(freedom) / t_quantile(np.inf)
    return value + factor * (resampled - value)
