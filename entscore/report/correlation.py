"""Agreement with human judgments, as text and as a plot."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from entscore.analysis.correlation import Correlation
from entscore.report.table import Table, csv_text, printable, render, show_estimate, show_p
from entscore.support.atomic import replacing

LEVEL_TITLES = {"item": "item level", "story": "within a story", "system": "system level"}
BRACKETS = "Brackets are 95% intervals, from resampling whole stories."
_UNDEFINED = "undefined"
_COEFFICIENTS = ("Pearson", "Spearman", "Kendall")
_MOST_POINTS = 30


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
        f"{LEVEL_TITLES[result['level']]}, raters combined by {result['combine']}"
    )
    tables, notes = [metric_table(result, titles, title)], metric_notes(result, titles)
    if result["kind"] == "ratings":
        tables += _test_tables(result, titles)
        permuted = "the systems" if result["level"] == "system" else "whole stories"
        notes += [
            f"p: two-sided and uncorrected, by permuting {permuted}.",
            "*: assumes that the items are independent, which endings of one story are not.",
        ]
    if result["mean_ratings"]:
        tables.append(means_table(result["mean_ratings"], "Systems"))
    tables.append(agreement_table(result["agreement"], "Agreement between raters"))
    return render(form, tables, [BRACKETS, *notes], result["signature"])


def show_cell(cell: dict[str, Any] | float | None, digits: int) -> str:
    """A figure, with its interval if it has one."""
    if not isinstance(cell, dict):
        return _UNDEFINED if cell is None else f"{cell:.{digits}f}"
    if cell["value"] is None or cell["low"] is None:
        return show_cell(cell["value"], digits)
    return show_estimate([cell["value"], cell["low"], cell["high"]], digits)


def show_optional_p(value: float | None) -> str:
    return "" if value is None else show_p(value)


def metric_table(result: dict[str, Any], titles: dict[str, str], title: str) -> Table:
    metrics = result["metrics"].items()
    is_paired = result["kind"] == "preferences"
    header = ["Accuracy", "With ties"] if is_paired else list(_COEFFICIENTS)
    digits = 1 if is_paired else 3
    rows = [[titles[n], *(show_cell(cell, digits) for cell in row.values())] for n, row in metrics]
    if result["level"] == "story":
        header.append("Stories")
        for row, (_, cells) in zip(rows, metrics, strict=True):
            row.append(f"{cells['pearson']['stories']:,}")
    return Table(["Metric", *header], rows, title)


def metric_notes(result: dict[str, Any], titles: dict[str, str]) -> list[str]:
    reasons = {
        f"{titles[name]} is undefined: {cell['undefined']}.": None
        for name, row in result["metrics"].items()
        for cell in row.values()
        if "undefined" in cell
    }
    if result["kind"] == "ratings":
        lower = ", ".join(titles[name] for name in result["lower_is_better"])
        sign = f"{lower}: lower is better, so agreement is negative. Differences reverse the sign."
        return [*reasons, sign] if lower else list(reasons)
    decided = next(iter(result["metrics"].values()))["accuracy"]["pairs"]
    return [
        *reasons,
        f"Accuracy: on the {decided:,} pairs where the raters chose one; a metric's tie is half.",
        "With ties: on all pairs; a metric must tie where the raters said both.",
    ]


def means_table(means: dict[str, Any], title: str) -> Table:
    rows = [[name, show_cell(cell, 2), f"{cell['items']:,}"] for name, cell in means.items()]
    return Table(["System", "Mean rating", "Items"], rows, title)


def agreement_table(agreement: dict[str, Any], title: str) -> Table:
    figures = {
        "Krippendorff's alpha": agreement["krippendorff_alpha"],
        "Fleiss' kappa": agreement["fleiss_kappa"],
        **{f"Pearson, {r} against the rest": v for r, v in agreement["against_the_rest"].items()},
    }
    return Table(["Figure", "Value"], [[n, show_cell(v, 3)] for n, v in figures.items()], title)


def _test_tables(result: dict[str, Any], titles: dict[str, str]) -> list[Table]:
    kinds = ("p", "p_independent")
    tests = [
        [titles[name], *(show_optional_p(cell[key]) for key in kinds for cell in row.values())]
        for name, row in result["metrics"].items()
    ]
    header = ["Metric", *_COEFFICIENTS, *(f"{name}*" for name in _COEFFICIENTS)]
    tables = [Table(header, tests, "p-values")]
    if pairs := result["comparisons"]:
        gaps = [
            [
                *(titles[pair["first"]], titles[pair["second"]]),
                _UNDEFINED if pair["difference"] is None else f"{pair['difference']:+.3f}",
                *(show_optional_p(pair["p"]), show_optional_p(pair["p_williams"])),
            ]
            for pair in pairs
        ]
        header = ["Metric", "Against", "Difference", "p", "Williams' p*"]
        tables.append(Table(header, gaps, "Differences in Pearson", labels=2))
    return tables


def write_plot(correlation: Correlation, path: Path) -> None:
    """A panel for each metric: its score of each item against the item's rating."""
    from matplotlib.figure import Figure

    result, ratings = correlation.result, correlation.ratings
    columns = min(len(correlation.scores), 4)
    rows = -(-len(correlation.scores) // columns)
    figure = Figure(figsize=(3.2 * columns, 2.9 * rows), layout="constrained")
    # Ratings take few values, so points are spread sideways to be seen.
    spread = np.random.default_rng(0).uniform(-0.02, 0.02, len(ratings)) * np.ptp(ratings)
    # The line joins the mean scores at each rating or, for continuous ratings, in each tenth.
    levels = np.unique(ratings)
    edges = levels if len(levels) <= _MOST_POINTS else np.quantile(ratings, np.arange(10) / 10)
    bins = np.searchsorted(edges, ratings, side="right")
    groups = [bins == number for number in np.unique(bins)]
    for index, (name, scores) in enumerate(correlation.scores.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.scatter(ratings + spread, scores, s=9, alpha=0.35, color="#2a6fb0", linewidths=0)
        line = np.array([(ratings[group].mean(), scores[group].mean()) for group in groups])
        axes.plot(*line.T, color="#c2491d", marker="o", markersize=3, linewidth=1)
        gap = " (A - B)" if result["kind"] == "preferences" else ""
        axes.set_title(printable(correlation.titles[name]) + gap, parse_math=False)
        axes.set_xlabel(printable(f"{result['aspect']} ({result['combine']})"), parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=150)
