"""Agreement between raters. Ratings have a row for each item, with NaN where one is missing.

Memory grows with the number of ratings, however many different values they take.
"""

from collections.abc import Callable

import numpy as np

from entscore.stats.arrays import Floats, Integers
from entscore.stats.correlation import correlations


def _shared(ratings: Floats) -> Floats | None:
    """The items with two ratings or more. None if they all have the same rating."""
    shared = ratings[np.isfinite(ratings).sum(1) > 1]
    return shared if len(shared) and np.nanmin(shared) < np.nanmax(shared) else None


def _matches(ratings: Floats) -> tuple[Floats, float]:
    """Ordered pairs of equal ratings, each also with itself: within each item, and overall."""
    items, raters = np.nonzero(np.isfinite(ratings))
    values, codes, totals = np.unique(
        ratings[items, raters], return_inverse=True, return_counts=True
    )
    cells, counts = np.unique(items * len(values) + codes, return_counts=True)
    return np.bincount(cells // len(values), counts**2).astype(float), float(totals @ totals)


def krippendorff_alpha(ratings: Floats, *, nominal: bool = False) -> float:
    """With squared differences as the distance, or with 0 and 1 for nominal ratings."""
    if (shared := _shared(ratings)) is None:
        return np.nan
    raters = np.isfinite(shared).sum(1)
    total = raters.sum()
    if nominal:
        matches, all_matches = _matches(shared)
        within, overall = raters**2 - matches, total**2 - all_matches
    else:
        # The squared differences between all pairs of n values sum to 2 n^2 times their variance.
        within, overall = raters**2 * np.nanvar(shared, axis=1), total**2 * np.nanvar(shared)
    return float(1 - (within / (raters - 1)).sum() * (total - 1) / overall)


def fleiss_kappa(ratings: Floats) -> float:
    if (shared := _shared(ratings)) is None:
        return np.nan
    raters = np.isfinite(shared).sum(1)
    matches, all_matches = _matches(shared)
    observed = ((matches - raters) / (raters * (raters - 1))).mean()
    chance = all_matches / raters.sum() ** 2
    return float((observed - chance) / (1 - chance))


def against_the_rest(ratings: Floats, raters: Integers | None = None) -> list[float]:
    """Pearson's r of each rater with the mean of the others.

    `raters` numbers the giver of each rating. Without it, each column is one rater's.
    """
    raters = np.indices(ratings.shape)[1] if raters is None else raters
    others = np.isfinite(ratings).sum(1, keepdims=True) - 1
    rest = (np.nansum(ratings, axis=1, keepdims=True) - ratings) / np.maximum(others, 1)
    shared = np.isfinite(ratings) & (others > 0)
    own, rest, whose = ratings[shared], rest[shared], raters[shared]
    chosen = (whose == rater for rater in range(raters.max() + 1))
    return [float(correlations(own[None, c], rest[c], ["pearson"])[0, 0]) for c in chosen]


def resampled(
    figure: Callable[[Floats], float], ratings: Floats, stories: Integers, resamples: int, seed: int
) -> Floats:
    """A figure on each resample of whole stories, which are numbered from 0."""
    rng, count = np.random.default_rng(seed), stories.max() + 1
    draws = (rng.integers(count, size=count) for _ in range(resamples))
    times = (np.bincount(draw, minlength=count)[stories] for draw in draws)
    return np.array([figure(np.repeat(ratings, each, axis=0)) for each in times])


def combine(ratings: Floats, how: str) -> Floats:
    """Each item's mean, median, or majority (more than half; else the median)."""
    if how == "mean":
        return np.nanmean(ratings, axis=1)
    # A value that more than half of the raters gave is also their median.
    return np.nanmedian(ratings, axis=1)
