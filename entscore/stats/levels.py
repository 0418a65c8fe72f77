"""Correlation by item, by system or within a story, resampling and permuting whole stories.

Scores are metrics by items. Results are metrics by coefficients, after an axis of draws if any.
"""

from collections.abc import Sequence

import numpy as np

from entscore.stats.arrays import Floats, Integers
from entscore.stats.correlation import COEFFICIENTS, correlations


class ItemLevel:
    def __init__(self, ratings: Floats, stories: Integers, resamples: int, seed: int) -> None:
        self.ratings, self._resamples, self._seed = ratings, resamples, seed
        self._stories = np.unique(stories, return_inverse=True)[1]
        self._members = [np.flatnonzero(self._stories == s) for s in np.unique(self._stories)]

    def points(self, values: Floats, items: Integers | None = None) -> Floats:
        """What is correlated, from values by item."""
        return values if items is None else values[..., items]

    def value(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        return correlations(self.points(scores), self.points(self.ratings), kinds)

    def resampled(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        results = []
        for draw in self._story_draws(len(self._members)):
            times = np.bincount(draw, minlength=len(draw))[self._stories]
            items = np.repeat(np.arange(len(times)), times)
            results.append(
                correlations(self.points(scores, items), self.points(self.ratings, items), kinds)
            )
        return np.array(results)

    def under_null(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        """Stories of equal size trade their ratings, which are also shuffled within each."""
        rng = np.random.default_rng(self._seed)
        sizes = sorted({len(items) for items in self._members})
        blocks = [np.array([m for m in self._members if len(m) == size]) for size in sizes]
        results, traded = [], self.ratings.copy()
        for _ in range(self._resamples):
            for block in blocks:
                traded[block] = self.ratings[rng.permuted(rng.permutation(block), axis=1)]
            results.append(correlations(scores, traded, kinds))
        return np.array(results)

    def paired(self, pair: Floats) -> tuple[float, Floats]:
        """The gap in Pearson's r of two metrics, and the same when they trade whole stories."""
        points = self.points(pair)
        pair = (pair - points.mean(1, keepdims=True)) / points.std(1, keepdims=True)
        swaps = self._coin_flips(len(self._members))[:, self._stories] < 0
        first, second = np.where(swaps, pair[1], pair[0]), np.where(swaps, pair[0], pair[1])
        values = [self.value(rows, ["pearson"])[:, 0] for rows in (pair, first, second)]
        return float(values[0][0] - values[0][1]), values[1] - values[2]

    def _story_draws(self, count: int) -> Integers:
        return np.random.default_rng(self._seed).integers(count, size=(self._resamples, count))

    def _coin_flips(self, count: int) -> Floats:
        return np.random.default_rng(self._seed).choice([-1.0, 1.0], (self._resamples, count))


class SystemLevel(ItemLevel):
    """Each system's mean score against its mean rating."""

    def __init__(
        self, ratings: Floats, stories: Integers, systems: Integers, resamples: int, seed: int
    ) -> None:
        super().__init__(ratings, stories, resamples, seed)
        self._systems = systems

    def points(self, values: Floats, items: Integers | None = None) -> Floats:
        values, systems = super().points(values, items), self._systems
        systems = systems if items is None else systems[items]
        return np.stack([values[..., systems == s].mean(-1) for s in np.unique(systems)], axis=-1)

    def under_null(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        rng = np.random.default_rng(self._seed)
        means, ratings = self.points(scores), self.points(self.ratings)
        shuffles = (rng.permutation(ratings) for _ in range(self._resamples))
        return np.array([correlations(means, shuffled, kinds) for shuffled in shuffles])


class StoryLevel(ItemLevel):
    """The mean of the correlations within each story, over the stories where they are defined."""

    def by_story(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        return np.array([correlations(scores[:, m], self.ratings[m], kinds) for m in self._members])

    def value(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        return _mean(self.by_story(scores, kinds))

    def resampled(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        each = self.by_story(scores, kinds)
        return np.array([_mean(each[draw]) for draw in self._story_draws(len(each))])

    def under_null(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        each = self.by_story(scores, kinds)
        return np.array([_mean(each * s[:, None, None]) for s in self._coin_flips(len(each))])

    def paired(self, pair: Floats) -> tuple[float, Floats]:
        each = self.by_story(pair, ["pearson"])[:, :, 0]
        gaps = each[:, 0] - each[:, 1]
        return float(_mean(gaps)), _mean((self._coin_flips(len(gaps)) * gaps).T)


def _mean(values: Floats) -> Floats:
    counts = np.isfinite(values).sum(0)
    return np.where(counts > 0, np.nansum(values, axis=0) / np.maximum(counts, 1), np.nan)
