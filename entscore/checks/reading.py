"""Prediction files to systems that are fit to be scored, with the checks that only files need."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from entscore.checks.predictions import check_endings, check_run
from entscore.checks.refusal import refuse
from entscore.io.columns import Columns, list_names, simplify
from entscore.io.data import Data
from entscore.io.fields import Fields
from entscore.io.formats.reader import Source
from entscore.io.predictions.candidates import read_candidates
from entscore.io.predictions.matching import RawRun
from entscore.io.predictions.options import Reading
from entscore.io.predictions.read import read_runs
from entscore.stories import Candidates, System
from entscore.support.notes import Notes
from entscore.support.spelling import column_option
from entscore.support.text import quoted

__all__ = ["Reading", "read_pools", "read_systems"]

_NEARLY_ALL = 0.9
# A few predictions may all equal their references in a mere try-out.
_ENOUGH_TO_TELL = 10
_VAGUE_NAMES = ("ending", "output")
_NO_ENDING = re.compile("prompt|instruction|input|source|reason|expla|note|contrasts|candidates")
_LIKE_REFERENCES = re.compile("^refs?|reference|editedending|gold")


def read_systems(
    sources: Sequence[tuple[str | None, Source]], reading: Reading, notes: Notes
) -> list[System]:
    """Each source's systems. One with no name is named after its file.

    Sources of one name are runs of one system. A system's runs are adjacent in the result.
    """
    systems, seen = [], dict[object, str]()
    for run in read_runs(sources, reading, notes):
        unread = _check_columns(run.rows, reading, notes)
        systems.append(system := check_run(run, reading, notes))
        _check_copies(system, run, unread, reading, notes)
        _check_repeats(system, run.label, reading, notes)
        told = (repr(story.content) for story in system.stories)
        pairs = zip(told, system.samples or system.predictions, strict=True)
        endings = system.name, frozenset(pairs)
        if (first := seen.setdefault(endings, system.run)) != system.run:
            twice = f"{system.name}: the runs {first} and {system.run} have the same endings"
            refuse(f"{twice}, which would hide the variance. Give each run once.", reading, notes)
    return systems


def read_pools(
    source: Source, reading: Reading, notes: Notes, *, need_context: bool
) -> list[Candidates]:
    """Each story's candidates, as bare endings."""
    columns = Columns(reading.columns)
    data = Data(reading.data, notes, columns)
    rows = read_candidates(source, data, columns, notes, need_context=need_context)
    replies = [(row.story, reply) for row, own in rows for reply in own]
    endings = iter(check_endings("candidates", replies, reading, notes)[0])
    return [replace(row, texts=tuple(next(endings) for _ in own)) for row, own in rows]


def _check_columns(rows: Sequence[Fields], reading: Reading, notes: Notes) -> list[str]:
    """Refuse where a column of text that was left unread may be the one meant. Returns those."""
    if not rows:
        return []
    first = rows[0]
    taken = {name for field, names in first.layout.items() if field != "sample" for name in names}
    unread = [
        name
        for name in first.row.values
        if name not in taken and not _NO_ENDING.search(simplify(name)) and _is_prose(rows, name)
    ]
    [name], found = first.layout["prediction"], ""
    dropped = [name for name in unread if _LIKE_REFERENCES.search(simplify(name))]
    if unread and simplify(name) in _VAGUE_NAMES and not first.was_chosen("prediction"):
        found = (
            f"the prediction may be {quoted(name)} or {list_names(unread)}. Choose with "
            f"{column_option('prediction', name)} or {column_option('prediction', unread[0])}."
        )
    elif dropped and "references" in first.layout and not first.was_chosen("references"):
        found = (
            f"{list_names(dropped)} would not be read. Name columns of references reference_1, "
            f"reference_2 and so on, or choose one with {column_option('references')}."
        )
    elif unread and first.lacks_premise():
        found = (
            f"there is no premise, unless it is in {list_names(unread)}. Say so with "
            f"{column_option('premise', unread[0])}, or {column_option('premise', '')} for none."
        )
    if found:
        refuse(f"{first.place}: {found}", reading, notes)
    return [] if first.was_chosen("prediction") else unread


def _is_prose(rows: Sequence[Fields], name: str) -> bool:
    """Whether most rows have a text of their own in a column."""
    values = [row.row.values.get(name) for row in rows[:100]]
    texts = [str(v) for v in values if isinstance(v, str | list) and " " in str(v)]
    texts = [text for text in texts if len(re.findall(r"[^\W\d] ", text)) > 2]
    return 2 * len(texts) > len(values) and len(set(texts)) > 1


def _check_copies(
    system: System, run: RawRun, unread: Sequence[str], reading: Reading, notes: Notes
) -> None:
    """Copying is a system too, so it is refused only where another column may hold the endings."""
    pairs = list(zip(system.stories, system.predictions, strict=True))
    counts = {
        "the original ending": sum(bool(text) and text == s.original_ending for s, text in pairs),
        "a reference": sum(text in story.references for story, text in pairs),
    }
    what = max(counts, key=counts.__getitem__)
    if counts[what] < _NEARLY_ALL * len(pairs):
        return
    found = f"{run.label}: {counts[what]:,} of {len(pairs):,} predictions equal {what}."
    if unread:
        advice = f"They may be in {list_names(unread)}: choose with {column_option('prediction')}."
        refuse(f"{found} {advice}", reading, notes)
    elif len(pairs) >= _ENOUGH_TO_TELL:
        notes.add(found)


def _check_repeats(system: System, name: str, reading: Reading, notes: Notes) -> None:
    """Rows for each of a story's references, which have nothing to be merged by."""
    rows = pairwise(zip(system.stories, system.predictions, strict=True))
    repeats = Counter(
        bool(story.story_id)
        for (story, text), (other, again) in rows
        if text == again and story.context == other.context and story.references != other.references
    )
    if 4 * repeats.total() > len(system.stories) and len(set(system.predictions)) > 1:
        advice = "Add a story_id that a story's rows share"
        if repeats[True] and system.stories[0].context:
            advice = (
                f"If the ids only number the rows, drop them with {column_option('story_id', '')}"
            )
        refuse(
            f"{name}: {repeats.total():,} rows repeat the prediction above with another reference, "
            f"but would count as stories of their own. {advice}.",
            reading,
            notes,
        )
