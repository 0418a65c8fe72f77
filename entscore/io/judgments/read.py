"""Reading rated endings, and pairs of endings with the raters' preferences."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns, list_names, simplify
from entscore.io.data import Data, locate
from entscore.io.fields import Fields, as_number
from entscore.io.formats.reader import Source, read_rows, source_name
from entscore.io.judgments import ratings
from entscore.io.judgments.rated_items import Judgment, as_items
from entscore.io.judgments.rater_columns import find_rater_columns, looks_like_ratings
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import quoted

# Columns that number things, and so are no metric.
_COUNTER = re.compile(
    r"(?:item|row|line|story|example|sample|question|pair|task|hit|trial|batch|run|epoch|seed|step"
    r"|order|position|unnamed|level(?=0))?(?:id|idx|index|no|nr|num|number)?\d*|uid"
)
_ENDS_IN_ID = re.compile(r"(?:[\W_](?i:id|idx)|[a-z]I[Dd]|[A-Z]Id)$")


@dataclass(frozen=True)
class RatedSet:
    source: Source
    aspect: str
    data: Source = None
    raters: Sequence[str] = ()
    scores: Sequence[str] | None = None
    columns: Mapping[str, str] | None = None
    clean: bool = True
    extract: str | None = None
    force: bool = False


def read_judgments(rated: RatedSet, notes: Notes) -> list[Judgment]:
    columns = Columns(rated.columns)
    data = Data(rated.data, notes, columns)
    rows = [Fields(row, columns, notes) for row in read_rows(locate(rated.source), columns)]
    data.check_columns_used()
    rows = [row for row in rows if _is_about(row, rated.aspect)] or _no_rows(rows, rated.aspect)
    # Runs are told apart only in predictions.
    layouts = [(f, names) for row in rows for f, names in row.layout.items() if f != "run"]
    fields, taken = dict(layouts), {name for _, names in layouts for name in names}
    free = [n for n in dict.fromkeys(n for row in rows for n in row.row.values) if n not in taken]
    raters, off_scale = _rater_columns(rows, free, rated, notes)
    own_raters = [_present(raters, row, rated) for row in rows]
    given = [ratings.raw_ratings(r, rated.aspect, n) for r, n in zip(rows, own_raters, strict=True)]
    if all(values is None for values in given):
        raise ratings.no_such_aspect(rows, rated.aspect)
    is_paired = "prediction_a" in rows[0].layout
    free = [name for name in free if name not in raters]
    naming = ratings.columns_naming_raters(rows, [n for n in free if n not in (rated.scores or ())])
    scores = _score_columns(rows, free, rated, raters, [*off_scale, *naming], notes)
    read = {"ratings": raters, "rater": naming[:1], "scores": [*chain(*scores.values())]}
    notes.record_columns(
        source_name(rated.source, "rows"),
        {f: n[0] if len(n) == 1 else n for f, n in [*fields.items(), *read.items()] if n},
    )
    whose = ratings.raters_by_row(rows, naming[0]) if naming else [""] * len(rows)
    judgments = []
    for row, values, names, who in zip(rows, given, own_raters, whose, strict=True):
        parsed = _parsed(row, values or {}, is_paired)
        is_named = not who and ratings.has_named_raters(row, rated.aspect, names)
        if who and len(values or {}) == 1:
            parsed, is_named = {who: parsed.popitem()[1]} if parsed else {}, True
        own = {name: tuple(_score(row, c) for c in twins) for name, twins in scores.items()}
        sides = ("prediction_a", "prediction_b") if is_paired else ("prediction",)
        story, endings = data.complete(row.story()), tuple(map(row.prediction, sides))
        judgments.append(
            Judgment(story, row.label("system"), endings, parsed, own, row.place, is_named)
        )
    if all(row.story().context for row in rows):
        data.holds_all(judgment.story for judgment in judgments)
    return as_items(judgments, rated.scores is not None, notes)


def _is_about(row: Fields, aspect: str) -> bool:
    named = [value for name, value in row.row.values.items() if simplify(name) == "aspect"]
    return not named or simplify(str(named[0])) == simplify(aspect)


def _no_rows(rows: list[Fields], aspect: str) -> list[Fields]:
    raise rows[0].error(
        f"no row has {quoted(aspect)} in its aspect column. Check {option('aspect')}."
    )


def _rater_columns(
    rows: list[Fields], free: list[str], rated: RatedSet, notes: Notes
) -> tuple[list[str], list[str]]:
    free = [name for name in free if name not in (rated.scores or ())]
    if chosen := set(map(simplify, rated.raters)):
        for name in sorted(chosen - set(map(simplify, free))):
            raise rows[0].error(
                f"{option('raters')}: no column {quoted(name)} in {list_names(rows[0].row.values)}."
            )
        return [name for name in free if simplify(name) in chosen], []
    if flat := [row for row in rows if "ratings" not in row.layout]:
        return find_rater_columns(flat, free, rated.aspect, notes)
    return [], []


def _present(raters: list[str], row: Fields, rated: RatedSet) -> list[str]:
    has_field = "ratings" in row.layout and not rated.raters
    return [] if has_field else [name for name in raters if name in row.row.values]


def _parsed(row: Fields, given: dict[str, Any], is_paired: bool) -> dict[str, float]:
    parsed = {}
    for rater, value in given.items():
        if ratings.is_unrated(value):
            continue
        number = ratings.as_vote(value) if is_paired else as_number(value)
        if number is None:
            wanted = "A, B or both" if is_paired else "a number"
            raise row.error(
                f"the rating {quoted(value)} is not {wanted}. Correct it or leave it empty."
            )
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
    rows: list[Fields],
    names: list[str],
    rated: RatedSet,
    raters: list[str],
    set_aside: list[str],
    notes: Notes,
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
    numeric = {
        name: columns
        for name, columns in found.items()
        if name not in set_aside
        and not (_COUNTER.fullmatch(simplify(name)) or _ENDS_IN_ID.search(name))
        and 2 * sum(as_number(row.row.values.get(columns[0])) is not None for row in rows)
        > len(rows)
    }
    skipped = [name for name in numeric if looks_like_ratings(name, raters, rated.aspect)]
    if skipped:
        notes.add(
            f"{list_names(skipped)}: taken for other ratings. "
            f"Name own metrics with {option('scores')}."
        )
    return {name: columns for name, columns in numeric.items() if name not in skipped}
