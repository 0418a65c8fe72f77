"""The board as Markdown, JSON and a page."""

import json
from pathlib import Path
from typing import Any

from entscore.leaderboard.entry import About, read_entries
from entscore.leaderboard.ranking import SHOWN, Group, rank_entries
from entscore.metrics import METRICS
from entscore.report.pages import render_template
from entscore.report.table import Table, markdown_table, markdown_text, show_estimate
from entscore.report.tradeoff import Point, tradeoff_svg

SCHEMA = 1
_RANKING = (
    "Systems are ordered by HMean. A system's rank is 1 plus the number that are significantly "
    "better (paired bootstrap, Holm-corrected, p < 0.05), so close ranks can be out of order. "
    "Brackets are 95% intervals."
)
_PAPER = Table(
    ["System", "HMean", "BLEU", "EntScore", "BERTScore"],
    [
        ["Human (a fourth ending)", "71.80", "64.76", "80.56", "78.82"],
        ["GPT-2 + supervised training", "48.05", "76.35", "35.06", "81.72"],
        ["EDUCAT", "37.26", "44.05", "32.28", "74.06"],
        ["CGMH", "34.63", "41.34", "29.80", "73.82"],
        ["DELOREAN", "32.62", "23.89", "51.40", "59.88"],
        ["Recon+CF", "29.13", "76.37", "18.00", "80.20"],
        ["GPT-2 + fine-tuning on stories", "7.26", "3.90", "52.77", "53.00"],
        ["GPT-2 zero-shot", "2.71", "1.39", "54.21", "47.13"],
    ],
)
_PAPER_TITLE = "Reported under another judge"
_PAPER_NOTE = (
    "From Chen et al. 2022, on the TimeTravel test set, with GPT-2 medium and the authors' large "
    "judge. These EntScore and HMean figures cannot be compared with any above."
)


def board_files(folder: Path) -> dict[str, str]:
    """The content of each built file, by name."""
    groups = rank_entries(read_entries(folder / "entries").values())
    titles = [METRICS[name].title for name in SHOWN]
    plots = [_plot(group) for group in groups]
    page = render_template(
        "board.html",
        groups=groups,
        plots=plots,
        titles=titles,
        kinds=sorted({row.entry.supervision for group in groups for row in group.rows}),
        ranking=_RANKING,
        paper=Table(_PAPER.header, _PAPER.rows, _PAPER_TITLE),
        paper_note=_PAPER_NOTE,
    )
    board = {"schema": SCHEMA, "tracks": [_as_json(group) for group in groups]}
    files = {
        "README.md": _markdown(groups, titles),
        "board.json": json.dumps(board, indent=1) + "\n",
    }
    # The plot that stands alone is of the track with the most systems.
    busiest = max(range(len(groups)), key=lambda index: len(groups[index].rows), default=None)
    return {
        **files,
        "index.html": page,
        **({} if busiest is None else {"tradeoff.svg": plots[busiest]}),
    }


def _plot(group: Group) -> str:
    return tradeoff_svg(
        [
            Point(r.entry.name, r.scores["bleu"], r.scores["entscore"], r.entry.role != "system")
            for r in group.rows
        ]
    )


def _markdown(groups: list[Group], titles: list[str]) -> str:
    blocks = ["# Leaderboard", _RANKING if groups else "There are no entries yet."]
    for group in groups:
        rows = [
            [str(row.rank or ""), row.entry.name, row.entry.remarks]
            + [show_estimate(estimate, 1) for estimate in row.scores.values()]
            for row in group.rows
        ]
        table = markdown_table(Table(["Rank", "System", "Kind", *titles], rows, labels=3))
        blocks += [f"## {group.title}", table, markdown_text(group.verdict), f"`{group.signature}`"]
    links = {row.entry.name: row.entry.link for g in groups for row in g.rows if row.entry.link}
    if links:
        listed = (f"- {markdown_text(name)}: <{link}>" for name, link in sorted(links.items()))
        blocks += ["## Sources", "\n".join(listed)]
    return "\n\n".join([*blocks, f"## {_PAPER_TITLE}", _PAPER_NOTE, markdown_table(_PAPER)]) + "\n"


def _as_json(group: Group) -> dict[str, Any]:
    systems = [
        {
            **row.entry.model_dump(include={*About.model_fields, "predictions_hash"}),
            "rank": row.rank,
            "beats_copy": row.beats_copy,
            "scores": {
                name: {part: round(value, 4) for part, value in estimate._asdict().items()}
                for name, estimate in row.scores.items()
            },
        }
        for row in group.rows
    ]
    return {**group.track.model_dump(), "systems": systems}
