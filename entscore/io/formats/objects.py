"""One JSON object, or one mapping in Python, that holds many rows."""

from collections.abc import Mapping
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns, simplify
from entscore.support.text import split_sentences

_NEVER_LISTS = {"story_id", "premise", "counterfactual", "context", "system"}


def rows_within(mapping: Mapping[str, Any], columns: Columns, source: str = "") -> list[Any] | None:
    """The rows of an object of columns, or of one keyed by id. None if it is itself a row."""
    fields = {columns.field_of(name): name for name in mapping}
    values = list(mapping.values())
    kinds = set(map(type, values))
    if mapping.keys() == {"columns", "index", "data"}:
        raise InputError(f'{source}: pandas\' "split" layout. Write it with orient="records".')
    if kinds == {list} and (_NEVER_LISTS & fields.keys() or _holds_endings(mapping, fields)):
        return zip_columns(mapping, source)
    if fields.keys() - {"", "system", "run", "sample"}:
        if kinds != {dict} or any(value.keys() != values[0].keys() for value in values):
            return None
        # pandas writes each column as {label: value}.
        rows = [{name: mapping[name][label] for name in mapping} for label in values[0]]
        return _labelled(list(values[0]), rows, columns)
    if kinds == {dict} and columns.count_known(values[0]):
        return _labelled(list(mapping), values, columns)
    if fields.keys() == {""} and (
        (kinds == {str} and len(values) > 1) or all(map(_has_digit, mapping))
    ):
        return [{"story_id": key, "prediction": value} for key, value in mapping.items()]
    tables = [value for value in values if isinstance(value, list) and dict in map(type, value[:1])]
    # A log may have other lists beside its rows.
    known = [table for table in tables if any(map(columns.field_of, table[0]))] or tables
    return known[0] if len(known) == 1 else None


def _has_digit(key: Any) -> bool:
    return any(map(str.isdigit, str(key)))


def zip_columns(lists: Mapping[str, list[Any]], source: str = "") -> list[dict[str, Any]]:
    if len({len(values) for values in lists.values()}) > 1:
        lengths = ", ".join(f"{len(values):,} {name}" for name, values in lists.items())
        start = f"{source}: the" if source else "The"
        raise InputError(
            f"{start} lists differ in length: {lengths}. Give one item a story in each."
        )
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def are_whole_endings(items: list[Any]) -> bool:
    """Whether a list holds endings, and not the sentences of one."""
    whole = [not isinstance(item, str) or len(split_sentences(item)) > 1 for item in items]
    return 2 * sum(whole) > len(whole)


def _holds_endings(mapping: Mapping[str, Any], fields: Mapping[str, str]) -> bool:
    name = fields.get("prediction", "")
    return simplify(name) == "predictions" or are_whole_endings(mapping[name] if name else [])


def _labelled(labels: list[str], rows: list[dict[str, Any]], columns: Columns) -> list[Any]:
    """Labels serve as ids, unless the rows have their own or are just counted from 0."""
    are_counted = "0" in labels and all(map(str.isdigit, labels))
    if are_counted or any("story_id" in map(columns.field_of, row) for row in rows[:1]):
        return rows
    return [{"story_id": label, **row} for label, row in zip(labels, rows, strict=True)]
