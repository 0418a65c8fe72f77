"""A row's values, checked and turned into text, lists and numbers."""

import ast
import json
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns, list_names, simplify
from entscore.io.formats import limits
from entscore.io.formats.rows import Row
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.spelling import column_option
from entscore.support.text import is_blank, quoted, split_sentences, tidy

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
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_number(value: Any) -> float | None:
    """A finite number, also as a spreadsheet spells it; otherwise None."""
    if isinstance(value, str) and _NUMBER.fullmatch(text := value.strip().replace("\u2212", "-")):
        value = float(text.replace(",", "."))
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1e300:
        return None
    return None if math.isnan(value) else float(value)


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
            self.row = row._replace(
                values=row.values | {path: self._follow(path) for path in paths}
            )
        self.layout = columns.layout(self.row.values, row.place)

    def was_chosen(self, field: str) -> bool:
        return self._columns.was_chosen(field)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def require(self, field: str) -> None:
        if field not in self.layout:
            raise self.error(
                f"no {field} column among {list_names(self.row.values)}. "
                f"Name it with {column_option(field)}."
            )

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
            alike = (column for column in self.row.values if simplify(column) == simplify(name))
            column = name if name in self.row.values else next(alike, None)
            value = self._follow(name) if column is None else self.row.values[column]
            if (number := as_number(int(value) if isinstance(value, bool) else value)) is None:
                raise self.error(f"the score {quoted(name)} is {quoted(value)}. Give a number.")
            numbers.append(number)
        return tuple(numbers)

    def flag(self, field: str) -> bool:
        return self.label(field).lower() in ("true", "yes", "1")

    def text(self, field: str) -> str:
        value = self.value(field)
        return "" if is_missing(value) else self.ending(value, field)

    def prediction(self, field: str = "prediction") -> str:
        self.require(field)
        written = self.row.values[self.layout[field][0]]
        if self.row.is_typed and isinstance(written, str) and not _SENTENCES.fullmatch(written):
            return self.ending(written, field)
        value = self.value(field)
        if isinstance(value, list) and simplify(self.layout[field][0]) == "predictions":
            raise self.error("'predictions' holds a list. Write a row for each story.")
        if self.row.from_cells and isinstance(value, str) and not value.strip().endswith("."):
            value = value if (number := as_number(value)) is None else number
        return self.ending(value, field)

    def ending(self, value: Any, field: str) -> str:
        """A string, or a list of sentences, as one tidy text."""
        parts = value if isinstance(value, list) else [value]
        for part in parts:
            if not isinstance(part, str):
                found = "null" if is_missing(part) else f"{type(part).__name__} {quoted(part)}"
                advice = 'Write "" for an empty one'
                if isinstance(part, dict) and part and field in self.layout:
                    steps = [self.layout[field][0], *["0"] * (part is not value), next(iter(part))]
                    advice = f"Name a part of it, as in {column_option(field, '.'.join(steps))}"
                raise self.error(
                    f"the {field} must be text or a list of sentences, not {found}. {advice}."
                )
            if _SURROGATE.search(part):
                raise self.error(f"the {field} has half of a Unicode character. Remove it.")
        if len(parts) > 1 and all(len(split_sentences(tidy(part))) > 1 for part in parts):
            self._notes.add(
                f"A list in '{field}' was read as the sentences of one text, though each of its "
                "items has several. Several references go in 'references', candidates to `mbr`."
            )
        return tidy(" ".join(parts))

    def story(self) -> Story:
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
        )

    def _premise_and_counterfactual(self) -> tuple[str, str]:
        premise, counterfactual = self.text("premise"), self.text("counterfactual")
        context = self.text("context")
        if not context:
            if counterfactual and "premise" not in self.layout:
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
        if len(texts) > 1 and self._are_sentences_of_one(texts):
            self._notes.add(
                "References of one sentence each were read as several references. If they are the "
                "sentences of one, name the column in the singular, as in 'edited_ending'."
            )
        return tuple(text for text in texts if not is_blank(text))

    def _are_sentences_of_one(self, references: list[str]) -> bool:
        if any(len(split_sentences(text)) != 1 for text in references):
            return False
        ending = self.text("original_ending") or self.text("prediction")
        return len(split_sentences(ending)) == len(references)

    def column(self, name: str) -> Any:
        value = self.row.values[name]
        cell = value.strip() if isinstance(value, str) else ""
        if self.row.from_cells and cell in _NULL_CELLS:
            return None
        # A list that was once printed into a cell stays text in whatever is made from that table.
        is_listed = cell[:1] == "[" and any(name in self.layout.get(f, ()) for f in _LIST_FIELDS)
        if (self.row.from_cells or is_listed) and _CONTAINER.fullmatch(cell):
            value = self._parse_cell(cell, name)
            limits.check_value(value, self.place)
        return list(value) if isinstance(value, tuple) else value

    def _follow(self, path: str) -> Any:
        """The value at a dotted path, such as outputs.0.text."""
        value: Any = self.row.values
        for step in path.split("."):
            if isinstance(value, str) and _CONTAINER.fullmatch(value.strip()):
                value = self._parse_cell(value.strip(), path)
            try:
                value = value[int(step)] if isinstance(value, list) else value[step]
            except (LookupError, TypeError, ValueError):
                held = list_names(value) if isinstance(value, dict) else quoted(value)
                raise self.error(
                    f"the path {path} finds no {quoted(step)} in {held}. Check it and this row."
                ) from None
        return value

    def _parse_cell(self, cell: str, name: str) -> Any:
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            pass
        # NumPy prints no commas between items, and Python would join such strings into one.
        python = _LITERAL.sub(lambda match: match[1] + "," * bool(match[2]), cell)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.literal_eval(python)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
            if cell.startswith("("):
                return cell
            raise self.error(
                f"the cell under {quoted(name)} looks like a list but is not one. Write it as JSON."
            ) from error
