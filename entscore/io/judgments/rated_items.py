"""Rows of judgments to the items that are correlated."""

from dataclasses import dataclass, replace

from entscore.errors import InputError
from entscore.io.columns import list_names
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of, quoted, tidy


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


def merged(judgments: list[Judgment], scores_were_named: bool, notes: Notes) -> list[Judgment]:
    """Rows of one item, as in a file with a row for each rater."""
    rows_of: dict[object, list[Judgment]] = {}
    for judgment in judgments:
        story = judgment.story
        # Where the text tells stories apart, an id may only number the rows.
        identity = repr(story.content), "" if story.context else story.story_id
        endings = tuple(map(tidy, judgment.endings))
        rows_of.setdefault((identity, judgment.system, endings), []).append(judgment)
    varying: dict[str, str] = {}
    for first, *others in rows_of.values():
        for row in others:
            for name, score in row.own_scores.items():
                if score != first.own_scores[name]:
                    varying.setdefault(name, row.place)
    items = [replace(rows[0], ratings=_pooled(rows)) for rows in rows_of.values()]
    if len(items) < len(judgments):
        is_nameless = any(not row.raters_are_named for rows in rows_of.values() for row in rows[1:])
        nameless = " Rows that name no rater count as different raters'." if is_nameless else ""
        notes.add(f"{len(judgments):,} rows were merged into {len(items):,} items.{nameless}")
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
