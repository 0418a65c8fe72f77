"""Rows of judgments to the items that are correlated."""

from collections import Counter
from dataclasses import dataclass, replace

from entscore.errors import InputError
from entscore.io.columns import list_names, simplify
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of, quoted

_HUMAN = ("human", "person", "reference")


@dataclass(frozen=True)
class Judgment:
    """One ending with its ratings, or two with votes: 1 for A, -1 for B, 0 for both."""

    story: Story
    system: str
    endings: tuple[str, ...]
    ratings: dict[str, float]
    own_scores: dict[str, tuple[float, ...]]
    place: str = ""
    # Whether the keys of `ratings` are people, and not just places in a list.
    raters_are_named: bool = True
    # A person's ending that is its story's only reference is rated, but cannot be scored.
    is_scored: bool = True


def as_items(judgments: list[Judgment], scores_were_named: bool, notes: Notes) -> list[Judgment]:
    items = with_references(_merged(judgments, scores_were_named, notes), notes)
    return _rated_only(items, notes)


def with_references(items: list[Judgment], notes: Notes) -> list[Judgment]:
    if len(items[0].endings) == 1:
        items = _humans_as_references(items, notes)
    _note_own_references(items, notes)
    return items


def _merged(judgments: list[Judgment], scores_were_named: bool, notes: Notes) -> list[Judgment]:
    """Rows of one item, as in a file with a row for each rater."""
    rows_of: dict[object, list[Judgment]] = {}
    for judgment in judgments:
        story = judgment.story
        # Where the text tells stories apart, an id may only number the rows.
        identity = repr(story.content), "" if story.context else story.story_id
        rows_of.setdefault((identity, judgment.system, judgment.endings), []).append(judgment)
    varying: dict[str, str] = {}
    for first, *others in rows_of.values():
        for row in others:
            for name, score in row.own_scores.items():
                if score != first.own_scores[name]:
                    varying.setdefault(name, row.place)
    items = [replace(rows[0], ratings=_pooled(rows)) for rows in rows_of.values()]
    if len(items) < len(judgments):
        is_nameless = any(not row.raters_are_named for rows in rows_of.values() for row in rows[1:])
        notes.add(
            f"{len(judgments):,} rows were merged into {len(items):,} items, with all ratings."
            + " Rows that name no rater count as different raters'." * is_nameless
        )
    if repeats := sum(len(j.ratings) for j in judgments) - sum(len(i.ratings) for i in items):
        notes.add(f"Left out {count_of(repeats, 'repeat')} of a rater's rating of the same item.")
    for name, place in varying.items():
        cause = f"{place}: {list_names([name])} differs between the rows of one item"
        if scores_were_named:
            raise InputError(f"{cause}. Give it one value, or drop it from {option('scores')}.")
        notes.add(f"{cause}, so it is no metric and was left out.")
        for item in items:
            del item.own_scores[name]
    return items


def _pooled(rows: list[Judgment]) -> dict[str, float]:
    """The ratings of one item's rows. A rater counts once."""
    pooled: dict[str, float] = {}
    places: dict[str, str] = {}
    for row in rows:
        for rater, rating in row.ratings.items():
            if rater in pooled and not row.raters_are_named:
                rater = f"{rater} ({len(pooled) + 1})"
            place = places.setdefault(rater, row.place)
            if pooled.setdefault(rater, rating) != rating:
                raise InputError(
                    f"{row.place}: {quoted(rater)} gave this item another rating at {place}. "
                    "Keep one. If they are two raters' or two systems', tell them apart in a "
                    "'rater' or a 'system' column."
                )
    return pooled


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
            judgment = replace(judgment, is_scored=bool(references))
        kept.append(replace(judgment, story=replace(judgment.story, references=references)))
    if dropped := sum(not judgment.is_scored for judgment in kept):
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
    scored = [judgment for judgment in judgments if judgment.is_scored]
    unrated = sum(not judgment.ratings for judgment in scored)
    if unrated == len(scored):
        raise InputError(
            f"No item has a rating of this aspect. Check {option('aspect')} and the ratings."
        )
    if unrated:
        notes.add(f"Left out {count_of(unrated, 'item')} with no rating.")
    return [judgment for judgment in judgments if judgment.ratings]
