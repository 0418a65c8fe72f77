"""A table in each text format. In all of them, a cell's text stays text."""

import csv
import io
import math
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass

Cell = str | int | float | None

# Control characters, and those that reorder a line of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMERIC = re.compile(r"[-+<\[\d][-+±\d.,e \[\]]*")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[#+=-]")
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class Table:
    """The first `labels` columns hold names, and the rest figures. An empty row is a gap."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    labels: int = 1


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def render(form: str, tables: Sequence[Table], footnotes: Sequence[str], signature: str) -> str:
    if form == "markdown":
        blocks = [*map(markdown_table, tables), *map(markdown_text, footnotes)]
        return "\n\n".join([*blocks, f"Signature: `{signature}`"]) + "\n"
    if form == "latex":
        comments = [f"% {printable(line)}" for line in [*footnotes, f"Signature: {signature}"]]
        return "\n\n".join([*map(_latex_table, tables), "\n".join(comments)]) + "\n"
    lines = [*footnotes, f"Signature: {signature}"]
    return "\n".join([*map(terminal_table, tables), *map(printable, lines)]) + "\n"


def terminal_table(table: Table) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(table.header):
        is_label = index < table.labels
        heading = Text(printable(name))
        drawn.add_column(
            heading, justify="left" if is_label else "right", overflow="fold", no_wrap=not is_label
        )
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    # Figures are never squeezed: a narrow terminal wraps the lines instead.
    width = max(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else 1000
    console = Console(width=width, highlight=False)
    with console.capture() as captured:
        if table.title:
            console.print(Text(printable(table.title), "bold"))
        console.print(drawn)
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


def markdown_text(text: str) -> str:
    text = printable(text)
    return text if _NUMERIC.fullmatch(text) else _MARKDOWN.sub(r"\\\g<0>", text)


def markdown_table(table: Table) -> str:
    rule = ["---" if index < table.labels else "---:" for index in range(len(table.header))]
    header, *rows = ([markdown_text(c) for c in row] for row in [table.header, *table.rows] if row)
    lines = "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
    return f"**{markdown_text(table.title)}**\n\n{lines}" if table.title else lines


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def _latex_table(table: Table) -> str:
    def line(row: Sequence[str]) -> str:
        return " & ".join(map(latex_text, row)) + r" \\" if row else r"\addlinespace"

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    title = [f"% {printable(table.title)}"] if table.title else []
    head = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(table.header), r"\midrule"]
    return "\n".join([*title, *head, *map(line, table.rows), r"\bottomrule", r"\end{tabular}"])


def csv_text(records: Sequence[dict[str, Cell]]) -> str:
    def inert(cell: Cell) -> Cell:
        if isinstance(cell, float) and math.isnan(cell):
            return None
        if not isinstance(cell, str):
            return cell
        # Spreadsheets also split at semicolons, so a formula may not follow one either.
        return re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", printable(cell))

    output = io.StringIO()
    header = list(dict.fromkeys(key for record in records for key in record))
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([inert(record.get(key)) for key in header] for record in records)
    return output.getvalue()


def show_interval(low: float, high: float, digits: int = 2) -> str:
    return "" if math.isnan(low) else f"[{low:.{digits}f}, {high:.{digits}f}]"


def show_p(p: float) -> str:
    return "<0.001" if p < 0.0005 else f"{p:.3f}"


def show_estimate(estimate: Sequence[float], digits: int = 2) -> str:
    value, low, high = estimate[:3]
    return f"{value:.{digits}f} {show_interval(low, high, digits)}"
