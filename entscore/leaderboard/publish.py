"""The board as Markdown, JSON and a page."""

import json
from pathlib import Path
from typing import Any

from entscore.errors import InputError
from entscore.leaderboard.entry import About, read_entries
from entscore.leaderboard.ranking import Group, rank_entries
from entscore.leaderboard.rules import read_rules
from entscore.report.figure import inline_svg, plot_bytes
from entscore.report.pages import render_template
from entscore.report.table import Table, markdown_table, markdown_text, show_estimate
from entscore.report.tradeoff import Point
from entscore.scoring.controls import CONTROLS

SCHEMA = 1
_RANKING = (
    "Systems are ordered by HMean. Going down the table, a new rank begins at the first system "
    "that is significantly worse than one of the current rank (paired test, Holm-corrected, "
    "p < 0.05). Brackets are 95% intervals."
)
_CONTROLS_NOTE = "Controls are tricks that a real system should beat"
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


def rank_board(folder: Path) -> list[Group]:
    if not (folder / "entries").is_dir():
        raise InputError(f"{folder} has no entries/ folder. Check --dir, or `add` a system.")
    return rank_entries(read_entries(folder / "entries").values(), read_rules(folder))


def check_folder(folder: Path) -> None:
    for name in ("README.md", "index.html"):
        if (folder / name).exists() and not (folder / "board.json").exists():
            raise InputError(f"A board in {folder} would replace its {name}. Choose another --dir.")


def board_files(groups: list[Group]) -> dict[str, str]:
    """The content of each built file, by name."""
    plots = [inline_svg(plot_bytes(_points(g), "svg"), _points(g), g.track.key) for g in groups]
    page = render_template(
        "board.html",
        groups=groups,
        plots=plots,
        judges=list(dict.fromkeys(group.judge for group in groups)),
        kinds=sorted({row.entry.supervision for group in groups for row in group.rows}),
        ranking=_RANKING,
        controls=_explain_controls(groups),
        paper=Table(_PAPER.header, _PAPER.rows, _PAPER_TITLE),
        paper_note=_PAPER_NOTE,
    )
    board = {"schema": SCHEMA, "tracks": [_as_json(group) for group in groups]}
    return {
        "README.md": _markdown(groups),
        "board.json": json.dumps(board, indent=1) + "\n",
        "index.html": page,
        **({"tradeoff.svg": plots[_main_index(groups)]} if groups else {}),
    }


def main_plot(groups: list[Group]) -> list[Point]:
    if not groups:
        raise InputError("There is nothing to plot: the board has no entries.")
    return _points(groups[_main_index(groups)])


def _main_index(groups: list[Group]) -> int:
    """Under the first judge, the track with the most systems."""
    first = [index for index, group in enumerate(groups) if group.judge == groups[0].judge]
    return max(first, key=lambda index: len(groups[index].rows))


def _points(group: Group) -> list[Point]:
    return [
        Point(row.entry.name, row.scores["bleu"], row.scores["entscore"], row.entry.role)
        for row in group.rows
    ]


def _explain_controls(groups: list[Group]) -> str:
    shown = {row.entry.name for g in groups for row in g.rows if row.entry.role == "control"}
    known = [f"{name} ({CONTROLS[name].description})" for name in CONTROLS if name in shown]
    return f"{_CONTROLS_NOTE}: {'; '.join(known)}." if known else ""


def _markdown(groups: list[Group]) -> str:
    blocks = ["# Leaderboard", _RANKING if groups else "There are no entries yet."]
    if controls := _explain_controls(groups):
        blocks.append(controls)
    for group in groups:
        rows = [
            [str(row.rank or ""), row.entry.name, row.entry.remarks]
            + [
                show_estimate(row.scores[m.name], m.digits) if m.name in row.scores else ""
                for m in group.columns
            ]
            for row in group.rows
        ]
        header = ["Rank", "System", "Kind", *(metric.title for metric in group.columns)]
        blocks += [
            f"## {group.title}, judged by {markdown_text(group.judged_by)}",
            markdown_table(Table(header, rows, labels=3)),
            markdown_text(group.verdict),
            f"`{group.signature}`",
        ]
    links = {row.entry.name: row.entry.link for g in groups for row in g.rows if row.entry.link}
    if links:
        listed = (f"- {markdown_text(name)}: <{link}>" for name, link in sorted(links.items()))
        blocks += ["## Sources", "\n".join(listed)]
    return "\n\n".join([*blocks, f"## {_PAPER_TITLE}", _PAPER_NOTE, markdown_table(_PAPER)]) + "\n"


def _as_json(group: Group) -> dict[str, Any]:
    systems = [
        {
            **row.entry.model_dump(
                include={*About.model_fields, "predictions_hash", "own_metrics"}
            ),
            "rank": row.rank,
            "beats_copy": row.beats_copy,
            "beats_controls": row.beats_controls,
            "scores": {
                name: {part: round(value, 4) for part, value in estimate._asdict().items()}
                for name, estimate in row.scores.items()
            },
        }
        for row in group.rows
    ]
    return {**group.track.model_dump(), "judge": group.judge, "systems": systems}
