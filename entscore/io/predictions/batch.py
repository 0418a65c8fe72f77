"""Parallel lists, as `compute` takes them, to stories and predictions."""

from collections.abc import Iterable
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns
from entscore.io.fields import Fields
from entscore.io.formats.objects import zip_columns
from entscore.io.formats.reader import as_list
from entscore.io.formats.rows import row_of
from entscore.stories import Story
from entscore.support.notes import Notes

_FIELDS = {
    "predictions": "prediction",
    "references": "references",
    "contexts": "context",
    "original_endings": "original_ending",
}


def read_batch(notes: Notes, **inputs: Iterable[Any] | None) -> list[tuple[Story, str]]:
    """Parallel lists to (story, prediction), checked as a file's rows are."""
    if inputs["predictions"] is None:
        raise InputError("predictions is missing: give a list with one ending a story.")
    lists = {name: as_list(values, name) for name, values in inputs.items() if values is not None}
    count, references = len(lists["predictions"]), lists.get("references") or [None]
    if len(references) != count and all(
        isinstance(r, list) and len(r) == count for r in references
    ):
        raise InputError(
            f"The lists differ in length: {count:,} predictions, {len(references):,} references. "
            "Give one item a story in each. If the references are transposed, as in sacrebleu, "
            "pass list(zip(*references))."
        )
    columns, batch = Columns(), []
    for index, values in enumerate(zip_columns(lists)):
        row = row_of({_FIELDS[name]: value for name, value in values.items()}, f"item {index}")
        fields = Fields(row, columns, notes)
        batch.append((fields.story(), fields.prediction()))
    return batch
