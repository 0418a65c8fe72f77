"""Whether a prediction made the same edits as the humans."""

from functools import lru_cache
from statistics import fmean

from rapidfuzz.distance import Indel

from entscore.metrics.base import Metric, counted
from entscore.metrics.words import words
from entscore.stories import Story

Edits = set[int | tuple[str, int]]


def _mean_f1(story: Story, ending: str) -> tuple[float, float]:
    """The F1 of an ending's edits against each human's, averaged."""
    if not ending:
        return 0.0, 1
    own = _edits(story.original_ending, ending)
    humans = _human_edits(story.original_ending, story.references)
    return fmean([_f1(own, human) for human in humans]), 1


@lru_cache(1 << 15)
def _human_edits(original: str, references: tuple[str, ...]) -> list[Edits]:
    return [_edits(original, reference) for reference in references]


def _edits(original: str, ending: str) -> Edits:
    """Deleted words by their position, and inserted words by their text and their repeat."""
    after = words(ending)
    inserted: list[str] = []
    edits: Edits = set()
    for edit in Indel.editops(words(original), after):
        if edit.tag == "delete":
            edits.add(edit.src_pos)
        else:
            word = after[edit.dest_pos]
            edits.add((word, inserted.count(word)))
            inserted.append(word)
    return edits


def _f1(own: Edits, human: Edits) -> float:
    return 2 * len(own & human) / (len(own) + len(human)) if own or human else 1.0


F1 = counted("edit_f1", _mean_f1, tok="13a")
METRIC = Metric("edit_f1", "Edit F1", ("original_ending", "references"), (F1,))
