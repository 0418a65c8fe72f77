"""A path to bytes, and bytes to text."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from charset_normalizer import from_bytes

from entscore.errors import InputError
from entscore.io.formats import limits

STANDARD_INPUT = "-"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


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
    """A text file's content, and its lines."""

    def __init__(self, data: bytes, name: str) -> None:
        if max(map(data.count, (b"\n", b"\r", b"{"))) > limits.MAX_ROWS:
            raise limits.too_many_rows(name)
        match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=0.5).best()
        if match is None:
            raise InputError(
                f"{name}: this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
            )
        self.name, self.content = name, str(match)
        # A carriage return ends lines only in a file that has no other line end.
        if "\n" not in self.content:
            self.content = self.content.replace("\r", "\n")

    def lines(self) -> Iterator[str]:
        """Each line with a plain line feed at its end, and stray carriage returns as spaces."""
        for line in re.finditer(r".+\n?|\n", self.content):
            yield line[0].rstrip("\r\n").replace("\r", " ") + "\n"

    def place(self, line: int) -> str:
        return f"{self.name}, line {line:,}"
