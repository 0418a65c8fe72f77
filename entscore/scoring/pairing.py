"""Putting systems' stories side by side."""

from collections.abc import Sequence
from functools import lru_cache

from entscore.errors import InputError
from entscore.stories import Story, System
from entscore.support.spelling import option


def canonical_order(system: System) -> list[int]:
    """An order that pairs systems' stories, and keeps intervals the same when rows are shuffled."""
    return list(_order(system.stories))


@lru_cache(2)
def _order(stories: tuple[Story, ...]) -> list[int]:
    return sorted(
        range(len(stories)), key=lambda index: (stories[index].content, stories[index].key)
    )


def in_canonical_order(system: System) -> list[Story]:
    return [system.stories[index] for index in canonical_order(system)]


def check_same_stories(systems: Sequence[System]) -> None:
    first = systems[0]
    ours = in_canonical_order(first)
    for system in systems[1:]:
        theirs = in_canonical_order(system)
        if ours != theirs and [s.content for s in ours] != [s.content for s in theirs]:
            shared = {repr(s.content) for s in ours} & {repr(s.content) for s in theirs}
            odd = next((s for s in [*theirs, *ours] if repr(s.content) not in shared), theirs[0])
            raise InputError(
                f"{first.name} ({len(ours):,} stories) and {system.name} ({len(theirs):,}) are not "
                f"on the same stories: one at {odd.place} is missing from the other, or has other "
                f"text or references there. Add {option('common', True)} for the stories that they "
                f"share, with {option('data')} if their references differ."
            )


def check_same_initials(systems: Sequence[System]) -> None:
    """For a run that reads them: stories are otherwise the same without."""
    for first, *others in zip(*map(in_canonical_order, systems), strict=True):
        if odd := next((story for story in others if story.initial != first.initial), None):
            raise InputError(
                f"{odd.place}: the initial sentence is not that of {first.place}. "
                f"Give the stories once, with {option('data')}."
            )
