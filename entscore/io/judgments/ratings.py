"""One row's ratings of one aspect: in a `ratings` field, in columns, or at dotted paths."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from entscore.io.columns import list_names, simplify
from entscore.io.fields import Fields, as_number, is_missing
from entscore.io.judgments.rater_columns import is_id
from entscore.support.spelling import option
from entscore.support.text import quoted

_VOTES = {"a": 1.0, "b": -1.0, "both": 0.0, "tie": 0.0, "neither": 0.0}
_NOT_RATED = ("", "na", "n/a", "nan", "null", "none", "-")
_TRUE = ("true", "yes", "1", "1.0")
_REJECTED_STATUSES = ("rejected", "discarded", "draft", "returned", "timedout", "cancelled")


def is_unrated(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, str) and value.strip().lower() in _NOT_RATED)


def as_vote(value: Any) -> float | None:
    """1 for A, -1 for B, 0 for both; otherwise None."""
    return _VOTES.get(simplify(unicodedata.normalize("NFKC", str(value))))


def is_rejected(record: Mapping[str, Any]) -> bool:
    """Whether a row, or an answer within one, is marked as work that does not count."""
    for name, value in ((simplify(name), value) for name, value in record.items()):
        if name.endswith("status") and simplify(str(value)) in _REJECTED_STATUSES:
            return True
        if name in ("rejected", "wascancelled") and str(value).lower() in _TRUE:
            return True
        # On MTurk, a requester rejects work by writing the reason into this column.
        if name == "reject" and not is_unrated(value):
            return str(value).lower() not in ("false", "no", "0", "0.0")
    return False


def given_ratings(row: Fields, aspect: str, paths: Sequence[str]) -> tuple[dict[str, Any], bool]:
    """Each rater's value, and whether the keys are people and not just places in a list."""
    found = {path: values_at(row, path) for path in paths}
    if len(paths) > 1:
        given = {path: own[0] if len(own) == 1 else own or None for path, own in found.items()}
        if all(str(value).lower() in ("true", "false") for value in given.values()):
            return _by_rater(_ticked(row, given))
        return given, True
    if paths:
        [values] = found.values()
        return _by_rater(values[0] if len(values) == 1 and type(values[0]) is list else values)
    by_aspect = {simplify(name): value for name, value in aspects_of(row).items()}
    return _by_rater(by_aspect.get(simplify(aspect), []))


def values_at(row: Fields, path: str) -> list[Any]:
    """What a column holds, or all that a path into one leads to."""
    columns = [name for name in row.row.values if f"{path}.".startswith(f"{name}.")]
    if not columns:
        return []
    column = max(columns, key=len)
    return list(_follow(row.column(column), path[len(column) :].split(".")[1:]))


def _follow(value: Any, steps: list[str]) -> Iterator[Any]:
    """A step that is no index goes through every item of a list, and * through any container's."""
    if not steps:
        yield value
    elif not (isinstance(value, dict) and is_rejected(value)):
        for key, part in _parts(value):
            if steps[0] in ("*", key):
                yield from _follow(part, steps[1:])
            elif isinstance(value, list) and not steps[0].isdigit():
                yield from _follow(part, steps)


def aspects_of(row: Fields) -> dict[str, Any]:
    """A row's `ratings` by aspect. Its `annotations` are by rater first."""
    given = row.value("ratings")
    if is_unrated(given):
        return {}
    if not isinstance(given, dict):
        wanted = "ratings must be {aspect: [one a rater]}"
        raise row.error(f"{wanted}, not {quoted(given)}. {advice(row, row.layout['ratings'])}")
    if simplify(row.layout["ratings"][0]) != "annotations":
        return given
    by_aspect: dict[str, dict[str, Any]] = {}
    for rater, answers in given.items():
        if not isinstance(answers, dict | None):
            raise row.error(f"annotations must be {{rater: {{aspect: rating}}}}: {quoted(rater)}.")
        for name, value in answers.items() if answers and not is_rejected(answers) else ():
            by_aspect.setdefault(name, {})[rater] = value
    return by_aspect


def advice(row: Fields, names: Sequence[str]) -> str:
    """How to name the ratings, with the paths in these columns that lead to a number or a vote."""
    columns = [name for name in row.row.values if any(n.startswith(name) for n in names)]
    paths = list(dict.fromkeys(path for name in columns for path in _paths(name, row.column(name))))
    if len(paths) == 1 and paths[0] not in names:
        return f"If that is where the ratings are, give {option('raters', paths[0])}."
    return f"Name the ratings with {option('raters')}, from {list_names(paths or row.row.values)}."


def _paths(path: str, value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for key, part in _parts(value):
            yield from _paths(path if isinstance(value, list) else f"{path}.{key}", part)
    elif not is_id(path) and (as_number(value) is not None or as_vote(value) is not None):
        yield path


def _parts(value: Any) -> list[tuple[str, Any]]:
    items = enumerate(value) if isinstance(value, list) else ()
    return [(str(key), part) for key, part in (value.items() if isinstance(value, dict) else items)]


def _ticked(row: Fields, boxes: dict[str, Any]) -> str:
    """With a column of true or false for each answer, the answer ends the true one's name."""
    ticked = [name for name, value in boxes.items() if str(value).lower() == "true"]
    if len(ticked) != 1:
        raise row.error(
            f"{list_names(boxes)} look like a box for each answer, but {len(ticked)} are true. "
            f"Name all the boxes with {option('raters')}, or write the ratings as numbers."
        )
    return re.split("[._ ]", ticked[0])[-1]


def _by_rater(value: Any) -> tuple[dict[str, Any], bool]:
    if isinstance(value, dict):
        return value, True
    values = value if isinstance(value, list) else [value]
    return {f"rater {number}": rating for number, rating in enumerate(values, 1)}, False
