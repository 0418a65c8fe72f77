"""Rows of cells under a header: CSV and TSV, and the part that spreadsheets share with them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice, zip_longest
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import DELIMITERS, Columns
from entscore.io.formats import limits
from entscore.io.formats.raw import Text
from entscore.io.formats.rows import Row
from entscore.support.text import quoted

HEADER_SEARCH = 30

Cells = tuple[Sequence[Any], str]


def find_delimiter(head: str, columns: Columns) -> tuple[str, int]:
    """The delimiter that shows the most known column names on one line, and their number."""
    lines = re.split(r"[\r\n]+", head)[:HEADER_SEARCH]

    def known(delimiter: str) -> int:
        return max(columns.count_known(line.split(delimiter)) for line in lines)

    best = max(DELIMITERS, key=known)
    return best, known(best)


def delimited_rows(text: Text, delimiter: str, columns: Columns) -> Iterator[Row]:
    # Old Mac exports end rows with a carriage return, and have line feeds only inside cells.
    if re.match(r"[^\r\n]*\r(?!\r*\n)", text.content.lstrip()):
        text.content = re.sub(r"\r\n?", "\n", text.content)
    return under_header(_cells(text, delimiter), columns)


def _cells(text: Text, delimiter: str) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_ROW_BYTES))
    start, size = 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        for line in text.lines():
            size += len(line)
            if size > limits.MAX_ROW_BYTES + 1:
                raise limits.row_too_long(text.place(start))
            if delimiter == "\t":
                line = "\t".join(map(_quote_dialogue, line.split("\t")))
            yield line[:-1].rstrip(" ") + "\n"

    reader = csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            if len(cells) > limits.MAX_COLUMNS:
                raise limits.too_wide(text.place(start))
            if delimiter == "\t" and reader.line_num > start and _swallowed_rows(cells):
                raise csv.Error(f"a quote opens here and closes on line {reader.line_num:,}")
            yield cells, text.place(start)
            start, size = reader.line_num + 1, 0
    except csv.Error as error:
        raise InputError(
            f"{text.place(start)}: broken quoting ({error}). "
            "Put quotes around the whole cell, and double those inside it."
        ) from error


def _swallowed_rows(cells: Sequence[str]) -> bool:
    """Whether a cell holds the tabs of a whole row for each of its line breaks."""
    return any(
        0 < cell.count("\t") == len(re.findall("\n+", cell)) * (len(cells) - 1) for cell in cells
    )


def _quote_dialogue(cell: str) -> str:
    """TSV is often written with no quoting, so a cell may just begin with someone speaking."""
    if not re.match(r'"[^"]+"[^"\n]', cell):
        return cell
    body = cell.removesuffix("\n")
    return '"' + body.replace('"', '""') + '"' + cell[len(body) :]


def under_header(cells: Iterable[Cells], columns: Columns) -> Iterator[Row]:
    """Find the header below any title, and name the cells of each row by it."""
    cells = dropwhile(lambda row: all(map(_is_empty, row[0])), cells)
    top = list(islice(cells, HEADER_SEARCH))
    if not top:
        return
    at = max(range(len(top)), key=lambda index: columns.count_known(top[index][0]))
    header = ["" if _is_empty(cell) else str(cell).strip() for cell in top[at][0]]
    names = [label for label in header if label]
    if len(set(names)) < len(names):
        twice = next(label for label in names if names.count(label) > 1)
        raise InputError(f"{top[at][1]}: two columns are named {quoted(twice)}. Rename one.")
    for row, place in chain(top[at + 1 :], cells):
        # With a single column, an empty cell is an empty prediction and holds a story's place.
        is_blank = all(map(_is_empty, row))
        if is_blank and not len(row) == len(header) == 1:
            continue
        limits.check_value(row, place)
        # Some programs leave out empty last cells. A row that was broken in two lacks more.
        lacking = {columns.field_of(label) for label in header[len(row) :]}
        if not all(map(_is_empty, row[len(header) :])) or lacking - {"", "references", "ratings"}:
            raise InputError(
                f"{place}: {len(row)} cells under a header of {len(header)}. "
                "Put quotes around text that holds the delimiter or a line break."
            )
        named = zip_longest(header, row)
        values = {label: "" if cell is None else cell for label, cell in named if label}
        # Files joined with `cat` repeat their header.
        if list(values.values()) != names:
            yield Row(values, place, from_cells=True, is_blank_line=is_blank and row[0] is None)


def _is_empty(cell: Any) -> bool:
    return cell is None or not str(cell).strip()
