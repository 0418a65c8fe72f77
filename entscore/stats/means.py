"""Means over items, with intervals and a paired test that treat each story's items as one draw."""

import numpy as np

from entscore.stats.arrays import Estimate, Floats, Integers
from entscore.stats.intervals import Scale, score_interval
from entscore.stats.resampling import bootstrap_totals, swapped_totals, two_sided_p


def mean_over_stories(
    values: Floats, stories: Integers, scale: Scale, resamples: int, seed: int
) -> Estimate:
    stories = np.unique(stories, return_inverse=True)[1]
    rows = np.column_stack([np.bincount(stories, values), np.bincount(stories)]).astype(float)
    [totals] = bootstrap_totals([rows], resamples, seed)
    return score_interval(values.mean(), totals[:, 0] / totals[:, 1], len(rows), scale)


def sign_flip_p(differences: Floats, resamples: int, seed: int) -> float:
    """Two-sided, from one difference a story. It keeps its level however few the stories are."""
    [flipped] = swapped_totals([differences[:, None]], resamples, seed)
    total = float(differences.sum())
    return two_sided_p(total, total - 2 * flipped[:, 0])
