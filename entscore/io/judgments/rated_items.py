"""Rows of judgments to the items that are correlated."""

from collections import Counter
from dataclasses import dataclass, replace

from entscore.errors import InputError
from entscore.io.columns import list_names, simplify
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.text import count_of

_HUMAN = ("human", "person", "reference")


@dataclass(frozen=True)
class Judgment:
    """One ending with its ratings, or two with votes: 1 for A, -1 for B, 0 for both."""

    story: Story
    system: str
    endings: tuple[str, ...]
    ratings: dict[str, float]
    own_scores: dict[str, tuple[float, ...]]


def as_items(judgments: list[Judgment], scores_were_named: bool, notes: Notes) -> list[Judgment]:
    items = _merged(judgments, scores_were_named, notes)
    if len(items[0].endings) == 1:
        items = _humans_as_references(items, notes)
    _note_own_references(items, notes)
    return _rated_only(items, notes)


def _merged(judgments: list[Judgment], scores_were_named: bool, notes: Notes) -> list[Judgment]:
    """Rows of one item, as in a file with a row for each rater."""
    merged: dict[object, Judgment] = {}
    varying: dict[str, str] = {}
    for judgment in judgments:
        story = judgment.story
        # Where the text tells stories apart, an id may only number the rows.
        identity = repr(story.content), "" if story.context else story.story_id
        key = (identity, judgment.system, judgment.endings)
        first = merged.setdefault(key, judgment)
        if first is not judgment:
            for name, score in judgment.own_scores.items():
                if score != first.own_scores[name]:
                    varying.setdefault(name, story.place)
            for rater, rating in judgment.ratings.items():
                name = f"{rater} ({len(first.ratings) + 1})" if rater in first.ratings else rater
                first.ratings[name] = rating
    if len(merged) < len(judgments):
        notes.add(
            f"{len(judgments):,} rows were merged into {len(merged):,} items, with all ratings."
        )
    for name, place in varying.items():
        cause = f"{place}: {list_names([name])} differs between the rows of one item"
        if scores_were_named:
            raise InputError(f"{cause}. Give it one value, or drop it from --scores.")
        notes.add(f"{cause}, so it is no metric and was left out.")
        for item in merged.values():
            del item.own_scores[name]
    return list(merged.values())


def _humans_as_references(judgments: list[Judgment], notes: Notes) -> list[Judgment]:
    """A person's ending serves a story that has no reference, and is never its own reference."""
    written: dict[str, tuple[str, ...]] = {}
    for judgment in judgments:
        if simplify(judgment.system) in _HUMAN:
            written[judgment.story.key] = written.get(judgment.story.key, ()) + judgment.endings
    kept = []
    for judgment in judgments:
        references = judgment.story.references or written.get(judgment.story.key, ())
        if simplify(judgment.system) in _HUMAN:
            references = tuple(text for text in references if text not in judgment.endings)
            if not references:
                continue
        kept.append(replace(judgment, story=replace(judgment.story, references=references)))
    if dropped := len(judgments) - len(kept):
        notes.add(f"{count_of(dropped, 'human ending')}: used as references, and so not as items.")
    return kept


def _note_own_references(items: list[Judgment], notes: Notes) -> None:
    sides = [
        ((item.system, side), item, text)
        for item in items
        for side, text in enumerate(item.endings)
    ]
    totals = Counter(writer for writer, _, _ in sides)
    matches = Counter(writer for writer, item, text in sides if text in item.story.references)
    for (system, side), count in matches.items():
        if 2 * count > totals[system, side]:
            notes.add(
                f"{system or 'One side'}: {count_of(count, 'ending')} scored against a reference "
                "that is the same text, which flatters the overlap metrics. Remove it."
            )


def _rated_only(judgments: list[Judgment], notes: Notes) -> list[Judgment]:
    rated = [judgment for judgment in judgments if judgment.ratings]
    if not rated:
        raise InputError("No item has a rating of this aspect. Check --aspect and the ratings.")
    if len(rated) < len(judgments):
        notes.add(f"Left out {count_of(len(judgments) - len(rated), 'item')} with no rating.")
    return rated
