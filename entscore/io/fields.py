"""A row's values, checked and turned into text, lists and numbers."""

import ast
import json
import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns, list_names, simplify
from entscore.io.formats import limits
from entscore.io.formats.rows import Row
from entscore.io.nested import advise_paths, chat_reply
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.spelling import column_option
from entscore.support.text import is_blank, quoted, split_sentences, tidy, visible

_CONTAINER = re.compile(
    r"""[\[(][\s\[]*(?:array\(\[)?(?:\{?["'].*)?[\])]|\{\s*["'].*\}|\[-?\d[-+\d\s.,e]*\]""",
    re.DOTALL,
)
_LITERAL = re.compile(r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')(\s+(?=["']))?""")
_SENTENCES = re.compile(r"""\[(?:["'].*["'])?\]""", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")
# How pandas, R, SQL and Python write a missing value into a cell.
_NULL_CELLS = ("nan", "NaN", "<NA>", "NA", "NULL", "null", "None")
_LIST_FIELDS = ("references", "candidates", "logprobs")
_STORY_TEXTS = ("premise", "initial", "counterfactual", "context", "original_ending", "references")
_SURROGATE = re.compile("[\ud800-\udfff]")


class MissingPathError(InputError):
    """A row has nothing at a dotted path."""


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_number(value: Any) -> float | None:
    """A finite number, also as a spreadsheet spells it; otherwise None."""
    if isinstance(value, str) and _NUMBER.fullmatch(text := value.strip().replace("\u2212", "-")):
        value = float(text.replace(",", "."))
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1e300:
        return None
    return None if math.isnan(value) else float(value)


def parse_literal(text: str) -> Any:
    """A list or an object as JSON, Python or NumPy print it; otherwise None."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    # NumPy prints no commas between items, and Python would join such strings into one.
    python = _LITERAL.sub(lambda match: match[1] + "," if match[2] else match[1], text)
    faults = ValueError, SyntaxError, TypeError, OverflowError, RecursionError, MemoryError
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(python)
    return None


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def record_columns(source: str, rows: Sequence["Fields"], notes: Notes) -> None:
    """Say which column each field was read from."""
    found: dict[str, dict[str, None]] = {}
    for layout in {id(row.layout): row.layout for row in rows}.values():
        for field, names in layout.items():
            found.setdefault(field, {}).update(dict.fromkeys(names))
    notes.record_columns(
        source, {f: [*n] if len(n) > 1 else next(iter(n)) for f, n in found.items()}
    )


class Fields:
    def __init__(self, row: Row, columns: Columns, notes: Notes) -> None:
        self.row, self.place = row, row.place
        self._columns, self._notes = columns, notes
        if paths := columns.paths_into(row.values):
            self.row = row._replace(values=row.values | {path: self.follow(path) for path in paths})
        self.layout = columns.layout(self.row.values, row.place)

    def was_chosen(self, field: str) -> bool:
        return self._columns.was_chosen(field)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def require(self, field: str) -> None:
        if field not in self.layout:
            values = self.row.values
            unread = {k: v for k, v in values.items() if not self._columns.field_of(k)}
            raise self.error(
                f"no {field} column among {list_names(values)}. {advise_paths(field, unread)}."
            )

    def lacks_premise(self) -> bool:
        has_premise = self.layout.keys() & {"premise", "context"} or self.was_chosen("premise")
        return "counterfactual" in self.layout and not has_premise

    def value(self, field: str) -> Any:
        """A field's value, with a list that was written into a cell parsed. None if absent."""
        return self.column(self.layout[field][0]) if field in self.layout else None

    def label(self, field: str) -> str:
        """An id or a name, which may be a number."""
        value = _whole(self.row.values[self.layout[field][0]]) if field in self.layout else None
        if is_missing(value):
            return ""
        return self.ending(str(value) if isinstance(value, int | float) else value, field)

    def labels(self, field: str) -> tuple[str, ...]:
        """The value in each of a field's columns, whatever its type, as text."""
        return tuple(str(_whole(self.row.values[n])).strip() for n in self.layout.get(field, []))

    def numbers(self, names: Sequence[str]) -> tuple[float, ...]:
        """The scores in some columns, each named as it is or by a dotted path."""
        numbers = []
        for name in names:
            value = self.named(name)
            if (number := as_number(int(value) if isinstance(value, bool) else value)) is None:
                raise self.error(f"the score {quoted(name)} is {quoted(value)}. Give a number.")
            numbers.append(number)
        return tuple(numbers)

    def named(self, name: str) -> Any:
        """The value in a column that the user named, as it is or by a dotted path."""
        alike = (column for column in self.row.values if simplify(column) == simplify(name))
        column = name if name in self.row.values else next(alike, None)
        return self.follow(name) if column is None else self.row.values[column]

    def flag(self, field: str) -> bool:
        return self.label(field).lower() in ("true", "yes", "1")

    def text(self, field: str) -> str:
        value = self.value(field)
        return "" if is_missing(value) else self.ending(value, field)

    def reply(self, field: str = "prediction") -> str:
        """A prediction with its line breaks, which show where its parts begin."""
        self.require(field)
        value = self.row.values[self.layout[field][0]]
        if not (self.row.is_typed and isinstance(value, str) and not _SENTENCES.fullmatch(value)):
            value = chat_reply(self.value(field))
            if isinstance(value, list) and simplify(self.layout[field][0]) == "predictions":
                raise self.error("'predictions' holds a list. Write a row for each story.")
            if self.row.from_cells and isinstance(value, str) and not value.strip().endswith("."):
                value = value if (number := as_number(value)) is None else number
        return self.as_written(value, field)

    def as_written(self, value: Any, field: str) -> str:
        parts = self._parts(value, field)
        # Items of several sentences each are rival endings, and must not pass for one.
        are_rivals = len(parts) > 1 and all(len(split_sentences(part)) > 1 for part in parts)
        text = ("\n\n" if are_rivals else " ").join(parts)
        return visible(text).replace("\r\n", "\n")

    def ending(self, value: Any, field: str) -> str:
        """A string, or a list of sentences, as one tidy text."""
        return tidy(" ".join(self._parts(value, field)))

    def _parts(self, value: Any, field: str) -> list[str]:
        parts = value if isinstance(value, list) else [value]
        for part in parts:
            if not isinstance(part, str):
                found = "null" if is_missing(part) else f"{type(part).__name__} {quoted(part)}"
                advice = 'Write "" for an empty one'
                if isinstance(part, dict) and field in self.layout:
                    advice = advise_paths(field, value, self.layout[field][0])
                raise self.error(
                    f"the {field} must be text or a list of sentences, not {found}. {advice}."
                )
            if not part.isascii() and _SURROGATE.search(part):
                raise self.error(f"the {field} has half of a Unicode character. Remove it.")
        return parts

    def story(self) -> Story:
        if self.layout.keys().isdisjoint(_STORY_TEXTS):
            return Story(story_id=self.label("story_id"), place=self.place, group=self._group())
        premise, counterfactual = self._premise_and_counterfactual()
        original_ending, given = self.text("original_ending"), self.value("original_ending")
        return Story(
            premise=premise,
            initial=self.text("initial"),
            counterfactual=counterfactual,
            original_ending=original_ending,
            references=self._references(),
            story_id=self.label("story_id"),
            given_sentences=tuple(filter(None, map(tidy, given)))
            if isinstance(given, list)
            else (),
            place=self.place,
            group=self._group(),
        )

    def _group(self) -> str:
        if not self._columns.group:
            return ""
        try:
            value = self.named(self._columns.group)
        except MissingPathError:
            return ""
        return "" if is_missing(value) else tidy(str(_whole(value)))

    def _premise_and_counterfactual(self) -> tuple[str, str]:
        premise, counterfactual = self.text("premise"), self.text("counterfactual")
        context = self.text("context")
        if not context:
            if counterfactual and self.lacks_premise():
                self._notes.add(
                    "Rows have a counterfactual but no premise column, so the premise is empty. "
                    f"If there is one, name it with {column_option('premise')}."
                )
            return premise, counterfactual
        if not counterfactual and context.startswith(premise) and context != premise:
            return premise, context.removeprefix(premise).strip()
        rest = context.removesuffix(counterfactual).strip()
        if rest != context and premise in ("", rest):
            return rest, counterfactual
        raise self.error(
            "the context is not the premise plus the counterfactual. "
            f"Drop it with {column_option('context', '')} or, if it is the premise, name it with "
            f"{column_option('premise', 'context')}."
        )

    def _references(self) -> tuple[str, ...]:
        endings: list[Any] = []
        for name in self.layout.get("references", []):
            value = self.column(name)
            nested = isinstance(value, list) and any(isinstance(item, list) for item in value)
            several = isinstance(value, list) and (
                nested or not self._columns.holds_one_reference(name)
            )
            endings += value if several else [value]
        texts = [self.ending(ending, "reference") for ending in endings if not is_missing(ending)]
        return tuple(text for text in texts if not is_blank(text))

    def column(self, name: str) -> Any:
        value = self.row.values[name]
        if not self.row.from_cells and isinstance(value, str) and "[" not in value:
            return value
        cell = value.strip() if isinstance(value, str) else ""
        if self.row.from_cells and cell in _NULL_CELLS:
            return None
        # A list that was once printed into a cell stays text in whatever is made from that table.
        is_listed = cell[:1] == "[" and any(name in self.layout.get(f, ()) for f in _LIST_FIELDS)
        if (self.row.from_cells or is_listed) and _CONTAINER.fullmatch(cell):
            value = self._parse_cell(cell, name)
            limits.check_value(value, self.place)
        return list(value) if isinstance(value, tuple) else value

    def follow(self, path: str) -> Any:
        """The value at a dotted path, such as outputs.0.text."""
        value: Any = self.row.values
        for step in path.split("."):
            if isinstance(value, str) and _CONTAINER.fullmatch(value.strip()):
                value = self._parse_cell(value.strip(), path)
            try:
                value = value[int(step)] if isinstance(value, list) else value[step]
            except (LookupError, TypeError, ValueError):
                held = quoted(value, 120)
                raise MissingPathError(
                    f"{self.place}: the path {path} finds no {quoted(step)} in {held}."
                ) from None
        return value

    def _parse_cell(self, cell: str, name: str) -> Any:
        value = parse_literal(cell)
        if value is None and not cell.startswith("("):
            raise self.error(
                f"the cell under {quoted(name)} looks like a list but is not one. Write it as JSON."
            )
        return cell if value is None else value
