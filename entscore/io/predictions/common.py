"""Systems cut down to the stories that they all have."""

from collections import Counter
from dataclasses import replace
from itertools import compress

from entscore.errors import InputError
from entscore.stories import System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of


def on_common_stories(systems: list[System], notes: Notes) -> list[System]:
    keys = list(map(_story_keys, systems))
    shared = set(keys[0]).intersection(*keys)
    sizes = ", ".join(f"{f'{s.name} {s.run}'.strip()} has {len(s.stories):,}" for s in systems)
    if not shared:
        raise InputError(
            f"The systems share no story with the same text and references ({sizes}). To score "
            f"them all against one set of references, name it with {option('data')}."
        )
    notes.add(f"Scored on the {count_of(len(shared), 'story', 'stories')} in common ({sizes}).")
    total = max(len(set().union(*keys)), *(system.out_of or 0 for system in systems))
    cut = []
    for system, own in zip(systems, keys, strict=True):
        is_shared = [key in shared for key in own]
        cut.append(
            replace(
                system,
                stories=tuple(compress(system.stories, is_shared)),
                predictions=tuple(compress(system.predictions, is_shared)),
                samples=tuple(compress(system.samples, is_shared)),
                own_scores={
                    column: tuple(compress(scores, is_shared))
                    for column, scores in system.own_scores.items()
                },
                out_of=total if len(shared) < total else None,
            )
        )
    return cut


def _story_keys(system: System) -> list[tuple[str, int]]:
    """Each story's content, numbered where it occurs again under another id."""
    seen: Counter[str] = Counter()
    keys = []
    for content in (repr(story.content) for story in system.stories):
        seen[content] += 1
        keys.append((content, seen[content]))
    return keys
