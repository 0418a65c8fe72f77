"""A human study's results, in each text format."""

import json
from collections.abc import Iterator
from typing import Any

from entscore.analysis.study_results import OUTCOMES, StudyResults
from entscore.report import correlation
from entscore.report.correlation import show_cell
from entscore.report.table import Cell, Table, csv_text, render, show_p

_NOTES = {
    "ratings": "Difference: the system's mean rating minus the other's, on stories rated for both.",
    "preferences": "A win or a loss needs more than half of a pair's raters. All else is a tie.",
}
_TESTS = "p: two-sided, by swapping the two systems in random stories, with Holm's correction."
_RATERS = "Intervals and tests hold for these raters only. Other raters may judge otherwise."


def format_study(results: StudyResults, form: str) -> str:
    result = results.result
    if form == "json":
        return json.dumps(result, indent=2) + "\n"
    if form == "csv":
        return csv_text(
            [
                {"aspect": aspect, **record, "signature": result["signature"]}
                for aspect, figures in result["aspects"].items()
                for record in _records(figures)
            ]
        )
    tables, notes = [], [correlation.BRACKETS, _NOTES[result["kind"]], _TESTS, _RATERS]
    for aspect, figures in result["aspects"].items():
        tables += _system_tables(aspect, figures, result)
        tables += _rater_tables(aspect, figures)
        agreement = figures["agreement"]
        tables.append(correlation.agreement_table(agreement, f"{aspect}: agreement between raters"))
        if figures["metrics"]:
            level = correlation.LEVEL_TITLES[result["level"]]
            title, both = f"{aspect}: the metrics against the raters, {level}", result | figures
            tables.append(correlation.metric_table(both, results.titles, title))
            notes += [f"{aspect}: {n}" for n in correlation.metric_notes(both, results.titles)]
    return render(form, tables, notes, result["signature"])


def _system_tables(aspect: str, figures: dict[str, Any], result: dict[str, Any]) -> list[Table]:
    size = f"{figures['answers']:,} answers on {figures['stories']:,} stories"
    if result["kind"] == "preferences":
        rows = [
            _pair_row(pair, *(show_cell(pair[outcome], 1) for outcome in OUTCOMES))
            for pair in figures["preferences"]
        ]
        header = ["System", "Against", "Win %", "Tie %", "Loss %", "p", "Stories"]
        return [Table(header, rows, f"{aspect}: {size}", labels=2)]
    title = "{}, from {} to {}: {}".format(aspect, *result["scale"], size)
    tables = [correlation.means_table(figures["mean_ratings"], title)]
    if rows := [_pair_row(pair, show_cell(pair, 2)) for pair in figures["differences"]]:
        header = ["System", "Against", "Difference", "p", "Stories"]
        tables.append(Table(header, rows, f"{aspect}: differences", labels=2))
    return tables


def _rater_tables(aspect: str, figures: dict[str, Any]) -> list[Table]:
    is_paired = "preferences" in figures
    rows = [
        [pair["first"], pair["second"], rater, f"{gap:+.{1 if is_paired else 2}f}"]
        for pair in _pairs(figures)
        for rater, gap in pair["by_rater"].items()
    ]
    header = ["System", "Against", "Rater", "Win % - loss %" if is_paired else "Difference"]
    return [Table(header, rows, f"{aspect}: each rater's difference", labels=3)] if rows else []


def _pairs(figures: dict[str, Any]) -> list[dict[str, Any]]:
    return [*figures.get("differences", []), *figures.get("preferences", [])]


def _pair_row(pair: dict[str, Any], *cells: str) -> list[str]:
    return [pair["first"], pair["second"], *cells, show_p(pair["p"]), f"{pair['stories']:,}"]


def _records(figures: dict[str, Any]) -> Iterator[dict[str, Cell]]:
    """One figure a row, all with the same columns."""

    def record(figure: str, of: str, cell: dict[str, Any], against: str = "") -> dict[str, Cell]:
        numbers = {name: cell.get(name) for name in ("value", "low", "high", "p")}
        return {"figure": figure, "of": of, "against": against, **numbers}

    for system, cell in figures.get("mean_ratings", {}).items():
        yield record("mean_rating", system, cell)
    for pair in figures.get("differences", []):
        yield record("difference", pair["first"], pair, pair["second"])
    for pair in figures.get("preferences", []):
        for outcome in OUTCOMES:
            yield record(outcome, pair["first"], pair | pair[outcome], pair["second"])
    for pair in _pairs(figures):
        for rater, gap in pair["by_rater"].items():
            yield record(f"difference of {rater}", pair["first"], {"value": gap}, pair["second"])
    for name in ("krippendorff_alpha", "fleiss_kappa"):
        yield record(name, "raters", figures["agreement"][name])
    for rater, value in figures["agreement"]["against_the_rest"].items():
        yield record("against_the_rest", rater, {"value": value})
    for metric, cells in figures["metrics"].items():
        yield from (record(kind, metric, cell) for kind, cell in cells.items())
