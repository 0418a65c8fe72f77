"""Which columns of a table are the raters of one aspect, judged by their names and their scale."""

import re
from collections.abc import Sequence

import numpy as np

from entscore.errors import InputError
from entscore.io.columns import list_names, simplify
from entscore.io.fields import Fields, as_number
from entscore.stats.arrays import Floats
from entscore.support.notes import Notes
from entscore.support.spelling import option

_WHO = "(?:rater|annotator|worker|judge)"
_ANY_RATER = re.compile(rf"{_WHO}(?:[a-z]|\d+)")
# What is left of a rater's column name without the aspect: "2", "b", "r2", "annotator".
_RATER_PART = re.compile(rf"(?:{_WHO}|human)?[a-z]?\d*")
_SUMMARY_PART = re.compile(
    r".*(?:mean|avg|average|median|majority|std|comment|note).*|n|sd|var|sum|total|count"
)
_MODEL_PART = re.compile("judge|llm|gpt|model")


def find_rater_columns(
    rows: Sequence[Fields], free: Sequence[str], aspect: str, notes: Notes
) -> tuple[list[str], list[str]]:
    """Of the `free` columns: the raters', and those set aside for being on another scale."""
    names = {name: simplify(name) for name in free}
    wanted = simplify(aspect)
    parts = {name: s.replace(wanted, "", 1) for name, s in names.items() if wanted in s}
    table = _Numbers(rows)
    plain = [name for name, part in parts.items() if not part]
    marked = {name: part for name, part in parts.items() if part and _RATER_PART.fullmatch(part)}
    unmarked = {name: s for name, s in names.items() if _ANY_RATER.fullmatch(s)}
    if patterned := _one_pattern(marked, rows[0]):
        if others := [name for name in marked if name not in patterned]:
            notes.add(
                f"{list_names(others)}: not named like {list_names(patterned)}, so no rater. "
                f"If that is wrong, name all raters with {option('raters')}."
            )
        if plain and _may_be_a_rater_too(plain[0], patterned, table):
            raise _two_readings(rows[0], [patterned, plain + patterned, plain])
        return _one_scale(patterned, table, rows[0], notes)
    if patterned := _one_pattern(unmarked, rows[0]):
        if not plain:
            return _one_scale(patterned, table, rows[0], notes)
        if table.has_numbers(patterned) and not table.is_summary(plain[0], patterned):
            raise _two_readings(rows[0], [patterned, plain])
    if plain:
        return plain, []
    named = {name: part for name, part in parts.items() if not _SUMMARY_PART.fullmatch(part)}
    guessed = (
        [name for name, part in named.items() if not _MODEL_PART.search(part)]
        or [name for name, simple in names.items() if re.fullmatch(r"r\d+", simple)]
        or list(named)
    )
    raters, set_aside = _one_scale(guessed, table, rows[0], notes)
    if raters:
        notes.add(
            f"{list_names(raters)}: taken for the raters. "
            f"If not, name them with {option('raters')}."
        )
    return raters, set_aside


def looks_like_ratings(name: str, raters: Sequence[str], aspect: str) -> bool:
    """Whether a column is another aspect's, or a summary, and so not a metric of the user's."""
    simple, wanted = simplify(name), simplify(aspect)
    suffixes = {simplify(rater).replace(wanted, "", 1) for rater in raters} - {""}
    rest = simple.replace(wanted, "", 1)
    is_summary = wanted in simple and (not rest or bool(_SUMMARY_PART.fullmatch(rest)))
    return is_summary or any(simple.endswith(who) or simple.startswith(who) for who in suffixes)


class _Numbers:
    """Columns as arrays, with NaN for whatever is no number."""

    def __init__(self, rows: Sequence[Fields]) -> None:
        self._rows = rows

    def column(self, name: str) -> Floats:
        return np.array([as_number(row.row.values.get(name)) for row in self._rows], float)

    def given(self, names: Sequence[str]) -> Floats:
        values = np.concatenate([self.column(name) for name in names])
        return values[np.isfinite(values)]

    def has_numbers(self, names: Sequence[str]) -> bool:
        return bool(len(self.given(names)))

    def is_summary(self, name: str, raters: Sequence[str]) -> bool:
        """Whether a column is the raters' sum, or lies between them as any average does."""
        own, theirs = self.column(name), np.array([self.column(rater) for rater in raters])
        rated = np.isfinite(own) & np.isfinite(theirs).any(0)
        own, theirs = own[rated], theirs[:, rated]
        between = (np.nanmin(theirs, 0) - 0.05 <= own) & (own <= np.nanmax(theirs, 0) + 0.05)
        return bool(between.all() or np.allclose(own, np.nansum(theirs, 0)))


def _one_pattern(parts: dict[str, str], row: Fields) -> list[str]:
    """The columns whose names differ only in a number or a letter, as in fit_1 and fit_2."""
    families: dict[str, list[str]] = {}
    for name, part in parts.items():
        is_word = re.fullmatch(f"{_WHO}|human", part)
        pattern = part if is_word else re.sub("[a-z]$", "@", re.sub(r"\d+$", "#", part))
        families.setdefault(pattern, []).append(name)
    readings = [names for names in families.values() if len(names) > 1] or [
        [name]
        for [name] in families.values()
        # Alone, "judge_fit" may well be a model's score, and "fit_n" a count.
        if parts[name] != "judge" and not _SUMMARY_PART.fullmatch(parts[name])
    ]
    if len(readings) > 1:
        raise _two_readings(row, [*readings, [name for names in readings for name in names]])
    found = readings[0] if readings else []
    letters = {name: ord(parts[name][-1]) - ord("a") for name in found}
    if {0, 1} <= set(letters.values()):
        # After a and b, an n is either a count or someone's initial.
        in_turn = [name for name in found if letters[name] < 2 * len(found)]
        if in_turn != found:
            raise _two_readings(row, [in_turn, found])
    return found


def _may_be_a_rater_too(plain: str, raters: Sequence[str], table: _Numbers) -> bool:
    """`fit` beside `fit_2` and `fit_3`. Beside a lone column, even its scale settles nothing."""
    if table.is_summary(plain, raters):
        return False
    return len(raters) == 1 or not _clash(table.given([plain]), table.given(raters))


def _one_scale(
    names: list[str], table: _Numbers, row: Fields, notes: Notes
) -> tuple[list[str], list[str]]:
    """The columns that share the scale of more than half of them, and the others."""
    values = {name: given for name in names if len(given := table.given([name]))}
    scales: list[list[str]] = []
    for name, own in values.items():
        others = [theirs for other, theirs in values.items() if other != name]
        fitting = (scale for scale in scales if not _clash(own, values[scale[0]]))
        if len(others) > 1 and np.percentile(own, 75) > 1.5 * max(1, *map(np.max, others)):
            continue
        if scale := next(fitting, None):
            scale.append(name)
        else:
            scales.append([name])
    usual = max(scales, key=len, default=[])
    odd = [name for name in values if name not in usual]
    if odd and len(odd) >= len(usual):
        raise _two_readings(row, [usual, odd], ", which are on different scales")
    if odd:
        notes.add(
            f"{list_names(odd)}: not on the scale of {list_names(usual)}, so left out. "
            f"Name raters with {option('raters')}, and own metrics with {option('scores')}."
        )
    return [name for name in names if name not in odd], odd


def _clash(first: Floats, second: Floats) -> bool:
    """Whether two columns differ by more than a harsh and a lenient rater could."""
    if not (len(first) and len(second)):
        return False
    smaller, larger = sorted((np.abs(first), np.abs(second)), key=np.max)
    is_dwarfed = np.ptp(smaller) > 0 and np.percentile(larger, 75) > 7 * max(1, smaller.max())
    return bool(is_dwarfed) or _is_fractional(first) != _is_fractional(second)


def _is_fractional(values: Floats) -> bool:
    """Raters give whole, half or quarter points."""
    return bool(np.mean(values % 0.25 != 0) > 0.5)


def _two_readings(row: Fields, readings: Sequence[Sequence[str]], why: str = "") -> InputError:
    listed = " or ".join(f"({list_names(names)})" for names in readings)
    return row.error(
        f"the raters' columns could be {listed}{why}. Name them with {option('raters')}."
    )
