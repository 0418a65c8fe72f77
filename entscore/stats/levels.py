"""Correlation by item, by system or within a story, resampling and permuting whole stories.

Scores are metrics by items. Results are metrics by coefficients, after an axis of draws if any.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from entscore.stats.arrays import Estimate, Floats, Integers
from entscore.stats.correlation import COEFFICIENTS, correlations
from entscore.stats.intervals import Scale, coefficient_interval, score_interval
from entscore.stats.resampling import bootstrap_weights, chunks


class ItemLevel:
    def __init__(self, ratings: Floats, stories: Integers, resamples: int, seed: int) -> None:
        self.ratings, self._resamples, self._seed = ratings, resamples, seed
        self._stories = np.unique(stories, return_inverse=True)[1]
        sizes = np.bincount(self._stories)
        self._count, order = len(sizes), np.argsort(self._stories, kind="stable")
        # For each size of story: the items of all such stories, a story a row.
        self._blocks = [
            order[sizes[self._stories[order]] == size].reshape(-1, size)
            for size in np.unique(sizes)
        ]

    def points(self, values: Floats) -> Floats:
        """What is correlated, from values by item."""
        return values

    def value(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        return correlations(self.points(scores), self.points(self.ratings), kinds)[0]

    def resampled(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        draws = (times[:, self._stories] for times in self._story_draws())
        return np.vstack([correlations(scores, self.ratings, kinds, times) for times in draws])

    def interval(self, value: float, resampled: Floats, stories: int) -> Estimate:
        return coefficient_interval(value, resampled, stories)

    def under_null(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        """Stories of equal size trade their ratings, which are also shuffled within each."""
        rng, results = np.random.default_rng(self._seed), []
        for size in chunks(self._resamples, len(self.ratings)):
            traded = np.empty((size, len(self.ratings)))
            for draw in traded:
                for block in self._blocks:
                    draw[block] = self.ratings[rng.permuted(rng.permutation(block), axis=1)]
            results.append(correlations(scores, traded, kinds))
        return np.vstack(results)

    def paired(self, pair: Floats) -> tuple[float, Floats]:
        """The gap in Pearson's r of two metrics, and the same when they trade whole stories."""
        points = self.points(pair)
        pair = (pair - points.mean(1, keepdims=True)) / points.std(1, keepdims=True)
        first, second = (self._sums_by_story(scores) for scores in pair)
        moved = np.vstack([np.zeros(first.shape[1]), self._swapped(second - first)])
        gaps = self._pearson(first.sum(0) + moved) - self._pearson(second.sum(0) - moved)
        return float(gaps[0]), gaps[1:]

    def _sums_by_story(self, scores: Floats) -> Floats:
        """A row for each story, whose totals give Pearson's r."""
        products = scores * (self.ratings - self.ratings.mean()) / self.ratings.std()
        return np.column_stack(
            [np.bincount(self._stories, v) for v in (scores, scores**2, products)]
        )

    def _pearson(self, totals: Floats) -> Floats:
        mean, square, product = totals.T / len(self.ratings)
        variance = square - mean**2
        return product / np.sqrt(np.where(variance > 1e-12, variance, np.nan))

    def _story_draws(self) -> Iterator[Floats]:
        return bootstrap_weights(self._count, self._resamples, self._seed, len(self.ratings))

    def _swapped(self, rows: Floats) -> Floats:
        """The sums over a random half of the stories, for each draw."""
        return np.vstack([half @ rows for half in self._halves])

    @cached_property
    def _halves(self) -> list[Integers]:
        rng = np.random.default_rng(self._seed)
        sizes = chunks(self._resamples, self._count)
        return [rng.choice(np.array([1, 0], np.int8), (size, self._count)) for size in sizes]


class SystemLevel(ItemLevel):
    """Each system's mean score against its mean rating."""

    def __init__(
        self, ratings: Floats, stories: Integers, systems: Integers, resamples: int, seed: int
    ) -> None:
        super().__init__(ratings, stories, resamples, seed)
        self._systems = [systems == system for system in np.unique(systems)]

    def points(self, values: Floats) -> Floats:
        return np.stack([values[..., own].mean(-1) for own in self._systems], axis=-1)

    def resampled(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        values = [np.ones(len(self.ratings)), self.ratings, *scores]
        rows = np.array([self._sums_by_story(each) for each in values])
        shares, *sums = np.concatenate([times @ rows for times in self._story_draws()], axis=1)
        # Rounded, so that equal means stay tied. A system that a draw lacks has no weight.
        means = (np.array(sums) / np.where(shares > 0, shares, 1)).astype(np.float32).astype(float)
        return correlations(means[1:], means[0], kinds, np.sign(shares))

    def under_null(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        rng, ratings = np.random.default_rng(self._seed), self.points(self.ratings)
        shuffled = np.array([rng.permutation(ratings) for _ in range(self._resamples)])
        return correlations(self.points(scores), shuffled, kinds)

    def _sums_by_story(self, scores: Floats) -> Floats:
        shares = (scores * own / own.sum() for own in self._systems)
        return np.column_stack([np.bincount(self._stories, share) for share in shares])

    def _pearson(self, totals: Floats) -> Floats:
        return correlations(totals[None], self.points(self.ratings), ["pearson"])[:, 0, 0]


class StoryLevel(ItemLevel):
    """The mean of the correlations within each story, over the stories where they are defined."""

    def by_story(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        each = np.empty((self._count, len(scores), len(kinds)))
        for block in self._blocks:
            stories = self._stories[block[:, 0]]
            each[stories] = correlations(scores[:, block], self.ratings[block], kinds)
        return each

    def value(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        return _means(np.ones((1, self._count)), self.by_story(scores, kinds))[0]

    def resampled(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        each = self.by_story(scores, kinds)
        return np.vstack([_means(times, each) for times in self._story_draws()])

    def interval(self, value: float, resampled: Floats, stories: int) -> Estimate:
        return score_interval(value, resampled, stories, Scale(-1, 1))

    def under_null(self, scores: Floats, kinds: Sequence[str] = COEFFICIENTS) -> Floats:
        return self._flipped(self.by_story(scores, kinds))

    def paired(self, pair: Floats) -> tuple[float, Floats]:
        each = self.by_story(pair, ["pearson"])[:, :, 0]
        gaps = each[:, 0] - each[:, 1]
        return float(_means(np.ones((1, self._count)), gaps)[0]), self._flipped(gaps)

    def _flipped(self, each: Floats) -> Floats:
        return np.concatenate([_means(np.where(half, -1.0, 1.0), each) for half in self._halves])


def _means(weights: Floats, each: Floats) -> Floats:
    """For each row of weights, the mean over the stories that have a value."""
    counts = np.tensordot(np.abs(weights), np.isfinite(each), 1)
    return np.tensordot(weights, np.nan_to_num(each), 1) / np.where(counts > 0, counts, np.nan)
