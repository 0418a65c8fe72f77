"""Why the judge scores one ending as it does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from entscore.errors import InputError
from entscore.judge.verdict import Judge, Verdict
from entscore.metrics.faults.conflicts import conflicting
from entscore.metrics.faults.rates import needless_edits, sentence_verdicts
from entscore.metrics.faults.thresholds import THRESHOLDS
from entscore.scoring.signature import Signature, describe_stories
from entscore.settings import check_choice
from entscore.stories import Case, Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import is_blank, plain_quotes, split_sentences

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
    """The verdict and the faults, the score without each sentence, and in the initial context."""
    for field in judge.needs:
        if not getattr(story, field):
            part = "counterfactual" if field == "context" else field.replace("_", " ")
            raise InputError(f"{story.place}: the judge needs the story's {part}. Add it.")
    case = Case(story, "" if is_blank(ending) else plain_quotes(ending))
    sentences = split_sentences(case.prediction)
    shortened = [" ".join(sentences[:i] + sentences[i + 1 :]) for i in range(len(sentences))]
    cases = [case, *(Case(story, text) for text in shortened)]
    if story.initial:
        cases.append(case._replace(story=replace(story, counterfactual=story.initial)))
    verdict, *rest = judge.judge(cases, notes)
    if verdict.was_cut:
        notes.add("The text was cut to the judge's length.")
    rows: list[dict[str, Any]] = [
        {"text": text, "without": 100 * other.fit, "change": 100 * (other.fit - verdict.fit)}
        for text, other in zip(sentences, rest, strict=False)
    ]
    if verdict.sentences:
        [needless] = needless_edits(
            [case.with_only({*judge.needs, "original_ending"})], judge, notes
        )
        for row, found in zip(rows, sentence_verdicts(case, verdict, needless), strict=True):
            row.update(found)
    blamed = _blamed(verdict, [other.fit for other in rest[: len(sentences)]])
    parts = {"data": describe_stories([story], judge.needs), "entscore": judge.describe()}
    return {
        "schema": SCHEMA,
        "signature": str(Signature(parts, {})),
        "story_id": story.key,
        "context": story.context,
        "entscore": 100 * verdict.fit,
        "under_initial_context": 100 * rest[-1].fit if story.initial else None,
        "sentences": rows,
        "objects_to": None if blamed is None else blamed + 1,
        "reason": verdict.reason or None,
        "columns": notes.columns,
        "warnings": notes.messages,
    }


def _blamed(verdict: Verdict, without: Sequence[float]) -> int | None:
    """The sentence that conflicts most, or else the one without which the ending would fit."""
    if verdict.sentences:
        return min(conflicting(verdict), key=verdict.sentences.__getitem__, default=None)
    mending = [place for place, fit in enumerate(without) if verdict.fit < THRESHOLDS.ending <= fit]
    return max(mending, key=without.__getitem__, default=None)
