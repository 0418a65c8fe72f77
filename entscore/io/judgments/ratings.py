"""Finding one aspect's ratings in a row: in a `ratings` field, or in a column for each rater."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from entscore.io.columns import list_names, simplify
from entscore.io.fields import Fields, as_number, is_missing
from entscore.support.spelling import option
from entscore.support.text import quoted, tidy

_RATERS_NAME = re.compile(
    r"(?:rater|annotator|worker|judge|participant|respondent|evaluator)(?:id|name)?"
)
_VOTES = {"a": 1.0, "b": -1.0, "both": 0.0, "tie": 0.0, "neither": 0.0}
_NOT_RATED = ("", "na", "n/a", "nan", "null", "none", "-")


def is_unrated(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, str) and value.strip().lower() in _NOT_RATED)


def as_vote(value: Any) -> float | None:
    """1 for A, -1 for B, 0 for both; otherwise None."""
    return _VOTES.get(simplify(_folded(str(value))))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def columns_naming_raters(rows: Sequence[Fields], names: Sequence[str]) -> list[str]:
    """Columns that say who rated. `judge` comes last, since it may name a model."""
    found = [
        name
        for name in names
        if _RATERS_NAME.fullmatch(simplify(name))
        # Fractions are a model's scores, not raters' ids.
        and not any((as_number(row.row.values.get(name)) or 0) % 1 for row in rows)
    ]
    return sorted(found, key=lambda name: simplify(name).startswith("judge"))


def raters_by_row(rows: Sequence[Fields], column: str) -> list[str]:
    """Who rated each row, however it was spelled there: "Ann" and "ann", or 7 and 7.0."""
    spellings: dict[str, str] = {}
    names = []
    for value in (row.row.values.get(column) for row in rows):
        name = "" if is_missing(value) else tidy(str(value))
        names.append(spellings.setdefault(_folded(name).removesuffix(".0").rstrip("."), name))
    return names


def has_named_raters(fields: Fields, aspect: str, columns: Sequence[str]) -> bool:
    """Whether a row's ratings are by rater, unlike those of a list or of a lone column."""
    if columns or "ratings" not in fields.layout:
        return len(columns) > 1
    given = fields.value("ratings")
    return isinstance(given, dict) and (
        _is_by_rater(fields)
        or any(isinstance(v, dict) for k, v in given.items() if simplify(k) == simplify(aspect))
    )


def raw_ratings(fields: Fields, aspect: str, columns: Sequence[str]) -> dict[str, Any] | None:
    """Each rater's value, or None if the row does not have the aspect at all."""
    if len(columns) > 1:
        return {name: fields.row.values[name] for name in columns}
    if columns:
        value = fields.column(columns[0])
        return _by_rater(value) if isinstance(value, list) else {columns[0]: value}
    by_aspect = aspects_of(fields)
    return next((v for name, v in by_aspect.items() if simplify(name) == simplify(aspect)), None)


def aspects_of(fields: Fields) -> dict[str, dict[str, Any]]:
    """A row's `ratings` as {aspect: {rater: value}}."""
    given = fields.value("ratings")
    if is_unrated(given):
        return {}
    if not isinstance(given, dict):
        raise fields.error(f"ratings must be {{aspect: [one a rater]}}, not {quoted(given)}.")
    if not _is_by_rater(fields):
        return {name: _by_rater(value) for name, value in given.items() if value is not None}
    by_aspect: dict[str, dict[str, Any]] = {}
    for rater, values in given.items():
        if not isinstance(values, dict | None):
            raise fields.error(
                f"annotations must be {{rater: {{aspect: rating}}}}: {quoted(rater)}."
            )
        for name, value in (values or {}).items():
            if not isinstance(value, list | dict):
                by_aspect.setdefault(name, {})[rater] = value
    return by_aspect


def no_such_aspect(rows: Sequence[Fields], aspect: str) -> Exception:
    known = [name for row in rows for name in aspects_of(row)]
    return rows[0].error(
        f"no ratings of {quoted(aspect)}. "
        + (
            f"Choose {option('aspect')} from {list_names(known)}."
            if known
            else f"Name the raters' columns with {option('raters')}, "
            f"from {list_names(rows[0].row.values)}."
        )
    )


def _is_by_rater(fields: Fields) -> bool:
    return simplify(fields.layout["ratings"][0]) == "annotations"


def _by_rater(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    values = value if isinstance(value, list) else [value]
    return {f"rater {number}": rating for number, rating in enumerate(values, 1)}
