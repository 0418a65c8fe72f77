"""Correlation coefficients for many draws at once, their p-values, and Williams' test.

A call of scipy.stats for each resample would take seconds, and its import alone most of one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr

from entscore.stats.arrays import Floats, Integers

COEFFICIENTS = ("pearson", "spearman", "kendall")
# Up to so many items without ties, scipy counts Kendall's p-value exactly.
_EXACT_KENDALL = 33


def varies(values: Floats) -> bool:
    """Means of equal numbers can differ in their last digits, which is no variation."""
    return len(values) > 1 and bool(np.ptp(values) > 1e-12 * np.abs(values).max())


def correlations(
    scores: Floats,
    ratings: Floats,
    kinds: Sequence[str] = COEFFICIENTS,
    weights: Floats | None = None,
) -> Floats:
    """Draws by metrics by kinds, with NaN where a coefficient is undefined.

    The ratings, the weights and each metric's scores have a row of items for each draw, or one row
    for all draws. A weight says how many times its item is in the draw.
    """
    weights = np.ones((1, ratings.shape[-1])) if weights is None else weights
    target, results = _Variable(ratings, weights, kinds), []
    for own in (_Variable(values, weights, kinds) for values in scores):
        with np.errstate(invalid="ignore", divide="ignore"):
            values = np.column_stack([own.against(target, kind) for kind in kinds])
        results.append(np.where((own.varies & target.varies)[:, None], values, np.nan))
    return np.stack(results, axis=1).clip(-1, 1)


class _Variable:
    def __init__(self, values: Floats, weights: Floats, kinds: Sequence[str]) -> None:
        values, self._weights = np.atleast_2d(values), weights
        self._centred = {"pearson": self._centre(values)}
        self.varies = self._centred["pearson"][1] > 1e-12 * np.abs(values).max(1)
        if set(kinds) != {"pearson"}:
            order = np.argsort(values)
            self._codes = np.empty_like(order)
            np.put_along_axis(self._codes, order, _numbered(_take(values, order)), 1)
            counts = _counts(self._codes, weights)
            self._untied = _untied(counts)
            ranks = _take(counts.cumsum(1) - counts / 2, self._codes)
            self._centred["spearman"] = self._centre(ranks)

    def against(self, other: "_Variable", kind: str) -> Floats:
        if kind != "kendall":
            (ours, our_norm), (theirs, their_norm) = self._centred[kind], other._centred[kind]
            return np.vecdot(ours * self._weights, theirs) / (our_norm * their_norm)
        keys = self._codes * self._codes.shape[1] + other._codes
        order = np.argsort(keys)
        weights = _take_weights(self._weights, order)
        untied_in_either = _untied(_counts(_numbered(_take(keys, order)), weights))
        untied_in_both = self._untied + other._untied - untied_in_either
        discordant = _inversions(_take(other._codes, order), weights)
        return (untied_in_both - 2 * discordant) / np.sqrt(self._untied * other._untied)

    def _centre(self, values: Floats) -> tuple[Floats, Floats]:
        """The values less their mean, and the norm of that."""
        centred = values - (np.vecdot(values, self._weights) / self._weights.sum(1))[:, None]
        return centred, np.sqrt(np.vecdot(centred * self._weights, centred))


def _take(values: NDArray[Any], places: Integers) -> NDArray[Any]:
    """As np.take_along_axis, which is several times slower."""
    if len(places) == 1:
        return values.take(places[0], axis=1)
    return values.take(places + values.shape[1] * np.arange(len(values))[:, None])


def _take_weights(weights: Floats, places: Integers) -> Floats:
    is_even = len(weights) == 1 and (weights == 1).all()
    return weights if is_even else _take(weights, places)


def _numbered(ordered: NDArray[Any]) -> Integers:
    """Each row's distinct values, numbered from 0."""
    return (np.diff(ordered, prepend=ordered[:, :1]) != 0).cumsum(1)


def _counts(codes: Integers, weights: Floats) -> Floats:
    """The weight that each code has in each draw."""
    width = codes.max() + 1
    codes, weights = np.broadcast_arrays(codes, weights)
    cells = codes + width * np.arange(len(codes))[:, None]
    counts = np.bincount(cells.ravel(), weights.ravel(), width * len(codes))
    return np.asarray(counts, float).reshape(-1, width)


def _untied(counts: Floats) -> Floats:
    """The number of pairs of items with different codes."""
    return (counts.sum(1) ** 2 - np.vecdot(counts, counts)) / 2


def _inversions(codes: Integers, weights: Floats) -> Floats:
    """The number of pairs that are out of order, counted in a radix sort from the highest bit.

    Each pass moves an item whose bit is 0 forward, past the items that it is out of order with.
    """
    codes = codes.astype(np.min_scalar_type(codes.max()))
    total, places = np.zeros(1), weights * weights.cumsum(1)
    for bit in reversed(range(int(codes.max()).bit_length())):
        total = total + np.vecdot(places, ~codes >> bit & 1)
        order = np.argsort(codes >> bit, kind="stable")
        codes, weights = _take(codes, order), _take_weights(weights, order)
        places = weights * weights.cumsum(1)
        total = total - np.vecdot(places, ~codes >> bit & 1)
    return total


def independent_p(kind: str, value: float, scores: Floats, ratings: Floats) -> float:
    """The two-sided p-value that scipy gives, which takes the items to be independent."""
    count = len(ratings)
    if np.isnan(value) or count == 2:
        return np.nan if np.isnan(value) else 1.0
    if kind != "kendall":
        t = abs(value) * np.sqrt((count - 2) / max(1 - value**2, 1e-300))
        return float(2 * stdtr(count - 2, -t))
    ties = [np.unique(values, return_counts=True)[1].astype(float) for values in (scores, ratings)]
    if count <= _EXACT_KENDALL and all(len(sizes) == count for sizes in ties):
        from scipy.stats import kendalltau

        return float(kendalltau(scores, ratings).pvalue)
    pairs = count * (count - 1.0)
    twos, threes = np.array([(t @ (t - 1), (t * (t - 1)) @ (t - 2)) for t in ties]).T
    variance = (pairs * (2 * count + 5) - (2 * threes + 9 * twos).sum()) / 18
    variance += twos.prod() / (2 * pairs) + threes.prod() / (9 * pairs * (count - 2))
    return float(2 * ndtr(-abs(value) * np.sqrt((pairs - twos).prod() / 4 / variance)))


def williams_p(first: float, second: float, between: float, count: int) -> float:
    """Two-sided, for two correlations with the same ratings over `count` independent items."""
    if count <= 3 or not np.isfinite([first, second, between]).all():
        return np.nan
    if abs(first - second) < 1e-12:
        return 1.0
    determinant = 1 - first**2 - second**2 - between**2 + 2 * first * second * between
    spread = 2 * determinant * (count - 1) / (count - 3)
    spread += (first + second) ** 2 / 4 * (1 - between) ** 3
    if spread <= 1e-12:
        return np.nan
    t = (first - second) * np.sqrt((count - 1) * (1 + between) / spread)
    return float(2 * stdtr(count - 3, -abs(t)))
