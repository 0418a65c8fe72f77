"""Agreement between raters. Ratings have a row for each item, with NaN where one is missing.

Alpha and kappa are functions of summed tallies, so that stories are resampled as for any score.
"""

import numpy as np

from entscore.stats.arrays import Floats, Integers
from entscore.stats.correlation import correlations


def tallies(ratings: Floats, groups: Integers) -> Floats:
    """A row for each group, from its items that have two ratings or more.

    The columns: those items, their agreeing shares, their disagreeing pairs, their squared
    differences, the sums of the ratings and of their squares, and then each value's count.
    """
    count, is_shared = groups.max() + 1, np.isfinite(ratings).sum(1) > 1
    ratings, groups = ratings[is_shared], groups[is_shared]
    items, _ = np.nonzero(is_given := np.isfinite(ratings))
    values, codes = np.unique(ratings[is_given], return_inverse=True)
    cells, sizes = np.unique(items * len(values) + codes, return_counts=True)
    # Ordered pairs of equal ratings within each item, each rating also with itself.
    matches, raters = np.bincount(cells // max(len(values), 1), sizes**2), is_given.sum(1)
    sums, squares = np.nansum(ratings, axis=1), np.nansum(ratings**2, axis=1)
    columns = [
        np.ones(len(ratings)),
        (matches - raters) / (raters * (raters - 1)),
        (raters**2 - matches) / (raters - 1),
        (raters * squares - sums**2) / (raters - 1),
        sums,
        squares,
    ]
    counts = np.bincount(groups[items] * len(values) + codes, minlength=count * len(values))
    by_group = [np.bincount(groups, column, count) for column in columns]
    return np.column_stack([*by_group, counts.reshape(count, len(values))]).astype(float)


def alpha_and_kappa(totals: Floats, *, nominal: bool = False) -> tuple[Floats, Floats]:
    """Krippendorff's and Fleiss', for each row of summed tallies. NaN where all ratings are equal.

    Alpha's distance is the squared difference, or 0 and 1 for nominal ratings.
    """
    totals = np.where((totals[:, 6:] > 0).sum(1, keepdims=True) > 1, totals, np.nan)
    (items, agreeing, unequal, distances, sums, squares), counts = totals.T[:6], totals[:, 6:]
    total, matches = counts.sum(1), np.vecdot(counts, counts)
    within = unequal if nominal else distances
    overall = total**2 - matches if nominal else total * squares - sums**2
    kappa = 1 - (1 - agreeing / items) * total**2 / (total**2 - matches)
    return 1 - within * (total - 1) / overall, kappa


def against_the_rest(ratings: Floats, raters: Integers) -> list[float]:
    """Pearson's r of each rater with the mean of the others. `raters` numbers each rating's."""
    others = np.isfinite(ratings).sum(1, keepdims=True) - 1
    rest = (np.nansum(ratings, axis=1, keepdims=True) - ratings) / np.maximum(others, 1)
    shared = np.isfinite(ratings) & (others > 0)
    own, rest, whose = ratings[shared], rest[shared], raters[shared]
    chosen = (whose == rater for rater in range(raters.max() + 1))
    return [
        correlations(own[None, c], rest[c], ["pearson"]).item() if c.any() else np.nan
        for c in chosen
    ]


def combine(ratings: Floats, how: str) -> Floats:
    """Each item's mean, median, or majority (more than half; else the median)."""
    if how == "mean":
        return np.nanmean(ratings, axis=1)
    # A value that more than half of the raters gave is also their median.
    return np.nanmedian(ratings, axis=1)
