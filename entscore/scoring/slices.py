"""Splitting the stories: by how much the humans edited, or by a column of the user's."""

from collections.abc import Sequence

import numpy as np

from entscore.errors import InputError
from entscore.metrics.edit_rate import edit_counts
from entscore.scoring.pairing import in_canonical_order
from entscore.stories import Story, System
from entscore.support.spelling import option
from entscore.support.text import quoted

# The humans' edit rate, in per cent, below which a story falls into each slice.
EDIT_SLICES = {"light (<20%)": 20, "medium (20-40%)": 40, "heavy (40%+)": np.inf}
NO_VALUE = "(none)"


def choose_slices(
    systems: Sequence[System], by_edits: bool, column: str | None
) -> dict[str, list[int]]:
    """Each slice's places in the canonical order."""
    if by_edits and column:
        raise InputError(f"Give {option('slices', True)} or {option('slice_by')}, and not both.")
    if by_edits:
        names, order = list(map(_edit_slice, in_canonical_order(systems[0]))), list(EDIT_SLICES)
    elif column:
        names = [
            _group(same, column) for same in zip(*map(in_canonical_order, systems), strict=True)
        ]
        order = sorted(set(names))
    else:
        return {}
    slices: dict[str, list[int]] = {name: [] for name in order}
    for place, name in enumerate(names):
        slices[name].append(place)
    return {name: places for name, places in slices.items() if places}


def _edit_slice(story: Story) -> str:
    if not (story.references and story.original_ending):
        asked = option("slices", True)
        raise InputError(f"{story.place}: {asked} needs references and the original ending.")
    edits, words = np.sum([edit_counts(story, human) for human in story.references], axis=0)
    return next(name for name, bound in EDIT_SLICES.items() if 100 * edits / max(words, 1) < bound)


def _group(versions: Sequence[Story], column: str) -> str:
    """`versions` are one story, as each system's file has it."""
    groups = sorted({story.group for story in versions} - {""})
    if len(groups) > 1:
        raise InputError(
            f"{versions[0].place}: this story's {column} is {quoted(groups[0])} in one file and "
            f"{quoted(groups[1])} in another. {option('slice_by')} needs one value for each story."
        )
    return groups[0] if groups else NO_VALUE
