"""Runs cut down to the stories that they all have."""

from collections import Counter
from dataclasses import replace
from itertools import compress

from entscore.errors import InputError
from entscore.io.predictions.matching import RawRun
from entscore.stories import System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of


def on_common_stories(runs: list[RawRun], notes: Notes) -> list[RawRun]:
    keys = [_story_keys(run.system) for run in runs]
    shared = set(keys[0]).intersection(*keys)
    sizes = ", ".join(f"{run.label} has {len(run.replies):,}" for run in runs)
    if not shared:
        raise InputError(
            f"The systems share no story with the same text and references ({sizes}). To score "
            f"them all against one set of references, name it with {option('data')}."
        )
    notes.add(f"Scored on the {count_of(len(shared), 'story', 'stories')} in common ({sizes}).")
    total = max(len(set().union(*keys)), *(run.system.out_of or 0 for run in runs))
    cut = []
    for run, own in zip(runs, keys, strict=True):
        is_shared, scores = [key in shared for key in own], run.system.own_scores
        system = replace(
            run.system,
            stories=tuple(compress(run.system.stories, is_shared)),
            own_scores={column: tuple(compress(scores[column], is_shared)) for column in scores},
            out_of=total if len(shared) < total else None,
        )
        left_out = [s for s, key in zip(run.system.stories, own, strict=True) if key not in shared]
        replies, following = list(compress(run.replies, is_shared)), [*left_out, *run.following]
        cut.append(run._replace(system=system, replies=replies, following=following[:3]))
    return cut


def _story_keys(system: System) -> list[tuple[str, int]]:
    """Each story's content, numbered where it occurs again under another id."""
    seen: Counter[str] = Counter()
    keys = []
    for content in (repr(story.content) for story in system.stories):
        seen[content] += 1
        keys.append((content, seen[content]))
    return keys
