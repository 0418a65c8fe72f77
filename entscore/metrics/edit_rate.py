"""How much of the original ending a prediction changed."""

from rapidfuzz.distance import Levenshtein

from entscore.metrics.base import Metric, counted
from entscore.metrics.words import words
from entscore.stories import Story


def edit_counts(story: Story, ending: str) -> tuple[float, float]:
    original = words(story.original_ending)
    return Levenshtein.distance(original, words(ending)), len(original)


EDITS = counted("edit_rate", edit_counts, tok="13a")
METRIC = Metric("edit_rate", "Edit rate", ("original_ending",), (EDITS,), direction=0)
