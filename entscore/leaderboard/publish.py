"""The board as Markdown, JSON and a page."""

import json
from pathlib import Path
from typing import Any

from entscore.errors import InputError
from entscore.leaderboard.entry import About, read_entries
from entscore.leaderboard.ranking import Group, rank_entries
from entscore.leaderboard.rules import read_rules
from entscore.report.figure import inline_svg, plot_bytes
from entscore.report.glossary import explain_controls, explain_metrics
from entscore.report.pages import render_template
from entscore.report.table import Table, markdown_table, markdown_text, show_estimate
from entscore.report.tradeoff import Point

SCHEMA = 1
_LEAD = (
    "A story's second sentence has changed. Which system rewrites the ending to fit, with the "
    "fewest edits? Systems are ordered by HMean, the harmonic mean of BLEU and EntScore."
)
_TERMS = {
    "Rank": "Systems share a rank until one is significantly worse on HMean than one of them "
    "(paired test, Holm-corrected, p < 0.05). The controls and the humans have no rank.",
    "Beats the controls": "Whether HMean is significantly above the best control's, by that test. "
    "Two systems of one rank can lie on either side of that line.",
    "Brackets": "95% intervals, from resampling the stories.",
    "Human endings": "Each human rewrite in turn, against the others. With one reference fewer, "
    "their BLEU and HMean are too low to compare with the systems'.",
    "Supervision": "Supervised systems were trained on human rewrites, and unsupervised ones on "
    "none. Prompted ones were given instructions or a few examples.",
    "Judge": "The model that says whether an ending fits. Scores compare only under one judge.",
    "Track": "The stories that were scored. Slow systems were run on the first ones only.",
}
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
    return rank_entries(read_entries(folder / "entries").values(), read_rules(folder))


def check_folder(folder: Path, *, may_be_new: bool) -> None:
    for name in ("README.md", "index.html"):
        if (folder / name).exists() and not (folder / "board.json").exists():
            raise InputError(f"A board in {folder} would replace its {name}. Choose another --dir.")
    if not (may_be_new or (folder / "entries").is_dir()):
        raise InputError(f"{folder} has no entries/ folder. Check --dir, or `add` a system.")


def board_files(groups: list[Group]) -> dict[str, str]:
    """The content of each built file, by name. board.json comes first, as it marks a board."""
    plots = {group.track.key: plot_bytes(_points(group), "svg") for group in groups}
    systems = [row.entry for g in groups for row in g.rows if row.entry.role == "system"]
    page = render_template(
        "board.html",
        lead=_LEAD,
        groups=groups,
        plots=[inline_svg(plots[g.track.key], _points(g), g.track.key) for g in groups],
        kinds=sorted({entry.supervision for entry in systems}),
        explain=lambda group: _explain([group]),
        paper=_PAPER,
        paper_title=_PAPER_TITLE,
        paper_note=_PAPER_NOTE,
    )
    board = {"schema": SCHEMA, "tracks": [_as_json(group) for group in groups]}
    return {
        "board.json": json.dumps(board, indent=1) + "\n",
        "README.md": _markdown(_of_first_judge(groups)),
        "index.html": page,
        **({"tradeoff.svg": plots[_main_group(groups).track.key].decode()} if groups else {}),
    }


def main_plot(groups: list[Group]) -> list[Point]:
    if not groups:
        raise InputError("There is nothing to plot: the board has no entries.")
    return _points(_main_group(groups))


def _of_first_judge(groups: list[Group]) -> list[Group]:
    return [group for group in groups if group.judged_by == groups[0].judged_by]


def _main_group(groups: list[Group]) -> Group:
    return max(_of_first_judge(groups), key=lambda group: len(group.rows))


def _points(group: Group) -> list[Point]:
    return [
        Point(row.entry.name, row.scores["bleu"], row.scores["entscore"], row.entry.role)
        for row in group.rows
    ]


def _explain(groups: list[Group]) -> dict[str, str]:
    columns = [metric for group in groups for metric in group.columns]
    names = {row.entry.name for group in groups for row in group.rows}
    return {**explain_metrics(columns, groups[0].judged_by), **explain_controls(names), **_TERMS}


def _markdown(groups: list[Group]) -> str:
    if not groups:
        return "# Leaderboard\n\nThere are no entries yet.\n"
    blocks = ["# Leaderboard", f"{_LEAD} [The page](index.html) has every judge, and filters."]
    for group in groups:
        rows = [
            [str(row.rank or ""), row.entry.name, row.entry.remarks, row.beats]
            + [
                show_estimate(row.scores[m.name], m.digits) if m.name in row.scores else ""
                for m in group.columns
            ]
            for row in group.rows
        ]
        header = ["Rank", "System", "Kind", "Beats the controls", *(m.title for m in group.columns)]
        blocks += [
            f"## {group.title}, judged by {markdown_text(group.judged_by)}",
            markdown_text(group.verdict),
            markdown_table(Table(header, rows, labels=4)),
            f"`{group.signature}`",
        ]
    terms = (f"- **{markdown_text(t)}:** {markdown_text(m)}" for t, m in _explain(groups).items())
    blocks += ["## Terms", "\n".join(terms)]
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
