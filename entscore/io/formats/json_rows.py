"""JSON Lines, or one JSON array, read a row at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from entscore.errors import InputError
from entscore.io.formats import limits
from entscore.io.formats.json_scan import suspect_row
from entscore.io.formats.raw import Text
from entscore.io.formats.rows import Row, row_of
from entscore.support.text import quoted

# Files joined with `cat` have a byte order mark at each seam.
_CONTENT = re.compile(r"[^\s\ufeff]")
_LISTS_OF_SENTENCES = re.compile(r'[\s\ufeff]*\[ *"[^\r\n]*\] *[\r\n]\s*\[')


def json_rows(text: Text) -> Iterator[Row]:
    stream = _Stream(text)
    is_array = stream.peek() == "[" and not _LISTS_OF_SENTENCES.match(text.head())
    if offset := suspect_row(text.ascii_compatible_bytes, is_array):
        _Stream(text, offset).row()
    if not is_array:
        while stream.peek():
            yield stream.row()
        return
    stream.skip()
    while stream.peek() != "]":
        yield stream.row()
        if stream.peek() == ",":
            stream.skip()
        elif stream.peek() != "]":
            raise stream.broken("expected ',' or ']' after a row")
    stream.skip()
    if stream.peek():
        raise stream.broken("more follows the array; in JSON Lines each row is an object")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {quoted(key)} occurs twice")
        mapping[key] = value
    return mapping


class _Stream:
    """A window on the text that always holds the longest row allowed."""

    def __init__(self, text: Text, offset: int = 0) -> None:
        self._text, self._file = text, text.open(offset)
        self._decoder = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)
        self._window, self._at, self._line, self._ended = "", 0, text.line_at(offset), False

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            self._refill()
            found = _CONTENT.search(self._window, self._at)
            self._move_to(found.start() if found else len(self._window))
            if found or self._ended:
                return found[0] if found else ""

    def skip(self) -> None:
        self._at += 1

    def row(self) -> Row:
        self._refill()
        place = self._text.place(self._line)
        try:
            value, end = self._decoder.raw_decode(self._window, self._at)
        except RecursionError:
            raise limits.too_deep(place) from None
        except json.JSONDecodeError as error:
            reached = len(self._window) if "Unterminated" in error.msg else error.pos
            if reached - self._at > limits.MAX_ROW_BYTES:
                raise limits.row_too_long(place) from None
            line = self._line + self._window.count("\n", self._at, error.pos)
            where = f"line {line:,}" if line != self._line else f"column {error.colno}"
            raise self.broken(f"{error.msg.removesuffix(' at')} at {where}") from None
        except ValueError as error:
            raise self.broken(str(error)) from None
        if end - self._at > limits.MAX_ROW_BYTES:
            raise limits.row_too_long(place)
        self._move_to(end)
        return row_of(value, place)

    def broken(self, cause: str) -> InputError:
        return InputError(
            f"{self._text.place(self._line)}: broken JSON ({cause}). "
            "Mend the row, or write the file again."
        )

    def _move_to(self, position: int) -> None:
        self._line += self._window.count("\n", self._at, position)
        self._at = position

    def _refill(self) -> None:
        if not self._ended and len(self._window) - self._at < limits.MAX_ROW_BYTES + 100:
            more = self._file.read(2 * limits.MAX_ROW_BYTES)
            self._window, self._at, self._ended = self._window[self._at :] + more, 0, not more
