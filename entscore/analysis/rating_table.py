"""Rated items as arrays, and what the ratings alone say about the systems and the raters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from entscore.io.judgments.rated_items import Judgment
from entscore.scoring.comparison import Resampling
from entscore.stats import agreement
from entscore.stats.arrays import Integers
from entscore.stats.intervals import Scale, coefficient_interval
from entscore.stats.means import mean_over_stories
from entscore.stats.resampling import bootstrap_totals
from entscore.stories import Story


class RatingTable:
    """`combined` is each item's rating, or each pair's verdict: 1 for A, -1 for B, 0 for both."""

    def __init__(self, items: Sequence[Judgment], combine: str) -> None:
        self.is_paired = len(items[0].endings) == 2
        self.stories = _story_numbers([item.story for item in items])
        self.story_count = int(self.stories.max()) + 1
        self.system_names = list(dict.fromkeys(item.system for item in items))
        self.systems = _numbered([item.system for item in items])
        names = sorted({rater for item in items for rater in item.ratings})
        self._numbers = {name: number for number, name in enumerate(names)}
        # A crowd has thousands of raters, so a row holds only the ratings that its item got.
        shape = (len(items), max(len(item.ratings) for item in items))
        self._ratings, self._raters = np.full(shape, np.nan), np.zeros(shape, np.int64)
        for row, item in enumerate(items):
            for column, (rater, rating) in enumerate(sorted(item.ratings.items())):
                self._ratings[row, column], self._raters[row, column] = rating, self._numbers[rater]
        if self.is_paired:
            # The choice of more than half of the raters, and "both" where there is none.
            self.combined = np.trunc(np.nanmedian(self._ratings, axis=1))
        else:
            self.combined = agreement.combine(self._ratings, combine)

    def system_means(
        self, options: Resampling, ends: tuple[int, int] | None = None
    ) -> dict[str, dict[str, float]]:
        """Without the `ends` of the scale, they are the lowest and the highest rating given."""
        means = {}
        scale = Scale.of(
            self.combined, ends or (np.nanmin(self._ratings), np.nanmax(self._ratings))
        )
        for number, name in enumerate(self.system_names):
            own = self.systems == number
            draws = (self.stories[own], scale, options.resamples, options.seed)
            estimate = mean_over_stories(self.combined[own], *draws)
            means[name] = {**estimate._asdict(), "items": int(own.sum())}
        return {name: means[name] for name in sorted(means) if name}

    def agreement(self, options: Resampling | None = None) -> dict[str, Any]:
        """With `options`, alpha and kappa get intervals."""
        # Continuous ratings have as many columns of tallies as values, so one group saves memory.
        rows = agreement.tallies(self._ratings, self.stories if options else 0 * self.stories)
        totals = [rows.sum(0, keepdims=True)]
        if options:
            totals += bootstrap_totals([rows], options.resamples, options.seed)
        both = agreement.alpha_and_kappa(np.vstack(totals), nominal=self.is_paired)
        figures: dict[str, Any] = {}
        for name, values in zip(("krippendorff_alpha", "fleiss_kappa"), both, strict=True):
            figures[name] = float(values[0])
            if options:
                stories = int(rows.any(1).sum())
                figures[name] = coefficient_interval(values[0], values[1:], stories)._asdict()
        each = agreement.against_the_rest(self._ratings, self._raters)
        return {**figures, "against_the_rest": dict(zip(self._numbers, each, strict=True))}


def _story_numbers(stories: Sequence[Story]) -> Integers:
    """Items of the same text are one story's, even under ids that only number the rows."""
    keys: dict[object, str] = {}
    return _numbered(
        [keys.setdefault((s.context or s.key, s.original_ending), s.key) for s in stories]
    )


def _numbered(labels: Sequence[str]) -> Integers:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])
