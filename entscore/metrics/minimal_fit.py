"""Fit and economy, story by story: EntScore, less what is lost to heavy edits and to cuts."""

import numpy as np

from entscore.metrics import entailment
from entscore.metrics.base import Metric, counted
from entscore.metrics.edit_rate import edit_counts
from entscore.metrics.words import words
from entscore.stats.arrays import Floats
from entscore.stories import Story

# On dev the humans edit a third of an ending, and 4% of theirs are shorter than this.
_FREE_EDITS, _FULL_LENGTH = 1 / 3, 0.8


def _economy(story: Story, prediction: str) -> tuple[float]:
    edits, original = edit_counts(story, prediction)
    kept = max(0, 1 - edits / max(original, 1))
    length = len(words(prediction)) / max(original, 1)
    return (min(1, kept / (1 - _FREE_EDITS)) * min(1, length / _FULL_LENGTH),)


def _discounted(rows: Floats) -> Floats:
    fit, count, economy = rows.T
    return np.column_stack([fit * economy, count])


ECONOMY = counted("economy", _economy, 1, tok="13a", free="1/3", length="0.8")
METRIC = Metric(
    "minimal_fit",
    "Minimal fit",
    ("context", "original_ending"),
    (entailment.FIT, ECONOMY),
    join=_discounted,
    formula={"of": "entscore*economy"},
)
