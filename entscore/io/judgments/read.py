"""Reading rated endings, and pairs of endings with the raters' preferences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns, list_names, simplify
from entscore.io.data import Data, locate
from entscore.io.fields import Fields, as_number
from entscore.io.formats.reader import Source, read_rows
from entscore.io.judgments import ratings
from entscore.io.judgments.rated_items import Judgment, as_items
from entscore.support.notes import Notes
from entscore.support.text import quoted

_VOTES = {"a": 1.0, "b": -1.0, "both": 0.0, "tie": 0.0, "neither": 0.0}
_NOT_SCORES = ("", "id", "index", "row", "epoch", "seed", "step", "unnamed0")


@dataclass(frozen=True)
class RatedSet:
    source: Source
    aspect: str
    data: Source = None
    raters: Sequence[str] = ()
    scores: Sequence[str] | None = None
    columns: Mapping[str, str] | None = None


def read_judgments(rated: RatedSet, notes: Notes) -> list[Judgment]:
    columns = Columns(rated.columns)
    data = Data(rated.data, notes, columns)
    rows = [Fields(row, columns, notes) for row in read_rows(locate(rated.source), columns)]
    data.check_columns_used()
    rows = [row for row in rows if _is_about(row, rated.aspect)] or _no_rows(rows, rated.aspect)
    raters = [
        ratings.rater_columns(row, rated.aspect, rated.raters, rated.scores or (), notes)
        for row in rows
    ]
    all_raters = list(dict.fromkeys(name for names in raters for name in names))
    for name in set(map(simplify, rated.raters)) - set(map(simplify, all_raters)):
        raise rows[0].error(
            f"--raters: no column {quoted(name)} in {list_names(rows[0].row.values)}."
        )
    given = [ratings.raw_ratings(r, rated.aspect, n) for r, n in zip(rows, raters, strict=True)]
    if all(values is None for values in given):
        raise ratings.no_such_aspect(rows, rated.aspect)
    is_paired = "prediction_a" in rows[0].layout
    score_columns = _score_columns(rows, rated, all_raters, is_paired, notes)
    judgments = [
        _judgment(row, data, values or {}, score_columns, is_paired)
        for row, values in zip(rows, given, strict=True)
    ]
    if all(row.story().context for row in rows):
        data.holds_all(judgment.story for judgment in judgments)
    return as_items(judgments, rated.scores is not None, notes)


def _is_about(row: Fields, aspect: str) -> bool:
    named = [value for name, value in row.row.values.items() if simplify(name) == "aspect"]
    return not named or simplify(str(named[0])) == simplify(aspect)


def _no_rows(rows: list[Fields], aspect: str) -> list[Fields]:
    raise rows[0].error(f"no row has {quoted(aspect)} in its aspect column. Check --aspect.")


def _judgment(
    row: Fields,
    data: Data,
    given: dict[str, Any],
    score_columns: dict[str, list[str]],
    is_paired: bool,
) -> Judgment:
    parsed = {}
    who = ratings.rater_of(row)
    for rater, value in given.items():
        if ratings.is_unrated(value):
            continue
        number = _VOTES.get(simplify(str(value))) if is_paired else as_number(value)
        if number is None:
            wanted = "A, B or both" if is_paired else "a number"
            raise row.error(
                f"the rating {quoted(value)} is not {wanted}. Mend it or leave it empty."
            )
        parsed[who if who and len(given) == 1 else rater] = number
    fields = ("prediction_a", "prediction_b") if is_paired else ("prediction",)
    own = {name: tuple(_score(row, c) for c in names) for name, names in score_columns.items()}
    endings = tuple(map(row.prediction, fields))
    return Judgment(data.complete(row.story()), row.label("system"), endings, parsed, own)


def _score(row: Fields, column: str) -> float:
    number = as_number(row.row.values.get(column))
    if number is None:
        raise row.error(
            f"{quoted(column)} is {quoted(row.row.values.get(column))}, not a number. All metrics "
            "must cover the same items: fill it in, or choose the score columns with --scores."
        )
    return number


def _score_columns(
    rows: list[Fields], rated: RatedSet, raters: list[str], is_paired: bool, notes: Notes
) -> dict[str, list[str]]:
    """The user's own metrics, each with its column, or its columns for A and B."""
    taken = {*raters, *(name for row in rows for names in row.layout.values() for name in names)}
    names = [n for n in dict.fromkeys(n for row in rows for n in row.row.values) if n not in taken]
    found = {name: [name] for name in names}
    if is_paired:
        twins = {(a, a[:-1] + b) for a in names for b in "bB" if a[-1:] in "aA"}
        found = {a[:-1].rstrip("_ "): [a, b] for a, b in sorted(twins) if b in names}
    if rated.scores is not None:
        for name in set(rated.scores) - set(found):
            raise InputError(f"--scores: no column {quoted(name)} among {list_names(found)}.")
        return {name: found[name] for name in rated.scores}
    numeric = {
        name: columns
        for name, columns in found.items()
        if simplify(name) not in _NOT_SCORES
        and 2 * sum(as_number(row.row.values.get(columns[0])) is not None for row in rows)
        > len(rows)
    }
    skipped = [name for name in numeric if ratings.looks_like_ratings(name, raters, rated.aspect)]
    if skipped:
        notes.add(
            f"{list_names(skipped)}: taken for other ratings. Name own metrics with --scores."
        )
    return {name: columns for name, columns in numeric.items() if name not in skipped}
