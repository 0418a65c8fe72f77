"""Every output format, and text that stays text in each."""

import csv
import errno
import io
import re
import sys
from itertools import pairwise

import pytest
from helpers import EXAMPLES, read_lines, values
from markdown_it import MarkdownIt

from entscore.report.table import csv_text

HOSTILE = [
    '=HYPERLINK("x")',
    "+1;-2+3",
    "@SUM(A1)",
    r"\input{x} & 100% $a_b^c$ #1 ~",
    "[bold red]x[/] :smile: \x1b[2J\x9b\u202e",
    "<script>x</script> | **b** _i_ `c` [l](u) &amp; ~~s~~ http://a.b",
]


@pytest.fixture
def output(rows, save, cli):
    path = save([{**row, "system": name} for name in HOSTILE for row in rows])
    return lambda form: cli("eval", path, "--metrics", "bleu", "--format", form).out


@pytest.mark.parametrize("form", ["table", "markdown", "latex", "csv"])
def test_every_format_has_the_figures_and_the_signature(form, cli):
    command = ["eval", EXAMPLES, "--metrics", "bleu,edit_f1", "--baselines", "--slices", "--format"]
    result, text = cli(*command, "json").json, cli(*command, form).out
    assert result["schema"] == 1
    assert result["signature"] in text
    gap = result["systems"][1]["differences"]["bleu"]
    for figure in [*values(result).values(), gap["value"], gap["low"]]:
        assert (repr(figure) if form == "csv" else f"{figure:.2f}") in text


def test_csv_has_no_formula(output):
    text = output("csv")
    names = [row["system"] for row in csv.DictReader(io.StringIO(text))]
    assert names[0] == "'" + HOSTILE[0]
    assert not re.search(r'(^|;)"?[=+\-@]', text, re.MULTILINE)
    assert csv_text([{"gap": -1.5}]) == "gap\n-1.5\n"


def test_latex_has_no_command(output):
    text = output("latex")
    assert r"\textbackslash{}input\{x\} \& 100\% \$a\_b\textasciicircum{}c\$ \#1" in text
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {1}
    assert not any(row.startswith("[") for row in rows)


def test_markdown_has_no_markup(output):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(output("markdown"))
    cells = [after.children for t, after in pairwise(tokens) if t.type == "td_open"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert HOSTILE[-1] in ["".join(child.content for child in cell) for cell in cells]


def test_the_terminal_gets_no_markup_or_escapes(output, rows, save, cli):
    text = output("table")
    assert r"[bold red]x[/] :smile: \x1b[2J\x9b\u202e" in text
    warned = cli(
        "eval", save([{**rows[0], "prediction": "", "system": HOSTILE[4]}]), "--metrics", "bleu"
    )
    assert "[bold red]" in warned.err
    assert not set(text + warned.err) & set("\x1b\x9b\u202e")


@pytest.mark.parametrize(
    "failure", [BrokenPipeError(errno.EPIPE, ""), OSError(errno.ENOSPC, "Full")]
)
def test_files_are_written_when_standard_output_fails(failure, cli, tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise failure

    monkeypatch.setattr("entscore.cli.evaluate.print", fail, raising=False)
    # typer wraps both streams when a pipe closes.
    monkeypatch.setattr(sys, "stdout", sys.stdout)
    monkeypatch.setattr(sys, "stderr", sys.stderr)
    outputs = ["--per-story", tmp_path / "each.jsonl", "--report", tmp_path / "r.html"]
    assert cli("eval", EXAMPLES, "--metrics", "bleu", *outputs).code != 0
    assert len(read_lines(tmp_path / "each.jsonl")) == 12
    assert "doorstop" in (tmp_path / "r.html").read_text()
