"""An evaluation as text."""

import json
from collections.abc import Sequence

from entscore.report.table import (
    Cell,
    Table,
    csv_text,
    render,
    show_interval,
    show_p,
)
from entscore.scoring.comparison import Difference
from entscore.scoring.results import Evaluation, Scores
from entscore.support.text import count_of

_FAILURES = {"not_bare": "not a bare ending", "refused": "refused", "cut_off": "cut off"}


def format_evaluation(evaluation: Evaluation, form: str, decimals: int) -> str:
    if form == "json":
        return json.dumps(evaluation.as_json(), indent=2) + "\n"
    parts = {"": evaluation.scores, **evaluation.slices}
    if form == "csv":
        return csv_text([r for part in parts.items() for r in _records(evaluation, *part)])
    layout = _by_metric if form == "table" else _by_system
    tables = [layout(evaluation, scores, name, decimals) for name, scores in parts.items()]
    return render(form, tables, footnotes(evaluation), str(evaluation.signature))


def footnotes(evaluation: Evaluation) -> list[str]:
    lines = []
    if any(scores.differences for scores in evaluation.scores):
        lines.append(
            f"Differences are from {evaluation.systems[0].name}. "
            f"p: {name_test(evaluation)}, two-sided, Holm-corrected within each metric."
        )
    if evaluation.has_runs:
        counts = (f"{s.name}, {len(s.runs)}" for s in evaluation.systems if len(s.runs) > 1)
        lines.append(
            f"± is the standard deviation over runs ({'; '.join(counts)}). "
            "Intervals take in both the stories and the runs."
        )
    lines += [
        f"Not tested: {system.name}, scored against one reference fewer."
        for system in evaluation.systems
        if system.role == "human" and not system.is_tested
    ]
    if lower := [metric.title for metric in evaluation.metrics if metric.direction < 0]:
        lines.append(f"In per cent of endings, where lower is better: {', '.join(lower)}.")
    return lines + control_verdicts(evaluation) + failure_counts(evaluation) + evaluation.partial


def control_verdicts(evaluation: Evaluation) -> list[str]:
    return [
        f"{metric.title}: the best control is '{floor.best}'. "
        f"Not significantly better: {'; '.join(floor.not_beaten_by) or 'none'}."
        for metric in evaluation.metrics
        if (floor := evaluation.floors.get(metric.name))
    ]


def failure_counts(evaluation: Evaluation) -> list[str]:
    lines = []
    for system in evaluation.systems:
        if counts := [f"{n:,} {_FAILURES.get(kind, kind)}" for kind, n in system.failures.items()]:
            lines.append(f"Among the scored replies of {system.name}: {', '.join(counts)}.")
    return lines


def name_test(evaluation: Evaluation) -> str:
    single = f"paired {evaluation.test}"
    if not evaluation.has_runs:
        return single
    are_single = [len(system.runs) == 1 for system in evaluation.systems if system.is_tested]
    mixed = f", or {single} between single runs" if are_single[0] and any(are_single[1:]) else ""
    return f"Welch's t over stories and runs{mixed}"


def show_score(scores: Scores, metric: str, decimals: int = 2) -> str:
    value, deviation = scores.estimates[metric].value, scores.deviations.get(metric)
    return f"{value:.{decimals}f}" + ("" if deviation is None else f" ± {deviation:.{decimals}f}")


def _by_system(
    evaluation: Evaluation, scores: Sequence[Scores], slice_name: str, decimals: int
) -> Table:
    """A row for each system, and under it its difference from the first."""
    rows = []
    for system, own in zip(evaluation.systems, scores, strict=True):
        cells = (
            f"{show_score(own, name, decimals)} {show_interval(low, high, decimals)}"
            for name, (_, low, high) in own.estimates.items()
        )
        rows.append([system.name, *cells])
        if gaps := own.differences.values():
            rows.append(["(difference)", *(" ".join(_show_gap(gap, decimals)) for gap in gaps)])
            rows.append(["(p)", *(show_p(gap.p) for gap in gaps)])
    header = ["System", *(metric.title for metric in evaluation.metrics)]
    return Table(header, rows, title_of(evaluation, scores, slice_name))


def _by_metric(
    evaluation: Evaluation, scores: Sequence[Scores], slice_name: str, decimals: int
) -> Table:
    """A narrow layout for terminals: a row for each metric and system."""
    is_single = len(scores) == 1
    rows: list[list[str]] = []
    for metric in evaluation.metrics:
        if rows and not is_single:
            rows.append([])
        for index, (system, own) in enumerate(zip(evaluation.systems, scores, strict=True)):
            _, low, high = own.estimates[metric.name]
            row = ["" if index else metric.title, *([] if is_single else [system.name])]
            row += [show_score(own, metric.name, decimals), show_interval(low, high, decimals)]
            if gap := own.differences.get(metric.name):
                row += [*_show_gap(gap, decimals), show_p(gap.p)]
            rows.append(row)
    title = title_of(evaluation, scores, slice_name)
    if is_single:
        name = evaluation.systems[0].name
        return Table(["Metric", "Score", "95% interval"], rows, f"{name}: {title}")
    header = ["Metric", "System", "Score", "95% interval", "Diff.", "95% interval", "p"]
    return Table(header, rows, title, labels=2)


def _show_gap(gap: Difference, decimals: int) -> tuple[str, str]:
    return f"{gap.value:+.{decimals}f}", show_interval(gap.low, gap.high, decimals)


def title_of(evaluation: Evaluation, scores: Sequence[Scores], slice_name: str) -> str:
    stories = count_of(scores[0].stories, "story", "stories")
    if slice_name and evaluation.slice_by:
        return f"{stories} with {evaluation.slice_by} = {slice_name}"
    return f"{stories} with {slice_name} human edits" if slice_name else stories


def _records(
    evaluation: Evaluation, slice_name: str, scores: Sequence[Scores]
) -> list[dict[str, Cell]]:
    records = []
    is_compared = any(own.differences for own in scores)
    for system, own in zip(evaluation.systems, scores, strict=True):
        record: dict[str, Cell] = {"system": system.name, "stories": own.stories}
        if evaluation.has_runs:
            record["runs"] = len(system.runs)
        if evaluation.slices:
            record["slice"] = slice_name or "all"
        for name, estimate in own.estimates.items():
            record.update(zip([name, f"{name}_low", f"{name}_high"], estimate, strict=True))
            if evaluation.has_runs:
                record[f"{name}_sd"] = own.deviations.get(name)
            if name in evaluation.floors and system.role == "system" and not slice_name:
                beats = system.name not in evaluation.floors[name].not_beaten_by
                record[f"{name}_beats_controls"] = "yes" if beats else "no"
            if is_compared:
                keys = [f"{name}_{part}" for part in ("diff", "diff_low", "diff_high", "p")]
                record.update(zip(keys, own.differences.get(name, [None] * 4), strict=False))
        if not slice_name:
            record.update({f"replies_{kind}": count for kind, count in system.failures.items()})
        if evaluation.partial:
            record["note"] = " ".join(evaluation.partial)
        records.append({**record, "signature": str(evaluation.signature)})
    return records
