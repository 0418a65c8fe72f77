"""How often a prediction is the original ending."""

from entscore.metrics.base import Metric, counted
from entscore.metrics.words import words
from entscore.stories import Story


def copy_counts(story: Story, ending: str) -> tuple[float, float]:
    return float(words(story.original_ending) == words(ending)), 1


COPIES = counted("copy_rate", copy_counts, tok="13a")
METRIC = Metric("copy_rate", "Copy rate", ("original_ending",), (COPIES,), direction=0)
