"""An evaluation as text."""

import json
from collections.abc import Sequence

from entscore.metrics import METRICS
from entscore.report.table import (
    Cell,
    Table,
    csv_text,
    render,
    show_estimate,
    show_interval,
    show_p,
)
from entscore.scoring.evaluation import Evaluation, Scores
from entscore.support.text import count_of


def format_evaluation(evaluation: Evaluation, form: str) -> str:
    if form == "json":
        return json.dumps(evaluation.as_json(), indent=2) + "\n"
    parts = {"": evaluation.scores, **evaluation.slices}
    if form == "csv":
        return csv_text([r for part in parts.items() for r in _records(evaluation, *part)])
    layout = _by_metric if form == "table" else by_system
    tables = [layout(evaluation, scores, name) for name, scores in parts.items()]
    return render(form, tables, footnotes(evaluation), str(evaluation.signature))


def footnotes(evaluation: Evaluation) -> list[str]:
    lines = []
    if any(scores.differences for scores in evaluation.scores):
        lines.append(
            f"Differences are from {evaluation.systems[0].system.name}. "
            f"p: paired {evaluation.test}, two-sided, Holm-corrected within each metric."
        )
    lines += [
        f"Not tested: {measured.system.name}, scored against one reference fewer."
        for measured in evaluation.systems
        if not measured.is_tested
    ]
    return lines + evaluation.partial


def by_system(evaluation: Evaluation, scores: Sequence[Scores], slice_name: str = "") -> Table:
    """A paper's layout: a row for each system, and under it its difference from the first."""
    rows = []
    for measured, own in zip(evaluation.systems, scores, strict=True):
        cells = map(show_estimate, own.estimates.values())
        rows.append([measured.system.name, *cells])
        if own.differences:
            gaps = own.differences.values()
            rows.append(
                ["(difference)", *(f"{g.value:+.2f} {show_interval(g.low, g.high)}" for g in gaps)]
            )
            rows.append(["(p)", *(show_p(gap.p) for gap in gaps)])
    header = ["System", *(METRICS[name].title for name in evaluation.metrics)]
    return Table(header, rows, _title(scores, slice_name))


def _by_metric(evaluation: Evaluation, scores: Sequence[Scores], slice_name: str) -> Table:
    """A narrow layout for terminals: a row for each metric and system."""
    is_single = len(scores) == 1
    rows: list[list[str]] = []
    for name in evaluation.metrics:
        if rows and not is_single:
            rows.append([])
        for index, (measured, own) in enumerate(zip(evaluation.systems, scores, strict=True)):
            value, low, high = own.estimates[name]
            row = ["" if index else METRICS[name].title, *[measured.system.name] * (not is_single)]
            row += [f"{value:.2f}", show_interval(low, high)]
            if gap := own.differences.get(name):
                row += [f"{gap.value:+.2f}", show_interval(gap.low, gap.high), show_p(gap.p)]
            rows.append(row)
    title = _title(scores, slice_name)
    if is_single:
        name = evaluation.systems[0].system.name
        return Table(["Metric", "Score", "95% interval"], rows, f"{name}: {title}")
    header = ["Metric", "System", "Score", "95% interval", "Diff.", "95% interval", "p"]
    return Table(header, rows, title, labels=2)


def _title(scores: Sequence[Scores], slice_name: str) -> str:
    stories = count_of(scores[0].stories, "story", "stories")
    return f"{stories} with {slice_name} human edits" if slice_name else stories


def _records(
    evaluation: Evaluation, slice_name: str, scores: Sequence[Scores]
) -> list[dict[str, Cell]]:
    records = []
    is_compared = any(own.differences for own in scores)
    for measured, own in zip(evaluation.systems, scores, strict=True):
        record: dict[str, Cell] = {"system": measured.system.name, "stories": own.stories}
        if evaluation.slices:
            record["slice"] = slice_name or "all"
        for name, estimate in own.estimates.items():
            record.update(zip([name, f"{name}_low", f"{name}_high"], estimate, strict=True))
            if is_compared:
                keys = [f"{name}_{part}" for part in ("diff", "diff_low", "diff_high", "p")]
                record.update(zip(keys, own.differences.get(name, [None] * 4), strict=False))
        if evaluation.partial:
            record["note"] = " ".join(evaluation.partial)
        records.append({**record, "signature": str(evaluation.signature)})
    return records
