"""Why the judge scores one ending as it does."""

from collections.abc import Sequence
from typing import Any

from entscore.errors import InputError
from entscore.judge.verdict import Judge
from entscore.scoring.signature import Signature, describe_stories
from entscore.settings import check_choice
from entscore.stories import Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import is_blank, split_sentences

SCHEMA = 1


def pick_ending(systems: Sequence[System], name: str | None, story: str) -> tuple[Story, str]:
    """`story` is an id, or a place counted from 1. Of several runs, the first is taken."""
    by_name = {system.name: system for system in reversed(systems)}
    name = name or (systems[0].name if len(by_name) == 1 else "")
    check_choice(option("system"), name, tuple(reversed(by_name)))
    system = by_name[name]
    places = {str(index + 1): index for index in range(len(system.stories))}
    places.update({one.key: index for index, one in enumerate(system.stories)})
    if story not in places:
        raise InputError(f"No story '{story}'. Give a story_id, or 1 to {len(system.stories):,}.")
    return system.stories[places[story]], system.predictions[places[story]]


def explain(story: Story, ending: str, judge: Judge, notes: Notes) -> dict[str, Any]:
    """The score, the score without each sentence in turn, and the score in the initial context."""
    if not story.context:
        raise InputError(f"{story.place}: the judge needs the story's counterfactual. Add it.")
    sentences = [] if is_blank(ending) else split_sentences(ending)
    shortened = [" ".join(sentences[:i] + sentences[i + 1 :]) for i in range(len(sentences))]
    pairs = [(story.context, text) for text in [" ".join(sentences), *shortened]]
    pairs += [(story.initial_context, " ".join(sentences))] * bool(story.initial)
    judged = judge.judge_pairs(pairs, notes)
    if any(verdict.was_cut for verdict in judged):
        notes.add("The text was cut to the judge's length.")
    score, *rest = (100 * verdict.fit for verdict in judged)
    rows: list[dict[str, Any]] = [
        {"text": text, "without": without, "change": without - score}
        for text, without in zip(sentences, rest, strict=False)
    ]
    worst = max(range(len(rows)), key=lambda index: rows[index]["change"], default=None)
    parts = {"data": describe_stories([story], {"context"}), "entscore": judge.describe()}
    return {
        "schema": SCHEMA,
        "signature": str(Signature(parts, {})),
        "story_id": story.key,
        "context": story.context,
        "entscore": score,
        "under_initial_context": rest[-1] if story.initial else None,
        "sentences": rows,
        "objects_to": worst + 1 if worst is not None and rows[worst]["change"] > 0 else None,
        "columns": notes.columns,
        "warnings": notes.messages,
    }
