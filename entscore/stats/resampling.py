"""Bootstrap intervals and paired tests for any score that is a function of summed rows."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from entscore.stats.arrays import Estimate, Floats

Score = Callable[[Floats], Floats]
_CELLS_AT_ONCE, _LEAST_DRAWS = 50_000, 16
# Sums taken in another order differ by about this much, and such a tie must count as a tie.
TIE = 1e-9
LEVEL = 0.05
# With fewer stories, the bootstrap test rejects too often.
FEW_STORIES = 50


def bootstrap_weights(count: int, resamples: int, seed: int, width: int = 0) -> Iterator[Floats]:
    """How many times each resample holds each of `count` rows, in chunks as for `width` rows."""
    rng = np.random.default_rng(seed)
    for size in chunks(resamples, width or count):
        picks = rng.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        yield np.bincount(picks.ravel(), minlength=size * count).reshape(size, count).astype(float)


def bootstrap_totals(tables: Sequence[Floats], resamples: int, seed: int) -> list[Floats]:
    """Each table's column sums on the same resamples of its rows."""
    return _weighted_sums(tables, bootstrap_weights(len(tables[0]), resamples, seed))


def swapped_totals(tables: Sequence[Floats], resamples: int, seed: int) -> list[Floats]:
    """Each table's column sums over the same random halves of its rows."""
    rng, count = np.random.default_rng(seed), len(tables[0])
    halves = (rng.random((size, count)).round() for size in chunks(resamples, count))
    return _weighted_sums(tables, halves)


def _weighted_sums(tables: Sequence[Floats], weights: Iterator[Floats]) -> list[Floats]:
    joined = np.hstack(tables)
    sums = np.vstack([chunk @ joined for chunk in weights])
    return np.hsplit(sums, np.cumsum([table.shape[1] for table in tables[:-1]], dtype=int))


def chunks(resamples: int, count: int) -> Iterator[int]:
    """Numbers of draws of `count` values each, few enough to stay in the processor's cache."""
    size = max(_LEAST_DRAWS, _CELLS_AT_ONCE // count)
    return (min(size, resamples - done) for done in range(0, resamples, size))


def interval(value: float, resampled: Floats) -> Estimate:
    """The 95% percentile interval. Resamples on which the score is undefined are left out."""
    defined = resampled[np.isfinite(resampled)]
    if not len(defined):
        return Estimate(float(value), np.nan, np.nan)
    # This rule puts 2.5% beyond each end on average; NumPy's default makes intervals too narrow.
    low, high = np.percentile(defined, [2.5, 97.5], method="weibull")
    return Estimate(float(value), float(low), float(high))


def two_sided_p(observed: float, under_null: Floats) -> float:
    """Ties count as extreme, so that identical systems get p = 1."""
    defined = under_null[np.isfinite(under_null)]
    return float(((np.abs(defined) >= abs(observed) - TIE).sum() + 1) / (len(defined) + 1))


def bootstrap_p(difference: float, resampled_differences: Floats) -> float:
    return two_sided_p(difference, resampled_differences - difference)


def randomisation_p(score: Score, totals: Floats, swapped: tuple[Floats, Floats]) -> float:
    """`totals` has a row for each of two systems; `swapped` the sums that change sides."""
    moved = swapped[1] - swapped[0]
    first, second = score(totals)
    return two_sided_p(second - first, score(totals[1] - moved) - score(totals[0] + moved))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted.tolist()


def resamples_needed(comparisons: int) -> int:
    """With fewer, even the smallest p-value is above the level after Holm's correction."""
    return round(comparisons / LEVEL)
