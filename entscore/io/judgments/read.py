"""Reading rated endings, and pairs of endings with the raters' preferences."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns, list_names, simplify
from entscore.io.data import Data, locate
from entscore.io.fields import Fields, as_number, is_missing
from entscore.io.formats.reader import Source, read_rows, source_name
from entscore.io.judgments import rater_columns, ratings
from entscore.io.judgments.rated_items import Judgment
from entscore.io.predictions.options import Reading
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of, quoted, tidy


@dataclass(frozen=True)
class RatedSet:
    source: Source
    aspect: str
    raters: str | Sequence[str] = ()
    scores: Sequence[str] | None = None


def read_judgments(rated: RatedSet, reading: Reading, notes: Notes) -> list[Judgment]:
    """One for each row that counts, with its endings as they were written."""
    columns = Columns(reading.columns)
    data = Data(reading.data, notes, columns)
    rows = [Fields(row, columns, notes) for row in read_rows(locate(rated.source), columns)]
    data.check_columns_used()
    rows = _rows_that_count(rows, rated.aspect, notes)
    # Runs and samples are told apart only in predictions.
    layouts = [
        part for row in rows for part in row.layout.items() if part[0] not in ("run", "sample")
    ]
    taken = {name for _, names in layouts for name in names}
    free = [n for n in dict.fromkeys(n for row in rows for n in row.row.values) if n not in taken]
    unnamed = [name for name in free if name not in (rated.scores or ())]
    raters = _raters(rows, unnamed, rated)
    naming = rater_columns.columns_naming_raters(rows, [n for n in unnamed if n not in raters])
    scores = _score_columns(
        rows, [n for n in free if n not in raters + naming], rated, raters, notes
    )
    sides = (
        ("prediction_a", "prediction_b") if "prediction_a" in rows[0].layout else ("prediction",)
    )
    judgments, spellings = [], dict[str, str]()
    for row in rows:
        paths = [] if "ratings" in row.layout and not rated.raters else raters
        given, is_named = ratings.given_ratings(row, rated.aspect, paths)
        if naming and (who := _who(row.row.values.get(naming[0]), spellings)):
            is_named = len(given) == 1
            given = {who: next(iter(given.values()))} if is_named else given
        parsed = _parsed(row, given, paths or row.layout.get("ratings", []), len(sides) == 2)
        own = {name: tuple(_score(row, c) for c in twins) for name, twins in scores.items()}
        story, replies = data.complete(row.story()), tuple(map(row.reply, sides))
        judgments.append(
            Judgment(story, row.label("system"), replies, parsed, own, row.place, is_named)
        )
    if not any(judgment.ratings for judgment in judgments):
        known = [] if raters else [name for row in rows for name in ratings.aspects_of(row)]
        way_out = ratings.advice(rows[0], raters or unnamed)
        way_out = f"Choose {option('aspect')} from {list_names(known)}." if known else way_out
        raise rows[0].error(f"no ratings of {quoted(rated.aspect)} were found. {way_out}")
    if all(row.story().context for row in rows):
        data.holds_all(judgment.story for judgment in judgments)
    read = {"ratings": raters, "rater": naming[:1], "scores": [*chain(*scores.values())]}
    notes.record_columns(
        source_name(rated.source, "rows"),
        {f: n[0] if len(n) == 1 else n for f, n in [*layouts, *read.items()] if n},
    )
    return judgments


def _rows_that_count(rows: list[Fields], aspect: str, notes: Notes) -> list[Fields]:
    def is_about(row: Fields) -> bool:
        named = (value for name, value in row.row.values.items() if simplify(name) == "aspect")
        return simplify(str(next(named, aspect))) == simplify(aspect)

    if not (about := list(filter(is_about, rows))):
        raise rows[0].error(
            f"no row has {quoted(aspect)} in its aspect column. Check {option('aspect')}."
        )
    if not (kept := [row for row in about if not ratings.is_rejected(row.row.values)]):
        raise about[0].error("this row is marked as rejected, and so is every other.")
    if rejected := len(about) - len(kept):
        notes.add(f"Left out {count_of(rejected, 'row')} of rejected or withdrawn work.")
    return kept


def _raters(rows: list[Fields], free: list[str], rated: RatedSet) -> list[str]:
    """The columns, or the paths into columns, that hold the ratings."""
    if not rated.raters:
        flat = [row for row in rows if "ratings" not in row.layout]
        return rater_columns.find_rater_columns(flat, free, rated.aspect) if flat else []
    alike = {simplify(name): name for name in free}
    asked = rated.raters.split(",") if isinstance(rated.raters, str) else rated.raters
    paths = [name if name in free else alike.get(simplify(name), name) for name in asked]
    for path in paths:
        if not any(ratings.values_at(row, path) for row in rows):
            way_out = ratings.advice(rows[0], [path])
            raise rows[0].error(f"no row has anything at {quoted(path)}. {way_out}")
    return list(dict.fromkeys(paths))


def _who(value: Any, spellings: dict[str, str]) -> str:
    """A rater's name as it was first spelled: "Ann" for "ann", or 7 for 7.0."""
    name = "" if is_missing(value) else tidy(str(value))
    folded = unicodedata.normalize("NFKC", name).casefold()
    return spellings.setdefault(folded.removesuffix(".0").rstrip("."), name)


def _parsed(
    row: Fields, given: dict[str, Any], columns: list[str], is_paired: bool
) -> dict[str, float]:
    parsed = {}
    for rater, value in given.items():
        if ratings.is_unrated(value):
            continue
        is_nested = isinstance(value, list | dict)
        number = ratings.as_vote(value) if is_paired else as_number(value)
        if number is None or is_nested:
            wanted = "A, B or both" if is_paired else "a number"
            way_out = ratings.advice(row, columns) if is_nested else "Correct it or leave it empty."
            raise row.error(f"the rating {quoted(value)} is not {wanted}. {way_out}")
        parsed[rater] = number
    return parsed


def _score(row: Fields, column: str) -> float:
    number = as_number(row.row.values.get(column))
    if number is None:
        raise row.error(
            f"{quoted(column)} is {quoted(row.row.values.get(column))}, not a number. All metrics "
            "must cover the same items: fill it in, or choose the score columns with "
            f"{option('scores')}."
        )
    return number


def _score_columns(
    rows: list[Fields], names: list[str], rated: RatedSet, raters: list[str], notes: Notes
) -> dict[str, list[str]]:
    """The user's own metrics, each with its column, or its columns for A and B."""
    found = {name: [name] for name in names}
    if "prediction_a" in rows[0].layout:
        twins = {(a, a[:-1] + b) for a in names for b in "bB" if a[-1:] in "aA"}
        found = {a[:-1].rstrip("_ "): [a, b] for a, b in sorted(twins) if b in names}
    if rated.scores is not None:
        for name in set(rated.scores) - set(found):
            raise InputError(
                f"{option('scores')}: no column {quoted(name)} among {list_names(found)}."
            )
        return {name: found[name] for name in rated.scores}
    numeric = [
        name
        for name, (column, *_) in found.items()
        if not rater_columns.is_id(name)
        and 2 * sum(as_number(row.row.values.get(column)) is not None for row in rows) > len(rows)
    ]
    if skipped := [n for n in numeric if rater_columns.looks_like_ratings(n, raters, rated.aspect)]:
        notes.add(
            f"{list_names(skipped)}: not read, as named like other ratings. Name raters with "
            f"{option('raters')}, and own metrics with {option('scores')}."
        )
    return {name: found[name] for name in numeric if name not in skipped}
