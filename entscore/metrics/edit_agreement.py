"""Whether a prediction changes the words that the humans changed, beyond chance."""

import numpy as np
from rapidfuzz.distance import Indel

from entscore.metrics.base import Metric, counted
from entscore.metrics.words import words
from entscore.stats.arrays import Floats, Integers
from entscore.stories import Story
from entscore.support.text import is_blank


def _bare_words(text: str) -> list[str]:
    return [word for word in words(text) if not is_blank(word)]


def _confusion(story: Story, prediction: str) -> list[int]:
    """Original words changed by neither, the human alone, the prediction alone, and both."""
    original = _bare_words(story.original_ending)

    def changed(ending: str) -> Integers:
        edits = Indel.editops(original, _bare_words(ending))
        deleted = {edit.src_pos for edit in edits if edit.tag == "delete"}
        return np.array([place in deleted for place in range(len(original))], np.int64)

    ours = changed(prediction)
    cells = np.concatenate([2 * ours + changed(reference) for reference in story.references])
    return np.bincount(cells, minlength=4).tolist()


def _matthews(totals: Floats) -> Floats:
    neither, human, ours, both = totals.T
    spread = (both + ours) * (both + human) * (neither + ours) * (neither + human)
    # Totals from which others were subtracted can be a rounding error away from 0.
    is_defined = spread > 1e-3
    return 100 * is_defined * (both * neither - ours * human) / np.sqrt(np.maximum(spread, 1e-3))


CONFUSION = counted("edit_agreement", _confusion, 4, tok="13a")
METRIC = Metric(
    "edit_agreement", "Edit agreement", ("original_ending", "references"), (CONFUSION,), _matthews
)
