"""Whether a prediction made the same edits as the humans."""

from collections import Counter
from statistics import fmean

from rapidfuzz.distance import Indel

from entscore.metrics.base import Metric, counted
from entscore.metrics.words import words
from entscore.stories import Story


def _mean_f1(story: Story, ending: str) -> tuple[float, float]:
    """The F1 of an ending's edits against each human's, averaged."""
    if not ending:
        return 0.0, 1
    own = _edits(story.original_ending, ending)
    humans = (_edits(story.original_ending, reference) for reference in story.references)
    return fmean(_f1(own, human) for human in humans), 1


def _edits(original: str, ending: str) -> Counter[int | str]:
    """Deleted words by their position, and inserted words by their text."""
    after = words(ending)
    return Counter(
        edit.src_pos if edit.tag == "delete" else after[edit.dest_pos]
        for edit in Indel.editops(words(original), after)
    )


def _f1(own: Counter[int | str], human: Counter[int | str]) -> float:
    return 2 * (own & human).total() / (own.total() + human.total()) if own or human else 1.0


F1 = counted("edit_f1", _mean_f1, tok="13a")
METRIC = Metric("edit_f1", "Edit F1", ("original_ending", "references"), (F1,))
