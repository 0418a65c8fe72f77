"""Agreement between raters. Ratings are items by raters, with NaN where one is missing."""

import numpy as np

from entscore.stats.arrays import Floats
from entscore.stats.correlation import correlations


def _value_counts(ratings: Floats) -> tuple[Floats, Floats]:
    """The distinct values, and how often each item with two ratings or more got each."""
    shared = ratings[np.isfinite(ratings).sum(1) > 1]
    values = np.unique(shared[np.isfinite(shared)])
    return values, (shared[:, :, None] == values).sum(1).astype(float)


def krippendorff_alpha(ratings: Floats, *, nominal: bool = False) -> float:
    """With squared differences as the distance, or with 0 and 1 for nominal ratings."""
    values, counts = _value_counts(ratings)
    if len(values) < 2:
        return np.nan
    gaps = values[:, None] - values
    distances = (gaps != 0) * 1.0 if nominal else gaps**2
    observed = (((counts @ distances) * counts).sum(1) / (counts.sum(1) - 1)).sum()
    totals = counts.sum(0)
    return float(1 - observed * (totals.sum() - 1) / (totals @ distances @ totals))


def fleiss_kappa(ratings: Floats) -> float:
    values, counts = _value_counts(ratings)
    if len(values) < 2:
        return np.nan
    raters = counts.sum(1)
    observed = ((counts * (counts - 1)).sum(1) / (raters * (raters - 1))).mean()
    chance = ((counts.sum(0) / counts.sum()) ** 2).sum()
    return float((observed - chance) / (1 - chance))


def against_the_rest(ratings: Floats) -> list[float]:
    """Pearson's r of each rater with the mean of the others."""
    results = []
    for rater in range(ratings.shape[1]):
        own, rest = ratings[:, rater], np.delete(ratings, rater, axis=1)
        shared = np.isfinite(own) & np.isfinite(rest).any(1)
        others = np.nanmean(rest[shared], axis=1) if shared.any() else own[shared]
        results.append(float(correlations(own[None, shared], others, ["pearson"])[0, 0]))
    return results


def combine(ratings: Floats, how: str) -> Floats:
    """Each item's mean, median, or majority (more than half; else the median)."""
    if how == "mean":
        return np.nanmean(ratings, axis=1)
    # A value that more than half of the raters gave is also their median.
    return np.nanmedian(ratings, axis=1)
