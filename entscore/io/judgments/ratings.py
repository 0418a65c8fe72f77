"""Finding one aspect's ratings in a row: in a `ratings` field, or in a column for each rater."""

import re
from collections.abc import Sequence
from typing import Any

from entscore.io.columns import list_names, simplify
from entscore.io.fields import Fields, is_missing
from entscore.support.notes import Notes
from entscore.support.text import quoted

_WHO = "(?:rater|annotator|worker|judge)"
_ANY_RATER = re.compile(rf"{_WHO}(?:[a-z]|\d+)")
_RATERS_NAME = re.compile(rf"{_WHO}(?:id|name)?")
_RATER_SUFFIX = re.compile(rf"{_WHO}?[a-z]?\d*")
_SUMMARIES = re.compile("mean|avg|average|median|majority|std|comment|note")
_NOT_RATED = ("", "na", "n/a", "nan", "null", "none", "-")


def is_unrated(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, str) and value.strip().lower() in _NOT_RATED)


def rater_columns(
    fields: Fields, aspect: str, chosen: Sequence[str], scores: Sequence[str], notes: Notes
) -> list[str]:
    taken = {*scores, *(name for names in fields.layout.values() for name in names)}
    names = {name: simplify(name) for name in fields.row.values if name not in taken}
    if chosen:
        return [name for name, simple in names.items() if simple in set(map(simplify, chosen))]
    if "ratings" in fields.layout:
        return []
    wanted = simplify(aspect)
    rest = {
        name: simple.replace(wanted, "", 1) for name, simple in names.items() if wanted in simple
    }
    if evident := (
        [name for name, who in rest.items() if who and _RATER_SUFFIX.fullmatch(who)]
        or [name for name, who in rest.items() if not who]
        or [name for name, simple in names.items() if _ANY_RATER.fullmatch(simple)]
    ):
        return evident
    guessed = [name for name, who in rest.items() if not _SUMMARIES.search(who)] or [
        name for name, simple in names.items() if re.fullmatch(r"r\d+", simple)
    ]
    if guessed:
        notes.add(f"{list_names(guessed)}: taken for the raters. If not, name them with --raters.")
    return guessed


def rater_of(fields: Fields) -> str:
    """Who rated, in a file with a row for each rater."""
    named = (v for k, v in fields.row.values.items() if _RATERS_NAME.fullmatch(simplify(k)))
    return str(next(named, ""))


def looks_like_ratings(name: str, raters: Sequence[str], aspect: str) -> bool:
    """Whether a column is another aspect's, or a summary, and so not a metric of the user's."""
    simple, wanted = simplify(name), simplify(aspect)
    suffixes = {simplify(rater).replace(wanted, "", 1) for rater in raters} - {""}
    is_summary = simple == wanted or (wanted in simple and bool(_SUMMARIES.search(simple)))
    has_twin = any(simple.endswith(who) or simple.startswith(who) for who in suffixes)
    return is_summary or bool(_RATERS_NAME.fullmatch(simple)) or has_twin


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
    if simplify(fields.layout["ratings"][0]) != "annotations":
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
            f"Choose --aspect from {list_names(known)}."
            if known
            else f"Name the raters' columns with --raters, from {list_names(rows[0].row.values)}."
        )
    )


def _by_rater(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    values = value if isinstance(value, list) else [value]
    return {f"rater {number}": rating for number, rating in enumerate(values, 1)}
