"""An evaluation as the table of a paper, in LaTeX or Markdown."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from entscore.metrics.base import Metric
from entscore.report.scores import control_verdicts, failure_counts, name_test, title_of
from entscore.report.table import latex_text, markdown_text
from entscore.scoring.results import Evaluation, Scores
from entscore.stats.resampling import LEVEL

FORMS = ("latex", "markdown")


class _Markup(NamedTuple):
    """`text` escapes. The others are templates, or stand as they are."""

    text: Callable[[str], str]
    number: str
    bold: str
    deviation: str
    mark: str
    lower: str
    # As wide as a digit, to line up the decimal points.
    blank: str


_LATEX = _Markup(
    latex_text,
    "${}$",
    r"$\mathbf{{{}}}$",
    r"{{\scriptsize$\,\pm\,{}$}}",
    r"$^\dagger$",
    r" $\downarrow$",
    r"\phantom{0}",
)
_MARKDOWN = _Markup(markdown_text, "{}", "**{}**", " ± {}", "†", " ↓", "")


def compact_tables(evaluation: Evaluation, form: str, decimals: int) -> str:
    markup, lay_out = (_LATEX, _latex) if form == "latex" else (_MARKDOWN, _markdown)
    header = ["System"]
    for metric in evaluation.metrics:
        header.append(markup.text(metric.title) + (markup.lower if metric.direction < 0 else ""))
    count = sum(system.role == "system" for system in evaluation.systems)
    tables = []
    for part, scores in {"": evaluation.scores, **evaluation.slices}.items():
        names = [markup.text(system.name) for system in evaluation.systems]
        columns = [_column(scores, count, m, markup, decimals) for m in evaluation.metrics]
        rows = list(zip(names, *columns, strict=True))
        caption = _caption(evaluation, scores, part, markup)
        tables.append(lay_out(header, rows[:count], rows[count:], caption))
    signature = str(evaluation.signature)
    closing = f"% Signature: {signature}" if form == "latex" else f"<!-- Signature: {signature} -->"
    return "\n\n".join([*tables, closing]) + "\n"


def _column(
    scores: Sequence[Scores], systems: int, metric: Metric, markup: _Markup, decimals: int
) -> list[str]:
    """The first `systems` rows compete for the best, and those that print alike share it."""
    shown = [f"{own.estimates[metric.name].value:.{decimals}f}" for own in scores]
    pick = min if metric.direction < 0 else max
    best = pick(shown[:systems], key=float) if systems > 1 and metric.direction else None
    cells = []
    for index, (own, value) in enumerate(zip(scores, shown, strict=True)):
        cell = markup.blank * (max(map(len, shown)) - len(value))
        cell += (markup.bold if index < systems and value == best else markup.number).format(value)
        gap = own.differences.get(metric.name)
        cell += markup.mark if gap and gap.p < LEVEL else ""
        if metric.name in own.deviations:
            cell += markup.deviation.format(f"{own.deviations[metric.name]:.{decimals}f}")
        cells.append(cell)
    return cells


def _caption(evaluation: Evaluation, scores: Sequence[Scores], part: str, markup: _Markup) -> str:
    text, rows = markup.text, evaluation.systems
    parts = [
        text(f"Scores on {title_of(evaluation, scores, part)}."),
        *map(text, evaluation.partial),
    ]
    if any(metric.direction < 0 for metric in evaluation.metrics):
        parts.append(f"{markup.lower.strip()} marks a rate in per cent, where lower is better.")
    if sum(row.role == "system" for row in rows) > 1:
        parts.append("Bold marks the best system.")
    if any(own.differences for own in scores):
        test = f"{name_test(evaluation)}, two-sided, Holm-corrected, p < {LEVEL}"
        parts += [
            markup.mark,
            text(f"marks a significant difference from {rows[0].name} ({test})."),
        ]
    if evaluation.has_runs:
        counts = sorted({len(row.runs) for row in rows} - {1})
        parts.append(
            text(f"± is the standard deviation over {' or '.join(map(str, counts))} runs.")
        )
    if untested := [row.name for row in rows if not row.is_tested]:
        parts.append(text(f"Not tested: {', '.join(untested)}."))
    if any(row.role == "human" and not row.is_tested for row in rows):
        parts.append("The human endings are scored against one reference fewer.")
    if not part:
        parts += map(text, [*control_verdicts(evaluation), *failure_counts(evaluation)])
    if judge := evaluation.signature.decisive.get("entscore", {}).get("judge"):
        parts.append(text(f"Judge: {judge}."))
    return " ".join([*parts, f"entscore comparison key: {evaluation.signature.key or 'none'}."])


Rows = Sequence[Sequence[str]]


def _latex(header: Sequence[str], systems: Rows, baselines: Rows, caption: str) -> str:
    blocks = [[header], systems, baselines]
    body = ("\n".join(" & ".join(row) + r" \\" for row in rows) for rows in blocks if rows)
    return "\n".join(
        [
            r"\begin{table*}[t]",
            r"\centering",
            r"\small",
            rf"\begin{{tabular}}{{{'l' * len(header)}}}",
            r"\toprule",
            "\n\\midrule\n".join(body),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{{caption}}}",
            r"\end{table*}",
        ]
    )


def _markdown(header: Sequence[str], systems: Rows, baselines: Rows, caption: str) -> str:
    figures = len(header) - 1
    # Markdown has no rule inside a table, so a row of its own sets the baselines apart.
    divider = [["*Baselines*", *[""] * figures]] if baselines else []
    rows = [header, ["---", *["---:"] * figures], *systems, *divider, *baselines]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", caption])
