"""Correlation by item, by system or within a story, resampling and permuting whole stories.

Scores are metrics by items. Results are metrics by coefficients, after an axis of draws if any.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from entscore.stats.arrays import Floats, Integers
from entscore.stats.correlation import COEFFICIENTS, correlations

_CELLS_AT_ONCE = 500_000


class ItemLevel:
    def __init__(self, ratings: Floats, stories: Integers, resamples: int, seed: int) -> None:
        self.ratings, self._resamples, self._seed = ratings, resamples, seed
        self._stories = np.unique(stories, return_inverse=True)[1]
        ends = np.bincount(self._stories).cumsum()
        self._members = np.split(np.argsort(self._stories, kind="stable"), ends[:-1])

    def points(self, values: Floats, items: Integers | None = None) -> Floats:
        """What is correlated, from values by item."""
        return values if items is None else values[..., items]

    def value(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        return correlations(self.points(scores), self.points(self.ratings), kinds)

    def resampled(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        results = []
        for draw in self._story_draws():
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

        def gaps(first: Floats, second: Floats) -> Floats:
            return self.value(first, ["pearson"])[:, 0] - self.value(second, ["pearson"])[:, 0]

        swaps = (flips[:, self._stories] < 0 for flips in self._coin_flips())
        swapped = [gaps(np.where(s, *pair[::-1]), np.where(s, *pair)) for s in swaps]
        return float(gaps(pair[:1], pair[1:])[0]), np.concatenate(swapped)

    def _story_draws(self) -> Iterator[Integers]:
        rng, count = np.random.default_rng(self._seed), len(self._members)
        return (rng.integers(count, size=count) for _ in range(self._resamples))

    def _coin_flips(self) -> Iterator[Floats]:
        """A sign for each draw and story, in blocks of draws that keep memory small."""
        rng = np.random.default_rng(self._seed)
        size = max(1, _CELLS_AT_ONCE // len(self._stories))
        for done in range(0, self._resamples, size):
            yield rng.choice([-1.0, 1.0], (min(size, self._resamples - done), len(self._members)))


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
        return np.array([_mean(each[draw]) for draw in self._story_draws()])

    def under_null(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        each = self.by_story(scores, kinds)
        signs = (signs for flips in self._coin_flips() for signs in flips)
        return np.array([_mean(each * s[:, None, None]) for s in signs])

    def paired(self, pair: Floats) -> tuple[float, Floats]:
        each = self.by_story(pair, ["pearson"])[:, :, 0]
        gaps = each[:, 0] - each[:, 1]
        swapped = [_mean((flips * gaps).T) for flips in self._coin_flips()]
        return float(_mean(gaps)), np.concatenate(swapped)


def _mean(values: Floats) -> Floats:
    counts = np.isfinite(values).sum(0)
    return np.where(counts > 0, np.nansum(values, axis=0) / np.maximum(counts, 1), np.nan)
