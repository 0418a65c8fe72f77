"""A path to bytes, and bytes to text."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from entscore.errors import InputError
from entscore.io.formats import limits

STANDARD_INPUT = "-"
_CHUNK = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Accented Latin letters, curly quotes and emoji in UTF-8. Windows-1252 prose never has these bytes.
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]|\xf0\x9f[\x80-\xbf]{2}")


def read_bytes(path: str, name: str) -> bytes:
    """The content of a file or of standard input, unpacked if it is gzip."""
    try:
        if path == STANDARD_INPUT:
            data = _bounded(sys.stdin.buffer, name)
        else:
            with open(os.path.expanduser(path), "rb") as file:
                data = _bounded(file, name)
    except FileNotFoundError as error:
        raise InputError(f"{name}: no such file. Check the path.") from error
    except OSError as error:
        raise InputError(f"{name}: cannot read it: {error.strerror}. Name a file.") from error
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        return _bounded(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: damaged gzip ({error}). Copy or pack it again.") from error


def _bounded(file: Any, name: str) -> bytes:
    content = file.read(limits.MAX_FILE_BYTES + 1)
    if len(content) > limits.MAX_FILE_BYTES:
        raise limits.too_large(name, limits.MAX_FILE_BYTES)
    return content


class Text:
    """A text file, decoded a piece at a time so that a huge one costs no more than its bytes."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._data = data
        if max(map(data.count, (b"\n", b"\r", b"{"))) > limits.MAX_ROWS:
            raise limits.too_many_rows(name)
        self._encoding = self._find_encoding()
        # A carriage return ends lines only in a file that has no other line end.
        self.returns_end_lines = b"\n" not in data

    def open(self, offset: int = 0) -> io.TextIOWrapper:
        newline, file = None if self.returns_end_lines else "\n", io.BytesIO(self._data)
        file.seek(offset)
        return io.TextIOWrapper(file, self._encoding, newline=newline)

    @property
    def ascii_compatible_bytes(self) -> bytes:
        """The content, for a fast search. Empty where an ASCII character takes several bytes."""
        return b"" if self._encoding.startswith(("utf-16", "utf-32")) else self._data

    def line_at(self, offset: int) -> int:
        return self._data.count(b"\n", 0, offset) + 1

    def check_line_lengths(self) -> None:
        """Refuse an overlong line without first reading all the lines before it."""
        data, start, reach = self.ascii_compatible_bytes, 0, limits.MAX_ROW_BYTES + 5
        while start + reach < len(data):
            end = max(data.rfind(mark, start, start + reach) for mark in (b"\n", b"\r"))
            if end < 0:
                raise limits.row_too_long(self.place(self.line_at(start)))
            start = end + 1

    def head(self) -> str:
        return self.open().read(1 << 16)

    def lines(self) -> Iterator[str]:
        """Each line with a plain line feed at its end, and stray carriage returns as spaces."""
        file, number = self.open(), 0
        while line := file.readline(limits.MAX_ROW_BYTES + 3):
            number += 1
            line = line.rstrip("\r\n") if len(line) <= limits.MAX_ROW_BYTES + 2 else line
            if len(line) > limits.MAX_ROW_BYTES:
                raise limits.row_too_long(self.place(number))
            yield line.replace("\r", " ") + "\n"

    def place(self, line: int) -> str:
        return f"{self.name}, line {line:,}"

    def _find_encoding(self) -> str:
        data = self._data
        wide = next((name for mark, name in _MARKS if data.startswith(mark)), None)
        even, odd = data[0:400:2].count(0), data[1:400:2].count(0)
        if not wide and max(even, odd) > len(data[:400]) / 4 > min(even, odd):
            wide = "utf-16-le" if odd > even else "utf-16-be"
        if not wide and b"\0" in data:
            raise self._unreadable(data.index(0), "this is not text")
        fault = self._first_fault(wide or "utf-8") if wide or not data.isascii() else None
        if fault is None:
            return wide or "utf-8-sig"
        if wide:
            raise self._unreadable(fault, f"broken {wide.upper()}")
        if data.startswith(codecs.BOM_UTF8) or _UTF8_SEQUENCE.search(data):
            raise self._unreadable(fault, "UTF-8 is mixed with another encoding here")
        if self._first_fault("cp1252") is not None:
            raise self._unreadable(fault, "neither UTF-8, UTF-16 nor Windows-1252")
        return "cp1252"

    def _first_fault(self, encoding: str) -> int | None:
        decoder = codecs.getincrementaldecoder(encoding)()
        for start in range(0, len(self._data), _CHUNK):
            end = start + _CHUNK
            try:
                decoder.decode(self._data[start:end], final=end >= len(self._data))
            except UnicodeDecodeError as error:
                return start + error.start
        return None

    def _unreadable(self, offset: int, cause: str) -> InputError:
        place = self.place(self.line_at(offset))
        return InputError(f"{place}: {cause}. Save the file as UTF-8 text.")
