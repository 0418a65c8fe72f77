"""A whole evaluation: systems in, scores with intervals and tests out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from entscore.errors import InputError
from entscore.metrics.base import Metric
from entscore.metrics.edit_rate import edit_counts
from entscore.scoring.baselines import entrants
from entscore.scoring.comparison import Comparison, Resampling
from entscore.scoring.controls import control_systems
from entscore.scoring.pairing import canonical_order, check_same_stories
from entscore.scoring.results import Contender, Evaluation, Floor, Scores
from entscore.scoring.scorer import Entrant, Measured, Scorer
from entscore.scoring.signature import Parts
from entscore.stats.arrays import Floats
from entscore.stats.resampling import FEW_STORIES, resamples_needed
from entscore.stories import Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of

# The humans' edit rate, in per cent, below which a story falls into each slice.
SLICES = {"light (<20%)": 20, "medium (20-40%)": 40, "heavy (40%+)": np.inf}


@dataclass(frozen=True)
class Protocol:
    baselines: bool = False
    leave_one_out: bool = False
    slices: bool = False
    cleaned: bool = False
    resampling: Resampling = field(default_factory=Resampling)
    controls: bool = False


def evaluate(
    systems: Sequence[System], scorer: Scorer, protocol: Protocol, notes: Notes
) -> Evaluation:
    check_same_stories(systems)
    stories, options = systems[0].stories, protocol.resampling
    totals = dict.fromkeys(system.out_of for system in systems if system.out_of)
    partial = [f"Partial result: {len(stories):,} of {n:,} stories are scored." for n in totals]
    for line in partial:
        notes.add(line)
    names = scorer.computable(stories, notes, insist=True)
    listed = entrants(
        systems,
        notes,
        baselines=protocol.baselines,
        controls=control_systems(stories) if protocol.controls else (),
        leave_one_out=protocol.leave_one_out,
    )
    test = _choose_test(listed, protocol)
    ordered = [stories[index] for index in canonical_order(systems[0])]
    slices = _slice(ordered) if protocol.slices else {}
    held_out = {"leave_one_out": "yes"} if protocol.leave_one_out else {}
    signature = scorer.signature(stories, names, _procedure(systems, protocol, test), **held_out)
    for system in systems:
        if system.used_judge and scorer.uses_judge(names):
            notes.add(f"{system.name} was chosen with a judge, which flatters its EntScore.")
    contenders = _contenders(scorer.measure(listed, names, notes), protocol)
    _note_limits(contenders, slices, options, notes)
    metrics, whole = scorer.records(names), compare_on(contenders, range(len(stories)), options)
    return Evaluation(
        metrics=metrics,
        systems=contenders,
        scores=summarise(whole, contenders, metrics),
        slices={
            name: summarise(compare_on(contenders, part, options), contenders, metrics)
            for name, part in slices.items()
        },
        floors=_floors(whole, contenders, metrics) if protocol.controls else {},
        signature=signature,
        test=test,
        warnings=notes.messages,
        columns=notes.columns,
        partial=partial,
    )


def _choose_test(listed: Sequence[Entrant], protocol: Protocol) -> str:
    """The paired test's name, or nothing where there is one system."""
    chosen, count = protocol.resampling.test, len({(e.system.name, e.role) for e in listed})
    if listed[0].system.own_scores and (protocol.baselines or protocol.controls):
        raise InputError(
            f"The baselines and controls have no values for {option('scores')}. "
            f"Score them in a run of their own, or give {option('metrics')} a function."
        )
    if chosen != "bootstrap" and count == 1:
        raise InputError(
            f"{option('test')} compares systems. "
            f"Give a second file, or {option('baselines', True)}."
        )
    if chosen != "bootstrap" and count < len(listed):
        raise InputError(
            f"{option('test', chosen)} swaps two systems' endings, and cannot take in the variance "
            "between runs. Leave it out."
        )
    if count == 1:
        return ""
    return "randomisation" if len(listed[0].system.stories) < FEW_STORIES else chosen


def _procedure(systems: Sequence[System], protocol: Protocol, test: str) -> Parts:
    options = protocol.resampling
    parts = {"intervals": {"resamples": str(options.resamples), "seed": str(options.seed)}}
    if test:
        parts["test"] = {"paired": test, "correction": "holm"}
    if len({system.name for system in systems}) < len(systems):
        parts["runs"] = {"value": "mean", "test": "welch"}
    if protocol.cleaned:
        parts["input"] = {"clean": "yes"}
    return parts


def _contenders(measured: Sequence[Measured], protocol: Protocol) -> list[Contender]:
    runs: dict[tuple[str, str], list[Measured]] = {}
    for run in measured:
        runs.setdefault((run.system.name, run.role), []).append(run)
    # Testing the controls too would weaken every other test, through Holm's correction.
    is_tested = {"system": True, "copy": protocol.baselines, "human": protocol.leave_one_out}
    return [Contender(own, is_tested.get(role, False)) for (_, role), own in runs.items()]


def _note_limits(
    contenders: Sequence[Contender], slices: dict[str, list[int]], options: Resampling, notes: Notes
) -> None:
    for contender in contenders:
        endings = [sorted(run.system.predictions) for run in contender.runs]
        if any(first == second for first, second in combinations(endings, 2)):
            notes.add(
                f"{contender.name}: two runs have the same endings. Check the files and seeds."
            )
    tested = sum(contender.is_tested for contender in contenders[1:])
    if options.resamples < (needed := resamples_needed(tested)):
        notes.add(
            f"After the correction for {tested:,} comparisons, no difference can be significant "
            f"at {options.resamples:,} resamples. Set {option('resamples')} to {needed:,} or more."
        )
    count = len(contenders[0].runs[0].system.stories)
    small = [name for name, part in slices.items() if len(part) < FEW_STORIES]
    if count < FEW_STORIES:
        stories = count_of(count, "story", "stories")
        notes.add(f"With only {stories}, intervals are too narrow: they need {FEW_STORIES}.")
    elif small:
        notes.add(f"Under {FEW_STORIES} stories, intervals are too narrow: {', '.join(small)}.")


def compare_on(
    contenders: Sequence[Contender], part: Sequence[int], options: Resampling
) -> Comparison:
    """A comparison on the stories at some places of the canonical order."""

    def aligned(run: Measured) -> dict[str, Floats]:
        rows = np.array(canonical_order(run.system))[list(part)]
        return {name: table[rows] for name, table in run.statistics.items()}

    return Comparison([list(map(aligned, contender.runs)) for contender in contenders], options)


def summarise(
    comparison: Comparison, contenders: Sequence[Contender], metrics: Sequence[Metric]
) -> list[Scores]:
    scores = [
        Scores(
            comparison.stories,
            {metric.name: comparison.estimate(index, metric) for metric in metrics},
            {
                metric.name: float(comparison.run_scores(index, metric).std(ddof=1))
                for metric in metrics
                if len(contender.runs) > 1
            },
        )
        for index, contender in enumerate(contenders)
    ]
    tested = [index for index, contender in enumerate(contenders) if index and contender.is_tested]
    for metric in metrics:
        for index, gap in zip(tested, comparison.differences(0, tested, metric), strict=True):
            scores[index].differences[metric.name] = gap
    return scores


def _floors(
    comparison: Comparison, contenders: Sequence[Contender], metrics: Sequence[Metric]
) -> dict[str, Floor]:
    controls = [i for i, one in enumerate(contenders) if one.role in ("copy", "control")]
    systems = [i for i, one in enumerate(contenders) if one.role == "system"]

    def floor(metric: Metric) -> Floor:
        best = max(controls, key=lambda index: comparison.run_scores(index, metric)[0])
        better = comparison.better_than(best, systems, metric)
        failing = [contenders[index].name for index in systems if index not in better]
        return Floor(contenders[best].name, failing)

    return {metric.name: floor(metric) for metric in metrics if metric.higher_is_better}


def _slice(stories: Sequence[Story]) -> dict[str, list[int]]:
    slices: dict[str, list[int]] = {name: [] for name in SLICES}
    for index, story in enumerate(stories):
        if not (story.references and story.original_ending):
            asked = option("slices", True)
            raise InputError(f"{story.place}: {asked} needs references and the original ending.")
        edits, words = np.sum([edit_counts(story, human) for human in story.references], axis=0)
        name = next(name for name, bound in SLICES.items() if 100 * edits / max(words, 1) < bound)
        slices[name].append(index)
    return {name: part for name, part in slices.items() if part}
