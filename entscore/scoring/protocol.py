"""The protocol of `eval`: which rows, slices and tests are made of a scorer's statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from entscore.errors import InputError
from entscore.metrics.base import Metric
from entscore.scoring.baselines import copy_system, human_system
from entscore.scoring.comparison import Comparison, Resampling
from entscore.scoring.controls import control_systems
from entscore.scoring.measured import Measured, refuse_cut
from entscore.scoring.pairing import canonical_order, check_same_initials, check_same_stories
from entscore.scoring.results import Evaluation, Floor, ResultRow, Scores
from entscore.scoring.scorer import Scorer
from entscore.scoring.signature import Parts
from entscore.scoring.slices import choose_slices
from entscore.stats.arrays import Floats
from entscore.stats.resampling import FEW_STORIES, resamples_needed
from entscore.stories import Role, Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option


@dataclass(frozen=True)
class Protocol:
    baselines: bool = False
    leave_one_out: bool = False
    slices: bool = False
    # How the predictions were read, for the signature: clean, extract and force.
    input: Mapping[str, str] = field(default_factory=dict)
    resampling: Resampling = field(default_factory=Resampling)
    controls: bool = False
    # The column that `Story.group` was read from.
    slice_by: str | None = None


def evaluate(
    systems: Sequence[System], scorer: Scorer, protocol: Protocol, notes: Notes
) -> Evaluation:
    stories, is_forced = systems[0].stories, "force" in protocol.input
    check_same_stories(systems)
    totals = dict.fromkeys(system.out_of for system in systems if system.out_of)
    partial = [f"Partial result: {len(stories):,} of {n:,} stories are scored." for n in totals]
    for line in partial:
        notes.add(line)
    names = scorer.computable(stories, notes, insist=True)
    if "initial" in scorer.needs(names):
        check_same_initials(systems)
    listed = [*systems, *_added_systems(stories, protocol, notes)]
    test, options = _choose_test(listed, protocol), _enough_resamples(listed, protocol, notes)
    slices = choose_slices(systems, protocol.slices, protocol.slice_by)
    held_out = {"leave_one_out": "yes"} if protocol.leave_one_out else {}
    procedure = _procedure(systems, options, test, protocol.input)
    signature = scorer.signature(stories, names, procedure, **held_out)
    for system in systems:
        if system.used_judge and scorer.uses_judge(names):
            notes.add(f"{system.name} was chosen with a judge, which flatters its EntScore.")
    measured = scorer.measure(listed, names, notes, leave_one_out=protocol.leave_one_out)
    if not is_forced:
        refuse_cut(measured)
    rows = _rows(measured, protocol)
    metrics, whole = scorer.records(names), compare_on(rows, range(len(stories)), options)
    return Evaluation(
        metrics=metrics,
        systems=rows,
        scores=summarise(whole, rows, metrics),
        slices={
            name: summarise(compare_on(rows, part, options), rows, metrics)
            for name, part in slices.items()
        },
        floors=_floors(whole, rows, metrics) if protocol.controls else {},
        signature=signature,
        test=test,
        warnings=notes.messages,
        columns=notes.columns,
        partial=partial,
        slice_by=protocol.slice_by,
    )


def _added_systems(stories: Sequence[Story], protocol: Protocol, notes: Notes) -> list[System]:
    added = [copy_system(stories)] if protocol.baselines or protocol.controls else []
    if protocol.controls:
        added += control_systems(stories)
    if protocol.baselines and min(len(story.references) for story in stories) < 2:
        notes.add("Left out the human endings: that row needs two references or more a story.")
    elif protocol.baselines:
        added.append(human_system(stories))
    return added


def _choose_test(listed: Sequence[System], protocol: Protocol) -> str:
    """The paired test's name, or nothing where there is one system."""
    chosen, count = protocol.resampling.test, len({(one.name, one.role) for one in listed})
    if listed[0].own_scores and (protocol.baselines or protocol.controls):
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
    return "randomisation" if len(listed[0].stories) < FEW_STORIES else chosen


def _enough_resamples(listed: Sequence[System], protocol: Protocol, notes: Notes) -> Resampling:
    """With too few, no difference could be significant after Holm's correction."""
    roles = [role for _, role in {(system.name, system.role) for system in listed}]
    against_first = sum(_is_tested(role, protocol) for role in roles) - 1
    comparisons = max(against_first, roles.count("system") if protocol.controls else 0)
    needed = resamples_needed(comparisons)
    if protocol.resampling.resamples >= needed:
        return protocol.resampling
    notes.add(f"Took {needed:,} resamples, which {comparisons:,} comparisons need.")
    return replace(protocol.resampling, resamples=needed)


def _procedure(
    systems: Sequence[System], options: Resampling, test: str, read: Mapping[str, str]
) -> Parts:
    parts = {"intervals": {"resamples": str(options.resamples), "seed": str(options.seed)}}
    if test:
        parts["test"] = {"paired": test, "correction": "holm"}
    if len({system.name for system in systems}) < len(systems):
        parts["runs"] = {"value": "mean", "test": "welch"}
    if read:
        parts["input"] = dict(read)
    return parts


def _is_tested(role: Role, protocol: Protocol) -> bool:
    """Testing the controls too would weaken every other test, through Holm's correction."""
    tested = {"system": True, "copy": protocol.baselines, "human": protocol.leave_one_out}
    return tested.get(role, False)


def _rows(measured: Sequence[Measured], protocol: Protocol) -> list[ResultRow]:
    runs: dict[tuple[str, Role], list[Measured]] = {}
    for run in measured:
        runs.setdefault((run.system.name, run.system.role), []).append(run)
    return [ResultRow(own, _is_tested(role, protocol)) for (_, role), own in runs.items()]


def compare_on(rows: Sequence[ResultRow], part: Sequence[int], options: Resampling) -> Comparison:
    """A comparison on the stories at some places of the canonical order."""

    def aligned(run: Measured) -> dict[str, Floats]:
        places = np.array(canonical_order(run.system))[list(part)]
        return {name: table[places] for name, table in run.statistics.items()}

    fixed = [index for index, row in enumerate(rows) if row.role != "system"]
    return Comparison([list(map(aligned, row.runs)) for row in rows], options, fixed)


def summarise(
    comparison: Comparison, rows: Sequence[ResultRow], metrics: Sequence[Metric]
) -> list[Scores]:
    scores = [
        Scores(
            comparison.stories,
            {metric.name: comparison.estimate(index, metric) for metric in metrics},
            {
                metric.name: float(comparison.run_scores(index, metric).std(ddof=1))
                for metric in metrics
                if len(row.runs) > 1
            },
        )
        for index, row in enumerate(rows)
    ]
    tested = [index for index, row in enumerate(rows) if index and row.is_tested]
    for metric in metrics:
        for index, gap in zip(tested, comparison.differences(0, tested, metric), strict=True):
            scores[index].differences[metric.name] = gap
    return scores


def _floors(
    comparison: Comparison, rows: Sequence[ResultRow], metrics: Sequence[Metric]
) -> dict[str, Floor]:
    controls = [i for i, one in enumerate(rows) if one.role in ("copy", "control")]
    systems = [i for i, one in enumerate(rows) if one.role == "system"]

    def floor(metric: Metric) -> Floor:
        best = max(controls, key=lambda i: comparison.run_scores(i, metric)[0])
        better = comparison.better_than(best, systems, metric)
        failing = [rows[index].name for index in systems if index not in better]
        return Floor(rows[best].name, failing)

    # On each rate of faults some control is near 0, by having the other faults instead.
    return {metric.name: floor(metric) for metric in metrics if metric.direction > 0}
