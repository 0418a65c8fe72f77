"""Correlation coefficients, and Williams' test between two of them."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from entscore.stats.arrays import Floats

COEFFICIENTS = ("pearson", "spearman", "kendall")
_SCIPY = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}


def varies(values: Floats) -> bool:
    """Means of equal numbers can differ in their last digits, which is no variation."""
    return len(values) > 1 and bool(np.ptp(values) > 1e-12 * np.abs(values).max())


def correlations(scores: Floats, ratings: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
    """Each row of scores against the ratings, a column for each kind. NaN where undefined."""
    results = np.full((len(scores), len(kinds)), np.nan)
    defined = np.array([varies(row) for row in scores]) & varies(ratings)
    if not defined.any():
        return results
    rows = scores[defined]
    for column, kind in enumerate(kinds):
        if kind == "kendall":
            values = [stats.kendalltau(row, ratings).statistic for row in rows]
        elif kind == "spearman":
            values = _pearson(stats.rankdata(rows, axis=1), stats.rankdata(ratings))
        else:
            values = _pearson(rows, ratings)
        results[defined, column] = values
    return results


def _pearson(rows: Floats, ratings: Floats) -> list[float]:
    # This runs on every resample, where scipy's checks and p-values would cost ten times the sums.
    rows, ratings = rows - rows.mean(1, keepdims=True), ratings - ratings.mean()
    lengths = np.linalg.norm(rows, axis=1) * np.linalg.norm(ratings)
    return np.clip(rows @ ratings / lengths, -1, 1).tolist()


def independent_p(kind: str, scores: Floats, ratings: Floats) -> float:
    """scipy's two-sided p-value, which takes the items to be independent."""
    defined = varies(scores) and varies(ratings)
    return float(_SCIPY[kind](scores, ratings).pvalue) if defined else np.nan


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
    return float(2 * stats.t.sf(abs(t), count - 3))
