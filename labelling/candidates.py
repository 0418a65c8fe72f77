"""Endings that are to be labelled, as rows that keep their text beside their stored form."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from random import Random
from typing import Any

from entscore.io.labelled import stored_row
from entscore.judge.verdict import Judge
from entscore.perturbations.blind_edits import BlindEdits
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.text import split_sentences

Row = dict[str, Any]
# How often each source is drawn.
SHARES = {
    "people": 26,
    "copy": 24,
    "undone": 32,
    "edited-under-initial": 11,
    "original-under-initial": 3,
    "shortened": 4,
    "blind-edit": 3,
}
_MOSTLY_FIT = ("people", "edited-under-initial", "original-under-initial", "shortened")


def candidate(story: Story, ending: str, source: str, data: str) -> Row:
    is_initial = source.endswith("under-initial")
    stored = {"data": data, **({"under": "initial"} if is_initial else {})}
    return {
        "source": source,
        "context": story.initial_context if is_initial else story.context,
        "ending": ending,
        "stored": stored | stored_row(story, ending),
    }


def from_people(story: Story, data: str, count: int, rng: Random) -> Iterator[Row]:
    """The story's own endings, and mixtures of them."""
    original, edited, edits = story.original_ending, rng.choice(story.references), BlindEdits(rng)
    parts = split_sentences(rng.choice([original, edited]))
    is_bridged = rng.random() < 0.4
    endings = {
        "people": edited,
        "copy": original,
        "undone": _undo_some_edits(original, edited, rng),
        "edited-under-initial": edited,
        "original-under-initial": original,
        "shortened": " ".join(rng.choice([parts[:1], parts[:2], parts[-1:], parts[1:]])),
        "blind-edit": edits.bridge(original, story.premise)
        if is_bridged
        else edits.mechanical(original),
    }
    left = [source for source, ending in endings.items() if ending]
    for _ in range(count):
        [source] = rng.choices(left, [SHARES[name] for name in left])
        left.remove(source)
        yield candidate(story, endings[source], source, data)


def most_surprising(rows: Sequence[Row], judge: Judge, count: int, notes: Notes) -> list[Row]:
    """Where a judge is unsure, or goes against what the writer meant or the source suggests."""
    verdicts = judge.judge_pairs([(row["context"], row["ending"]) for row in rows], notes)
    surprise = [
        abs(verdict.fit - row.get("meant_to_fit", row["source"] in _MOSTLY_FIT))
        for row, verdict in zip(rows, verdicts, strict=True)
    ]
    return [rows[i] for i in sorted(range(len(rows)), key=lambda i: -surprise[i])[:count]]


def _undo_some_edits(original: str, edited: str, rng: Random) -> str:
    """Whole sentences or else runs of words. With a single edit, there is no such ending."""
    old, new = split_sentences(original), split_sentences(edited)
    runs = list(zip(old, new, strict=True)) if len(old) == len(new) else []
    if sum(a != b for a, b in runs) < 2 or rng.random() < 0.35:
        old, new = original.split(), edited.split()
        steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        runs = [(" ".join(old[a:b]), " ".join(new[c:d])) for _, a, b, c, d in steps]
    changed = [index for index, (a, b) in enumerate(runs) if a != b]
    if len(changed) < 2:
        return ""
    undone = rng.sample(changed, rng.randint(1, len(changed) - 1))
    return " ".join(filter(None, (a if i in undone else b for i, (a, b) in enumerate(runs))))
