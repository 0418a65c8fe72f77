"""Parallel lists, as `compute` takes them, to stories and predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns
from entscore.io.fields import Fields
from entscore.io.formats.objects import zip_columns
from entscore.io.formats.reader import as_list, by_label
from entscore.io.formats.rows import row_of
from entscore.io.predictions.matching import RawPrediction, RawRun
from entscore.stories import Story, System
from entscore.support.notes import Notes


def read_batch(notes: Notes, **inputs: Iterable[Any] | None) -> list[tuple[Story, str]]:
    """Each story with its prediction as it was written."""
    if inputs["predictions"] is None:
        raise InputError("predictions is missing: give a list with one ending a story.")
    given = by_label({name: values for name, values in inputs.items() if values is not None}, notes)
    lists = {name: as_list(values, name) for name, values in given.items()}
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
        values["prediction"] = values.pop("predictions")
        fields = Fields(row_of(values, f"item {index}"), columns, notes)
        batch.append((fields.story(), fields.reply()))
    return batch


def as_run(batch: Sequence[tuple[Story, str]]) -> RawRun:
    stories = tuple(replace(story, place=f"item {i}") for i, (story, _) in enumerate(batch))
    replies = [(RawPrediction(text, f"item {i}"),) for i, (_, text) in enumerate(batch)]
    return RawRun(System("predictions", stories, ()), replies, is_by_position=True)
