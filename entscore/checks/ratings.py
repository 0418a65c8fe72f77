"""Rated rows to items that can be correlated: on one scale, bare, and never their own reference."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from entscore.checks.predictions import check_endings
from entscore.checks.references import checked_references
from entscore.checks.refusal import refuse
from entscore.io.columns import simplify
from entscore.io.judgments.rated_items import Judgment, merged
from entscore.io.judgments.read import RatedSet, read_judgments
from entscore.io.predictions.matching import RawPrediction, RawRun
from entscore.io.predictions.options import Reading
from entscore.stats.arrays import Floats
from entscore.stories import Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of, fingerprint, quoted

_HUMAN = re.compile(r"(?:humans?|person|people|references?)\d*")
# Scales up to 7 are so common that no such value is suspect.
_USUAL_TOP = 7


def read_items(rated: RatedSet, reading: Reading, notes: Notes) -> list[Judgment]:
    rows = read_judgments(rated, reading, notes)
    if len(rows[0].endings) == 1:
        _check_values(rows, reading, notes)
        _check_raters(rows, reading, notes)
    items = _cleaned(merged(rows, rated.scores is not None, notes), reading, notes)
    items = with_references(items, notes)
    if unrated := sum(item.is_scored and not item.ratings for item in items):
        notes.add(f"Left out {count_of(unrated, 'item')} with no rating.")
    return [item for item in items if item.ratings]


def with_references(items: list[Judgment], notes: Notes) -> list[Judgment]:
    """A person's ending serves a story that has no reference, and is never its own reference.

    It is known by its system's name, or by being a reference, as most of that system's are.
    """
    written: dict[str, list[str]] = defaultdict(list)
    for item in items:
        if len(item.endings) == 1 and _HUMAN.fullmatch(simplify(item.system)):
            written[item.story.key] += item.endings
    references = [item.story.references or tuple(written[item.story.key]) for item in items]
    prints = [list(map(fingerprint, texts)) for texts in references]
    totals, matches = Counter(item.system for item in items), Counter[tuple[str, int]]()
    for item, own in zip(items, prints, strict=True):
        matches.update(
            (item.system, n) for n, text in enumerate(item.endings) if fingerprint(text) in own
        )

    def is_human(item: Judgment, side: int) -> bool:
        if not item.system:
            return fingerprint(item.endings[side]) != fingerprint(item.story.original_ending)
        is_named = _HUMAN.fullmatch(simplify(item.system))
        return bool(is_named) or 2 * matches[item.system, side] > totals[item.system]

    kept, held_out = [], 0
    for item, texts, own in zip(items, references, prints, strict=True):
        humans = {fingerprint(text) for n, text in enumerate(item.endings) if is_human(item, n)}
        others = tuple(text for text, mark in zip(texts, own, strict=True) if mark not in humans)
        held_out += 0 < len(others) < len(texts)
        story = replace(item.story, references=others)
        kept.append(replace(item, story=story, is_scored=bool(others) or not texts))
    if held_out:
        notes.add(f"{count_of(held_out, 'human ending')}: scored against the other references.")
    if not any(item.is_scored for item in kept):
        notes.add("Every item holds its story's only reference, so none is scored against one.")
        return [replace(item, is_scored=True) for item in kept]
    if dropped := sum(not item.is_scored for item in kept):
        notes.add(f"{count_of(dropped, 'human ending')}: used as references, and so not as items.")
    return kept


def _cleaned(items: list[Judgment], reading: Reading, notes: Notes) -> list[Judgment]:
    """As `eval` would have them. Each system is checked alone, so that none hides among many."""
    replies = tuple(
        tuple(RawPrediction(text, item.place) for text in item.endings) for item in items
    )
    everything = System("ratings", tuple(item.story for item in items), ())
    stories = checked_references(RawRun(everything, replies, is_by_position=False), reading, notes)
    by_system: dict[str, list[tuple[Story, RawPrediction]]] = defaultdict(list)
    for item, story, own in zip(items, stories, replies, strict=True):
        by_system[item.system] += [(story, reply) for reply in own]
    endings = {
        system: iter(check_endings(system or "The rated endings", own, reading, notes)[0])
        for system, own in by_system.items()
    }
    return [
        replace(item, story=story, endings=tuple(next(endings[item.system]) for _ in item.endings))
        for item, story in zip(items, stories, strict=True)
    ]


def _check_values(rows: Sequence[Judgment], reading: Reading, notes: Notes) -> None:
    values = np.array([value for row in rows for value in row.ratings.values()])
    if far := set(_far_off(values)):
        row, value = next((r, v) for r in rows for v in r.ratings.values() if v in far)
        usual = values[~np.isin(values, list(far))]
        refuse(
            f"{row.place}: the rating {value:g} is far off the scale of the others, "
            f"{usual.min():g} to {usual.max():g}. If it stands for no answer, leave it empty. "
            f"If its column holds no ratings, name those that do with {option('raters')}.",
            reading,
            notes,
        )


def _far_off(values: Floats) -> Floats:
    """The values that lie apart from the scale, as codes for a missing answer do: -1, 9, -99."""
    levels = np.unique(values)
    if len(levels) < 3:
        return levels[:0]
    low, top = levels[0], levels[-1]
    # A scale that goes below 0 has several such values, or mirrors its top.
    if low < 0 <= levels[1] and low % 1 == 0 and (top > 2 or low < -2) and low != -top:
        return levels[:1]
    steps = np.diff(levels)
    scale, far = sorted(np.split(levels, [steps.argmax() + 1]), key=lambda side: abs(side).max())
    is_apart = len(scale) > 1 and steps.max() >= max(np.ptp(scale), 3 * np.median(np.diff(scale)))
    is_rare = len(far) <= 2 or np.isin(values, far).mean() < 0.5
    return far if is_apart and is_rare and abs(far).max() > _USUAL_TOP else levels[:0]


def _check_raters(rows: Sequence[Judgment], reading: Reading, notes: Notes) -> None:
    """Refuse raters who differ by more than a harsh and a lenient one could."""
    given = defaultdict(list)
    for row in rows:
        for rater, value in row.ratings.items() if len(row.ratings) > 1 else ():
            given[rater].append(value)
    # A few ratings say nothing of a scale.
    columns = {rater: np.abs(own) for rater, own in given.items() if 2 * len(own) > len(rows)}
    for rater, own in columns.items():
        for other, theirs in columns.items():
            is_dwarfed = np.ptp(theirs) and np.percentile(own, 75) > max(
                _USUAL_TOP, 3 * theirs.max()
            )
            # Raters give whole, half or quarter points.
            is_finer = np.mean(own % 0.25 != 0) > 0.5 and not (theirs % 0.25).any()
            if is_dwarfed or is_finer:
                refuse(
                    f"{rows[0].place}: {quoted(rater)} is on another scale than {quoted(other)}. "
                    f"Name the columns that hold ratings with {option('raters')}.",
                    reading,
                    notes,
                )
                return
