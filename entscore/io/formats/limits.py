"""Bounds far above real use, so that a wrong file is refused before it fills the memory."""

from typing import Any

from entscore.errors import InputError

MAX_FILE_BYTES = 128_000_000
# The readers of xlsx and Parquet hold several copies of what they unpack.
MAX_BINARY_BYTES = 64_000_000
MAX_ROW_BYTES = 1_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_NESTING = 20


def too_large(name: str, limit: int) -> InputError:
    return InputError(f"{name}: over the limit of {limit // 10**6} MB, unpacked. Split the file.")


def too_many_rows(name: str) -> InputError:
    return InputError(
        f"{name}: over the limit of {MAX_ROWS:,} rows, lines or objects. Split the file."
    )


def too_wide(place: str) -> InputError:
    return InputError(f"{place}: over the limit of {MAX_COLUMNS:,} columns. Drop the unused ones.")


def row_too_long(place: str) -> InputError:
    return InputError(
        f"{place}: the row is over the limit of {MAX_ROW_BYTES // 10**6} MB. "
        "Look for a missing line end or closing quote."
    )


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: nested deeper than the limit of {MAX_NESTING}. Flatten the row.")


def check_value(value: Any, place: str) -> None:
    """Hold a parsed row to the limits on nesting and size."""
    level, size = [value], 0
    for _ in range(MAX_NESTING + 1):
        inner: list[Any] = []
        is_nested = False
        for item in level:
            size += len(item.encode(errors="replace")) if isinstance(item, str) else 1
            if isinstance(item, (dict, list, tuple)):
                inner += item.values() if isinstance(item, dict) else item
                is_nested = True
        if size > MAX_ROW_BYTES:
            raise row_too_long(place)
        if not is_nested:
            return
        level = inner
    raise too_deep(place)
