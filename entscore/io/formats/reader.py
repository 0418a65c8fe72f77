"""The one reader: any file, or any table in Python, to rows."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns
from entscore.io.formats.binary_rows import read_binary
from entscore.io.formats.json_rows import json_rows
from entscore.io.formats.objects import rows_within, zip_columns
from entscore.io.formats.raw import STANDARD_INPUT, Text, read_bytes
from entscore.io.formats.rows import Row, collect, row_of
from entscore.io.formats.table_rows import delimited_rows, find_delimiter
from entscore.support.notes import Notes
from entscore.support.text import tidy

# A path, a list of rows or of endings, a mapping of columns, a DataFrame or a datasets.Dataset.
Source = Any

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_LABELLED_LINE = re.compile(r"\S+\t")
_JSON_START = re.compile(r"""[\s\ufeff]*(?:\[\s*)?\{\s*["']|[\s\ufeff]*\[\s*["\[]""")


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def source_name(source: Source, fallback: str) -> str:
    if not is_path(source):
        return fallback
    return "stdin" if source == STANDARD_INPUT else os.fspath(source)


def read_rows(source: Source, columns: Columns, name: str = "rows") -> list[Row]:
    name = source_name(source, name)
    if is_path(source):
        rows = _file_rows(os.fspath(source), name, columns)
    else:
        rows = collect(_python_rows(source, name, columns), name)
    if not rows:
        raise InputError(f"{name}: there are no rows in it. Check that it was written in full.")
    return rows


def by_label(source: Source, notes: Notes) -> Source:
    """pandas Series with the same labels, put in one order. A lone one's names are story ids."""
    if _is_series(source) and source.index.inferred_type == "string":
        return {"story_id": list(source.index), "prediction": list(source)}
    columns = source if isinstance(source, Mapping) else {}
    labels = {name: list(column.index) for name, column in columns.items() if _is_series(column)}
    first = next(iter(labels.values()), [])
    moved = [name for name, own in labels.items() if own != first and set(own) == set(first)]
    if not moved:
        return source
    found = f"{next(iter(labels))} and {moved[0]} are Series with the same labels in other orders"
    if len(labels) < len(columns) or len(set(first)) < len(first):
        raise InputError(
            f"{found}, beside plain lists or with repeated labels. Put them all in one order."
        )
    notes.add(f"{found}, and were matched by label.")
    return {**columns, **{name: columns[name].loc[first] for name in moved}}


def _is_series(values: Any) -> bool:
    return hasattr(values, "iloc") and values.ndim == 1


def _python_rows(source: Source, name: str, columns: Columns) -> Iterator[Row]:
    items = None
    if isinstance(source, Mapping) and all(isinstance(v, str | dict) for v in source.values()):
        items = rows_within(_plain(source), columns, name)
    is_frame = _is_frame(source)
    for index, item in enumerate(items or as_list(source, name)):
        row = row_of(item, f"{name}[{index}]")
        if not is_frame:
            yield row
            continue
        # A DataFrame reads as its file does, where pandas' NaN is an empty cell.
        cells = {k: "" if isinstance(v, float) and math.isnan(v) else v for k, v in item.items()}
        if len(cells) == 1 or any(cell != "" for cell in cells.values()):
            yield row._replace(values=cells, from_cells=True, is_typed=True)


def _is_frame(values: Any) -> bool:
    return hasattr(values, "columns") and hasattr(values, "to_dict")


def as_list(values: Any, name: str) -> list[Any]:
    """The items of any ordered container, as plain Python values."""
    if _is_frame(values):
        if any(name and name not in values.columns for name in values.index.names):
            values = values.reset_index(allow_duplicates=True)
        if len(set(values.columns)) < len(values.columns):
            raise InputError(f"{name}: two columns have the same name. Rename one.")
        values = {str(column): values[column] for column in values.columns}
    if isinstance(values, Mapping):
        lists = {key: as_list(column, f"{name}[{key!r}]") for key, column in values.items()}
        return zip_columns(lists)
    if isinstance(values, str | bytes | set | frozenset) or not isinstance(values, Iterable):
        raise InputError(
            f"{name} must be a list with one item a story, not {type(values).__name__}."
        )
    return [_plain(value) for value in values]


def _plain(value: Any, depth: int = 0) -> Any:
    if hasattr(value, "tolist") or hasattr(value, "as_py"):
        value = value.tolist() if hasattr(value, "tolist") else value.as_py()
    # Anything deeper than a row's references is left for the limits to judge.
    if depth < 4 and isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if depth < 4 and isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    return None if type(value).__name__ == "NAType" else value


def _file_rows(path: str, name: str, columns: Columns) -> list[Row]:
    data = read_bytes(path, name)
    if (rows := read_binary(data, name, columns)) is not None:
        return rows
    text, suffix = Text(data, name), Path(path.lower().removesuffix(".gz")).suffix
    head = text.content[: 1 << 16]
    if suffix in _JSON_SUFFIXES or _JSON_START.match(head):
        return collect(json_rows(text, columns), name)
    delimiter, known = find_delimiter(head, columns)
    first_line = re.split(r"[\r\n]", head.lstrip(), maxsplit=1)[0]
    if suffix in _TABLE_SUFFIXES or known > 1 or columns.count_known(first_line.split("\t")):
        if known <= 1 and suffix != ".csv" and ("\t" in first_line or suffix):
            delimiter = "\t"
        return collect(delimited_rows(text, delimiter, columns), name)
    rows = collect(_plain_rows(text), name)
    lines = [row.values["prediction"] for row in rows if not row.is_blank_line]
    if len(lines) > 1 and all(map(_LABELLED_LINE.match, lines)):
        raise InputError(
            f"{rows[0].place}: every line begins with a label and a tab. "
            "Add a header line such as story_id<TAB>prediction, or keep only the endings."
        )
    return rows


def _plain_rows(text: Text) -> Iterator[Row]:
    for number, line in enumerate(text.lines(), 1):
        yield row_of(line[:-1], text.place(number))._replace(is_blank_line=not tidy(line))
