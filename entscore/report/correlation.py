"""Agreement with human judgments, as text and as a plot."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from entscore.analysis.correlation import Correlation
from entscore.report.table import Table, csv_text, printable, render, show_estimate, show_p
from entscore.support.atomic import replacing

PLOT_FORMATS = ("png", "svg", "pdf")
_LEVELS = {"item": "item level", "story": "within a story", "system": "system level"}
_UNDEFINED = "undefined"


def format_correlation(correlation: Correlation, form: str) -> str:
    result, titles = correlation.result, correlation.titles
    if form == "json":
        return json.dumps(result, indent=2) + "\n"
    cells = [(n, kind, cell) for n, row in result["metrics"].items() for kind, cell in row.items()]
    if form == "csv":
        setting = {key: result[key] for key in ("aspect", "level", "combine", "items", "signature")}
        return csv_text([{"metric": n, "figure": k, **cell, **setting} for n, k, cell in cells])
    title = (
        f"{result['aspect']}: {result['items']:,} items of {result['stories']:,} stories, "
        f"{_LEVELS[result['level']]}, raters combined by {result['combine']}"
    )
    layout = _preference_tables if result["kind"] == "preferences" else _rating_tables
    tables, notes = layout(result, titles, title)
    reasons = {
        f"{titles[name]} is undefined: {cell['undefined']}.": None
        for name, _, cell in cells
        if "undefined" in cell
    }
    notes = [*reasons, "Brackets are 95% intervals, from resampling whole stories.", *notes]
    return render(form, [*tables, _agreement(result["agreement"])], notes, result["signature"])


def _estimate(cell: dict[str, Any], digits: int) -> str:
    if cell["value"] is None:
        return _UNDEFINED
    return show_estimate([cell["value"], cell["low"], cell["high"]], digits)


def _p(value: float | None) -> str:
    return "" if value is None else show_p(value)


def _rating_tables(
    result: dict[str, Any], titles: dict[str, str], title: str
) -> tuple[list[Table], list[str]]:
    metrics = result["metrics"].items()
    rows = [[titles[n], *(_estimate(cell, 3) for cell in row.values())] for n, row in metrics]
    header = ["Metric", "Pearson", "Spearman", "Kendall"]
    if result["level"] == "story":
        header.append("Stories")
        for row, (_, cells) in zip(rows, metrics, strict=True):
            row.append(f"{cells['pearson']['stories']:,}")
    tests = [
        [titles[name], *(_p(cell[key]) for key in ("p", "p_independent") for cell in row.values())]
        for name, row in metrics
    ]
    test_header = [*header[:4], *(f"{name}*" for name in header[1:4])]
    tables = [Table(header, rows, title), Table(test_header, tests, "p-values")]
    if pairs := result["comparisons"]:
        gaps = [
            [
                *(titles[pair["first"]], titles[pair["second"]]),
                _UNDEFINED if pair["difference"] is None else f"{pair['difference']:+.3f}",
                *(_p(pair["p"]), _p(pair["p_williams"])),
            ]
            for pair in pairs
        ]
        header = ["Metric", "Against", "Difference", "p", "Williams' p*"]
        tables.append(Table(header, gaps, "Differences in Pearson", labels=2))
    permuted = "the systems" if result["level"] == "system" else "whole stories"
    return tables, [
        f"p: two-sided and uncorrected, by permuting {permuted}.",
        "*: assumes that the items are independent, which endings of one story are not.",
    ]


def _preference_tables(
    result: dict[str, Any], titles: dict[str, str], title: str
) -> tuple[list[Table], list[str]]:
    metrics = result["metrics"]
    rows = [[titles[n], *(_estimate(c, 1) for c in row.values())] for n, row in metrics.items()]
    decided = next(iter(metrics.values()))["accuracy"]["pairs"]
    return [Table(["Metric", "Accuracy", "With ties"], rows, title)], [
        f"Accuracy: on the {decided:,} pairs where the raters chose one; a metric's tie is half.",
        "With ties: on all pairs; a metric must tie where the raters said both.",
    ]


def _agreement(agreement: dict[str, Any]) -> Table:
    figures = {
        "Krippendorff's alpha": agreement["krippendorff_alpha"],
        "Fleiss' kappa": agreement["fleiss_kappa"],
        **{f"Pearson, {r} against the rest": v for r, v in agreement["against_the_rest"].items()},
    }
    rows = [[name, _UNDEFINED if v is None else f"{v:.3f}"] for name, v in figures.items()]
    return Table(["Figure", "Value"], rows, "Agreement between raters")


def write_plot(correlation: Correlation, path: Path) -> None:
    """A panel for each metric: its score of each item against the item's rating."""
    from matplotlib.figure import Figure

    result, ratings = correlation.result, correlation.ratings
    columns = min(len(correlation.scores), 4)
    rows = -(-len(correlation.scores) // columns)
    figure = Figure(figsize=(3.2 * columns, 2.9 * rows), layout="constrained")
    # Ratings take few values, so points are spread sideways to be seen.
    spread = np.random.default_rng(0).uniform(-0.02, 0.02, len(ratings)) * np.ptp(ratings)
    levels = np.unique(ratings)
    for index, (name, scores) in enumerate(correlation.scores.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.scatter(ratings + spread, scores, s=9, alpha=0.35, color="#2a6fb0", linewidths=0)
        means = [scores[ratings == level].mean() for level in levels]
        axes.plot(levels, means, color="#c2491d", marker="o", markersize=3, linewidth=1)
        gap = " (A - B)" * (result["kind"] == "preferences")
        axes.set_title(printable(correlation.titles[name]) + gap, parse_math=False)
        axes.set_xlabel(printable(f"{result['aspect']} ({result['combine']})"), parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=150)
