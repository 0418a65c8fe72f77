"""A row as a file gave it, before any of its values is understood."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from entscore.io.formats import limits


class Row(NamedTuple):
    values: dict[str, Any]
    place: str
    # A cell of a table is always text, so a list or a number in it has to be parsed.
    from_cells: bool = False
    # An empty prediction, unless it only pads the end of a file.
    is_blank_line: bool = False
    # A DataFrame's cells are typed, so a string there that looks like a null or a number is text.
    is_typed: bool = False


def row_of(value: Any, place: str) -> Row:
    """A value that is no mapping is a bare prediction."""
    limits.check_value(value, place)
    return Row(value if isinstance(value, dict) else {"prediction": value}, place)


def is_entry(value: Any) -> bool:
    """A leaderboard entry is one JSON object, which stands for all of a system's rows."""
    return isinstance(value, dict) and {"format", "name", "predictions_hash"} <= value.keys()


def collect(rows: Iterable[Row], name: str) -> list[Row]:
    collected = []
    for row in rows:
        collected.append(row)
        if len(collected) > limits.MAX_ROWS:
            raise limits.too_many_rows(name)
    return collected
