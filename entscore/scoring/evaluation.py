"""A whole evaluation: systems in, scores with intervals and tests out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from entscore.errors import InputError
from entscore.metrics.edits import edit_counts
from entscore.scoring.baselines import entrants
from entscore.scoring.comparison import Comparison, Difference, Resampling
from entscore.scoring.scorer import Measured, Scorer
from entscore.scoring.signature import Signature
from entscore.stats.arrays import Estimate
from entscore.stories import Story, System
from entscore.support.notes import Notes

SCHEMA = 1
# The humans' edit rate, in per cent, below which a story falls into each slice.
SLICES = {"light (<20%)": 20, "medium (20-40%)": 40, "heavy (40%+)": np.inf}


@dataclass(frozen=True)
class Protocol:
    baselines: bool = False
    leave_one_out: bool = False
    slices: bool = False
    cleaned: bool = False
    resampling: Resampling = field(default_factory=Resampling)


@dataclass(frozen=True)
class Scores:
    """One system on some stories. `differences` are from the first system, where it is tested."""

    stories: int
    estimates: dict[str, Estimate]
    differences: dict[str, Difference]

    def as_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"stories": self.stories}
        result["scores"] = {name: value._asdict() for name, value in self.estimates.items()}
        if self.differences:
            result["differences"] = {name: gap._asdict() for name, gap in self.differences.items()}
        return result


@dataclass(frozen=True)
class Evaluation:
    metrics: list[str]
    systems: list[Measured]
    scores: list[Scores]
    slices: dict[str, list[Scores]]
    signature: Signature
    test: str
    warnings: list[str]
    columns: dict[str, dict[str, str | list[str]]]
    partial: list[str]

    def as_json(self) -> dict[str, Any]:
        systems = []
        for index, measured in enumerate(self.systems):
            entry = {"name": measured.system.name, **self.scores[index].as_json()}
            entry.update(tested=measured.is_tested, used_judge=measured.system.used_judge)
            if self.slices:
                entry["slices"] = {
                    name: part[index].as_json() for name, part in self.slices.items()
                }
            systems.append(entry)
        return {
            "schema": SCHEMA,
            "signature": str(self.signature),
            "comparison_key": self.signature.key,
            "systems": systems,
            "columns": self.columns,
            "warnings": self.warnings,
        }

    def per_story(self) -> list[dict[str, Any]]:
        return [
            {"system": measured.system.name, "story_id": story.key}
            | {name: float(scores[index]) for name, scores in measured.story_scores.items()}
            for measured in self.systems
            for index, story in enumerate(measured.system.stories)
        ]


def evaluate(
    systems: Sequence[System], scorer: Scorer, protocol: Protocol, notes: Notes
) -> Evaluation:
    check_same_stories(systems)
    stories, options = systems[0].stories, protocol.resampling
    totals = dict.fromkeys(system.out_of for system in systems if system.out_of)
    partial = [f"Partial result: {len(stories):,} of {n:,} stories are scored." for n in totals]
    for line in partial:
        notes.add(line)
    metrics = scorer.computable(stories, notes, insist=True)
    listed = entrants(
        systems, notes, baselines=protocol.baselines, leave_one_out=protocol.leave_one_out
    )
    if options.test != "bootstrap" and len(listed) == 1:
        raise InputError("--test compares systems. Give a second file, or --baselines.")
    ordered = [stories[index] for index in canonical_order(systems[0])]
    slices = _slice(ordered) if protocol.slices else {}
    other = {"intervals": {"resamples": str(options.resamples), "seed": str(options.seed)}}
    if len(listed) > 1:
        other["test"] = {"paired": options.test, "correction": "holm"}
    if protocol.cleaned:
        other["input"] = {"clean": "yes"}
    held_out = {"leave_one_out": "yes"} if protocol.leave_one_out else {}
    signature = scorer.signature(stories, metrics, other, **held_out)
    for system in systems:
        if system.used_judge and {"entscore", "hmean"} & set(metrics):
            notes.add(f"{system.name} was chosen with a judge, which flatters its EntScore.")
    measured = scorer.measure(listed, metrics, notes)
    return Evaluation(
        metrics=metrics,
        systems=measured,
        scores=summarise(measured, metrics, options, list(range(len(stories)))),
        slices={name: summarise(measured, metrics, options, part) for name, part in slices.items()},
        signature=signature,
        test=options.test,
        warnings=notes.messages,
        columns=notes.columns,
        partial=partial,
    )


def canonical_order(system: System) -> list[int]:
    """An order that pairs systems' stories, and keeps intervals the same when rows are shuffled."""
    stories = system.stories
    return sorted(
        range(len(stories)), key=lambda index: (stories[index].content, stories[index].key)
    )


def check_same_stories(systems: Sequence[System]) -> None:
    first = systems[0]
    ours = [first.stories[index] for index in canonical_order(first)]
    for system in systems[1:]:
        theirs = [system.stories[index] for index in canonical_order(system)]
        if [story.content for story in ours] != [story.content for story in theirs]:
            shared = {repr(s.content) for s in ours} & {repr(s.content) for s in theirs}
            odd = next((s for s in [*theirs, *ours] if repr(s.content) not in shared), theirs[0])
            raise InputError(
                f"{first.name} ({len(ours):,} stories) and {system.name} ({len(theirs):,}) are not "
                f"on the same stories: one at {odd.place} is missing from the other, or has other "
                "text or references there. Score them apart, or use --limit."
            )


def summarise(
    measured: Sequence[Measured], metrics: Sequence[str], options: Resampling, part: list[int]
) -> list[Scores]:
    """Scores on the stories at some places of the canonical order."""
    aligned = []
    for one in measured:
        rows = np.array(canonical_order(one.system))[part]
        aligned.append({name: table[rows] for name, table in one.statistics.items()})
    comparison = Comparison(aligned, metrics, options)
    tested = [index for index, one in enumerate(measured) if index and one.is_tested]
    scores = [
        Scores(len(part), {name: comparison.estimate(index, name) for name in metrics}, {})
        for index in range(len(measured))
    ]
    for name in metrics:
        for index, gap in zip(tested, comparison.differences(0, tested, name), strict=True):
            scores[index].differences[name] = gap
    return scores


def _slice(stories: Sequence[Story]) -> dict[str, list[int]]:
    slices: dict[str, list[int]] = {name: [] for name in SLICES}
    for index, story in enumerate(stories):
        if not (story.references and story.original_ending):
            raise InputError(f"{story.place}: --slices needs references and the original ending.")
        edits, words = np.sum([edit_counts(story, human) for human in story.references], axis=0)
        name = next(name for name, bound in SLICES.items() if 100 * edits / max(words, 1) < bound)
        slices[name].append(index)
    return {name: part for name, part in slices.items() if part}
