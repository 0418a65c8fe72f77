"""Reading a study's sheets as raters return them: renamed, sorted, unfinished, or saved as CSV."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns, list_names, simplify
from entscore.io.fields import as_number
from entscore.io.formats.reader import read_rows
from entscore.io.formats.rows import Row
from entscore.io.judgments.ratings import as_vote, is_unrated
from entscore.io.judgments.study_key import ITEM_HEADING, StudyKey
from entscore.support.notes import Notes
from entscore.support.text import count_of, fingerprint, quoted

_READABLE = (".xlsx", ".csv", ".tsv", ".txt")
_UNREADABLE = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")


@dataclass
class Returned:
    """What one rater sent back. `answers` are by aspect and item; a vote is 1 for A, -1 for B."""

    answers: dict[tuple[str, str], float] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)


def read_sheets(folder: Path, key: StudyKey, notes: Notes) -> dict[str, Returned]:
    """Each rater's answers. Items' codes tell whose they are, so a file may have any name."""
    reader = _SheetReader(key, notes)
    for path in _spreadsheets(folder):
        reader.read(path)
    if not any(returned.answers for returned in reader.returned.values()):
        raise InputError(f"{folder}: no sheet here has an answer yet. Put the returned ones here.")
    for rater, returned in reader.returned.items():
        asked = len(key.sheets[rater]) * len(key.aspects)
        if missing := asked - len(returned.answers):
            notes.add(f"{rater}: {missing:,} of {asked:,} answers are missing, and are left out.")
    return reader.returned


def _spreadsheets(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        # Office programs and macOS leave lock files and metadata beside a sheet.
        if any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts):
            continue
        if path.suffix.lower() in _UNREADABLE:
            raise InputError(f"{path}: save it as xlsx or CSV, and move this file away.")
        if path.suffix.lower() in _READABLE and path.is_file():
            yield path


class _SheetReader:
    def __init__(self, key: StudyKey, notes: Notes) -> None:
        self._key, self._notes = key, notes
        self.returned = {rater: Returned() for rater in key.sheets}
        self._raters = {code: rater for rater, items in key.sheets.items() for code in items}
        self._shown = {
            code: {simplify(heading): text for heading, text in key.shown(item).items()}
            for items in key.sheets.values()
            for code, item in items.items()
        }
        texts = {text for shown in self._shown.values() for text in shown.values()}
        self._all_shown = {*map(fingerprint, texts), *map(_ascii, texts)} - {""}
        self._places: dict[tuple[str, str], str] = {}

    def read(self, path: Path) -> None:
        try:
            rows = read_rows(path, Columns({"story_id": ITEM_HEADING}))
            columns = self._columns(path, rows[0])
        except InputError as error:
            if self._is_a_sheet(path):
                raise
            self._notes.add(f"Skipped a file that is no rater's sheet. {error}")
            return
        edited = []
        for row in rows:
            cells = {aspect: row.values[columns[aspect]] for aspect in self._key.aspects}
            given = {aspect: cell for aspect, cell in cells.items() if not is_unrated(cell)}
            if not given:
                continue
            code = str(row.values[columns[ITEM_HEADING]]).strip().lower()
            if code not in self._raters:
                raise InputError(
                    f"{row.place}: the item {quoted(code)} is not in this study's key. Restore the "
                    "code, or remove the row, or the sheet if it is another study's."
                )
            if self._was_edited(row, code):
                edited.append(row.place)
            for aspect, cell in given.items():
                answer = self._answer(cell)
                if answer is None:
                    raise self._off_the_scale(path, row, columns[aspect], code)
                self._keep(aspect, code, answer, row.place)
            if str(path) not in (files := self.returned[self._raters[code]].files):
                files.append(str(path))
        if edited:
            self._notes.add(
                f"{edited[0]}: the text is not the one sent out "
                f"({count_of(len(edited), 'row')} in this file). Its answers count all the same."
            )

    def _is_a_sheet(self, path: Path) -> bool:
        """Whether a file that cannot be read may hold answers, unlike notes or a saved report."""
        if path.suffix.lower() == ".xlsx" or simplify(path.stem).startswith("rater"):
            return True
        content = path.read_bytes().replace(b"\0", b"")
        return any(code.encode() in content for code in self._raters)

    def _columns(self, path: Path, row: Row) -> dict[str, str]:
        """The columns of the item's code and of each aspect."""
        names = {simplify(name): name for name in row.values}
        headings = {ITEM_HEADING: ITEM_HEADING} | {
            a: self._key.heading(a) for a in self._key.aspects
        }
        columns = {}
        for wanted, heading in headings.items():
            if (name := names.get(simplify(heading), names.get(simplify(wanted)))) is None:
                raise InputError(
                    f"{path}: no column {quoted(heading)} among {list_names(row.values)}. "
                    "A sheet is the Items tab, with its header. Move any other file away."
                )
            columns[wanted] = name
        return columns

    def _was_edited(self, row: Row, code: str) -> bool:
        """A row with another item's story or ending is refused: its columns were sorted apart."""
        is_edited = False
        for name, cell in row.values.items():
            text, sent = str(cell), self._shown[code].get(simplify(name))
            if sent is None or text == sent or fingerprint(text) in ("", fingerprint(sent)):
                continue
            is_anothers = fingerprint(text) in self._all_shown
            if not is_anothers and _ascii(text) == _ascii(sent):
                continue
            if is_anothers or _ascii(text) in self._all_shown:
                raise InputError(
                    f"{row.place}: the item {code} stands beside another item's ending or story, "
                    "as when only some columns are sorted. Put the rows back together, or drop "
                    "this sheet."
                )
            is_edited = True
        return is_edited

    def _answer(self, cell: Any) -> float | None:
        if self._key.scale is None:
            return as_vote(cell)
        number, (low, high) = as_number(cell), self._key.scale
        return (
            number if number is not None and number.is_integer() and low <= number <= high else None
        )

    def _off_the_scale(self, path: Path, row: Row, column: str, code: str) -> InputError:
        cell = f"cell {address}, " if (address := _address(path, column, code)) else ""
        return InputError(
            f"{row.place}, column {quoted(column)} ({cell}item {code}): "
            f"{quoted(row.values[column])} is not {self._key.allowed_answers}. "
            "Correct it or leave it empty."
        )

    def _keep(self, aspect: str, code: str, answer: float, place: str) -> None:
        """A sheet and its copy as CSV give each answer twice, and it counts once."""
        rater, first = self._raters[code], self._places.setdefault((aspect, code), place)
        if self.returned[rater].answers.setdefault((aspect, code), answer) != answer:
            raise InputError(
                f"{place}: {rater}'s answer on {aspect} for the item {code} differs from that at "
                f"{first}. Keep one version of each sheet, and give each rater their own."
            )


def _ascii(text: str) -> str:
    """What is left of a text whatever encoding it was saved in."""
    return re.sub("[^a-z0-9]", "", text.lower())


def _address(path: Path, column: str, code: str) -> str:
    """A workbook's own name for a cell, such as G7."""
    if path.suffix.lower() != ".xlsx" or not zipfile.is_zipfile(path):
        return ""
    import openpyxl

    for sheet in openpyxl.load_workbook(path, data_only=True):
        cells = {str(cell.value).strip().lower(): cell for row in sheet.rows for cell in row}
        if code in cells and column.lower() in cells:
            return f"{cells[column.lower()].column_letter}{cells[code].row}"
    return ""
