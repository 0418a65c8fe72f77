"""JSON Lines, a JSON array or one JSON object."""

import json
import re
from collections.abc import Iterator
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns
from entscore.io.formats import limits
from entscore.io.formats.objects import rows_within
from entscore.io.formats.raw import Text
from entscore.io.formats.rows import Row, is_entry, row_of
from entscore.support.text import quoted

# Files joined with `cat` have a byte order mark at each seam.
_CONTENT = re.compile(r"[^\s\ufeff]")


def json_rows(text: Text, columns: Columns) -> Iterator[Row]:
    values = list(_values(text))
    if len(values) == 1 and is_entry(values[0][0]):
        yield Row(values[0][0], text.name)
        return
    for value, place in values:
        rows = None
        # In JSON Lines, a list of strings is the sentences of one ending.
        if isinstance(value, list) and (len(values) == 1 or dict in map(type, value)):
            rows = value
        elif isinstance(value, dict) and len(values) == 1:
            rows = rows_within(value, columns, text.name)
        if rows is None:
            yield row_of(value, place)
        else:
            start = text.name if len(values) == 1 else place
            yield from (row_of(item, f"{start}, row {n:,}") for n, item in enumerate(rows, 1))


def _values(text: Text) -> Iterator[tuple[Any, str]]:
    """Each JSON value in the text, with the line that it begins on."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)
    line, start, end = 1, 0, 0
    while found := _CONTENT.search(text.content, end):
        line, start = line + text.content.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text.content, start)
        except RecursionError:
            raise limits.too_deep(text.place(line)) from None
        except ValueError as error:
            raise InputError(
                f"{text.place(line)}: broken JSON ({error}). Mend the row, or write the file again."
            ) from None
        yield value, text.place(line)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {quoted(key)} occurs twice")
        mapping[key] = value
    return mapping
