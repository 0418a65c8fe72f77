"""A study's files: a blind spreadsheet for each rater, and the key."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from entscore.errors import InputError
from entscore.io.judgments import study_key
from entscore.io.judgments.study_key import KEY_FILE, SheetItem, StudyKey
from entscore.report.table import printable
from entscore.support.atomic import make_folder, write_bytes
from entscore.support.text import count_of

_WRAPPED = Alignment(wrap_text=True, vertical="top")
_BOLD = Font(bold=True)
_ANSWER_FILL = PatternFill("solid", fgColor="FFF9DB")
# Excel takes a longer prompt for a damaged file.
_LONGEST_PROMPT = 255


def check_unused(folder: Path) -> None:
    """Answers are worthless without the key that they were given under, so neither is replaced."""
    for path in sorted([*folder.glob(KEY_FILE), *folder.glob("rater-*")]):
        raise InputError(f"{path}: this folder already holds a study. Choose another.")


def write_study(key: StudyKey, folder: Path) -> list[Path]:
    """The sheets' paths. If one file cannot be written, none is left."""
    sheets = {folder / f"{rater}.xlsx": _workbook(key, key.sheets[rater]) for rater in key.sheets}
    files = {folder / KEY_FILE: key.as_text().encode(), **sheets}
    make_folder(folder)
    check_unused(folder)
    try:
        for path, content in files.items():
            write_bytes(path, content)
    except BaseException:
        for path in filter(Path.exists, files):
            path.unlink()
        raise
    return list(sheets)


def _workbook(key: StudyKey, items: dict[str, SheetItem]) -> bytes:
    book = Workbook()
    _fill_items(book.active, key, items)
    instructions = book.create_sheet("Instructions")
    instructions.column_dimensions["A"].width = 110
    for number, line in enumerate(_instructions(key, len(items)), 1):
        _write_texts(instructions, number, [line])
    instructions["A1"].font = _BOLD
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _fill_items(sheet: Any, key: StudyKey, items: dict[str, SheetItem]) -> None:
    sheet.title = "Items"
    texts = list(key.shown(next(iter(items.values()))))
    answers = [key.heading(aspect) for aspect in key.aspects]
    _write_texts(sheet, 1, [study_key.ITEM_HEADING, *texts, *answers, study_key.COMMENT_HEADING])
    for number, (code, item) in enumerate(items.items(), 2):
        _write_texts(sheet, number, [code, *key.shown(item).values()])
    widths = [10, *(36 if "nding" in text else 22 for text in texts), *(15 for _ in answers), 24]
    for cell, width in zip(sheet[1], widths, strict=True):
        cell.font, sheet.column_dimensions[cell.column_letter].width = _BOLD, width
    for column, question in enumerate(key.aspects.values(), len(texts) + 2):
        cells = "{0}2:{0}{1}".format(get_column_letter(column), len(items) + 1)
        sheet.add_data_validation(_validation(key, question, cells))
        for [cell] in sheet[cells]:
            cell.fill, cell.alignment = _ANSWER_FILL, _WRAPPED
    sheet.freeze_panes = "B2"
    # The filter's buttons sort whole rows, so that answers stay with their items.
    sheet.auto_filter.ref = sheet.dimensions


def _validation(key: StudyKey, question: str, cells: str) -> DataValidation:
    if key.scale:
        rule = DataValidation("whole", *key.scale, operator="between")
    else:
        rule = DataValidation("list", '"A,B,both"')
    rule.sqref, rule.allow_blank = cells, True
    rule.showErrorMessage, rule.error = True, f"Enter {key.allowed_answers}."
    rule.showInputMessage, rule.promptTitle = True, "See also the Instructions tab"
    rule.prompt = _storable(question)[:_LONGEST_PROMPT]
    return rule


def _instructions(key: StudyKey, count: int) -> list[str]:
    if key.scale:
        task = "one new ending. Rate it on each question below. Higher is better."
    else:
        task = (
            "two new endings, A and B. For each question below, choose the better one. "
            "Choose both if they are equally good or equally bad."
        )
    return [
        "Instructions for raters",
        "Each story begins with a premise, and goes on with a second sentence and an ending. The "
        "second sentence was then changed, and the ending was rewritten to suit the change.",
        "Read the original story first. Then read the new one: the premise, the changed sentence "
        "and the new ending.",
        f"The Items tab has {count_of(count, 'row')}. Each shows a story and {task}",
        "",
        *(f"{key.heading(aspect)}: {question}" for aspect, question in key.aspects.items()),
        "",
        f"Enter {key.allowed_answers} in each yellow cell. Answer each question on its own. If you "
        "cannot answer, leave the cell empty. Remarks go in the Comment column.",
        "The rows are in random order, and a story may come up more than once. Work alone, and do "
        "not try to guess who wrote an ending.",
        "You may sort whole rows. Do not change the Item column, the headings or the stories.",
        "When you are done, send this file back, or save the Items tab as CSV and send that.",
    ]


def _write_texts(sheet: Any, row: int, texts: Sequence[str]) -> None:
    for column, text in enumerate(texts, 1):
        cell = sheet.cell(row, column, _storable(text))
        # Else "=..." is a formula and "#N/A" an error, now or when a rater edits the cell.
        cell.data_type, cell.quotePrefix, cell.alignment = "s", True, _WRAPPED


def _storable(text: str) -> str:
    """Without characters that XML cannot hold, and with no _x0041_ that would be read as A."""
    text = re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
    return re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text)
