"""Runs, samples, the compact table, and the walk-through that joins them."""

import csv
import io
import re
import shlex
import shutil
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import openpyxl
import pytest
import sacrebleu
from helpers import ROOT, read_lines, values, without

import entscore

SEEDS = [f"seed{number}.jsonl" for number in (1, 2, 3)]
OURS = [f"Ours={file}" for file in SEEDS]
DATA = ["--data", "stories.jsonl", "--metrics", "bleu,edit_rate"]


@pytest.fixture(autouse=True)
def paper(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "paper", tmp_path / "paper"))


def test_runs_give_a_mean_and_a_deviation(cli):
    alone = cli("eval", *SEEDS, *DATA, "--format", "json").json
    each = [values(alone, index)["bleu"] for index in range(3)]
    flags = [*DATA, "--per-story", "each.jsonl", "--report", "r.html", "--format"]
    result = cli("eval", "baseline.txt", *OURS, *flags, "json").json
    base, ours = result["systems"]
    bleu = ours["scores"]["bleu"]
    assert (ours["name"], ours["runs"], "runs" in base) == ("Ours", 3, False)
    assert (bleu["value"], bleu["sd"]) == pytest.approx((fmean(each), stdev(each)))
    assert bleu["high"] - bleu["value"] > 2 * stdev(each) / 3**0.5
    assert result["comparison_key"] == alone["comparison_key"]
    assert {row.get("run") for row in read_lines("each.jsonl")} == {None, "seed1", "seed2", "seed3"}
    assert "Ours, run seed2" in Path("r.html").read_text()
    [row] = csv.DictReader(io.StringIO(cli("eval", *OURS, *flags, "csv").out))
    assert (row["runs"], float(row["bleu_sd"])) == ("3", pytest.approx(stdev(each)))
    in_python = entscore.compare({"Ours": SEEDS}, data="stories.jsonl", metrics="bleu")
    assert in_python["systems"][0]["scores"]["bleu"] == pytest.approx(bleu)
    assert cli("eval", "baseline.txt", *OURS, *DATA, "--test", "randomisation").is_refusal("runs")


def test_a_file_may_have_an_equals_sign_in_its_name(cli):
    shutil.copy(SEEDS[0], "lr=0.1.jsonl")
    result = cli("eval", "lr=0.1.jsonl", "lr=1=seed2.jsonl", *DATA, "--format", "json").json
    assert [system["name"] for system in result["systems"]] == ["lr=0.1", "lr=1"]


def test_every_sample_counts_and_each_story_weighs_the_same():
    first, second = ["a b c d e f", "a b c d x y"], ["g h i j k"]
    samples = {"a b c d e z": first, "z b c d x y": first, "g h i j z z": second}
    rows = [
        {
            "context": f"{refs[0]}.",
            "reference": refs[index % 2 * (len(refs) - 1)],
            "prediction": text,
        }
        for index, (text, refs) in enumerate(samples.items())
    ]
    texts = [*samples, "g h i j z z"]
    expected = sacrebleu.corpus_bleu(
        texts, [[first[0]] * 2 + second * 2, [first[1]] * 2 + [None] * 2]
    )
    result = entscore.compare({"s": rows}, metrics="bleu")
    assert (result["systems"][0]["stories"], values(result)["bleu"]) == (
        2,
        pytest.approx(expected.score),
    )


@pytest.mark.parametrize(
    ("form", "bold", "mark"),
    [("markdown", "**{}**", "†"), ("latex", r"\mathbf{{{}}}", r"\dagger")],
)
def test_the_compact_table(form, bold, mark, rows, save, cli):
    perfect = save([{**row, "prediction": row["references"][0]} for row in rows])
    command = ["eval", "baseline.txt", *OURS, f"50% & *more*={perfect}", *DATA, "--baselines"]
    result = cli(*command, "--format", "json").json
    text = cli(*command, "--format", form, "--compact", "--decimals", 1).out
    lines = {
        name: next(x for x in text.splitlines() if name in x) for name in ("Ours", "more", "copied")
    }
    ours = result["systems"][1]["scores"]["bleu"]
    assert re.search(rf"{ours['value']:.1f}\D+{ours['sd']:.1f}\D", lines["Ours"])
    assert bold.format("100.0") in lines["more"]
    assert mark in lines["more"]
    assert mark not in lines["Ours"]
    # The edit rate has no best, so there is one bold figure.
    assert len(re.findall(r"\\mathbf|\*\*\d", text)) == 1
    assert "50% & *more*" not in text
    between = text[text.index(lines["more"]) : text.index(lines["copied"])]
    assert (r"\midrule" if form == "latex" else "*Baselines*") in between
    assert f"key: {result['comparison_key']}" in text


@pytest.mark.slow
def test_table_options_are_refused_where_they_do_nothing(cli):
    assert cli("eval", "baseline.txt", *DATA, "--compact").is_refusal("--format latex")
    assert cli("eval", "baseline.txt", *DATA, "--decimals", 1, "--format", "csv").is_refusal("csv")


def fill_in(folder):
    """As a rater would who prefers shorter endings, and who sends the second sheet as CSV."""
    for rater, path in enumerate(sorted(Path(folder).glob("*.xlsx"))):
        book = openpyxl.load_workbook(path)
        header, *items = book["Items"].iter_rows()
        endings = [i for i, cell in enumerate(header) if re.match(r"(?i)(new )?ending", cell.value)]
        asked = [
            i for i, cell in enumerate(header) if re.match(r"(?i)coherence|minimal", cell.value)
        ]
        for row in items:
            sizes = [len(row[index].value) for index in endings]
            for index in asked:
                row[index].value = "AB"[sizes[0] > sizes[1]] if sizes[1:] else (sizes[0] // 20) % 4
        if rater == 1:
            with path.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(book["Items"].values)
            path.unlink()
        else:
            book.save(path)


@pytest.mark.slow
def test_the_walk_through(cli, reader, monkeypatch):
    monkeypatch.setattr("entscore.judge.spec.DEFAULT_JUDGE", str(reader))
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "walkthrough.md").read_text(), re.S)
    runs = []
    for line in "".join(blocks).replace("\\\n", "").splitlines():
        command, _, target = line.partition(" > ")
        program, *arguments = shlex.split(command)
        runs.append(cli(*arguments))
        assert (program, runs[-1].code) == ("entscore", 0), runs[-1].err
        if target:
            Path(target).write_text(runs[-1].out)
        if "sheets" in arguments:
            fill_in(arguments[-1])
    check, compared, *_, rated, _ = runs
    assert all(told in check.err for told in ("prediction=output", "10 of 12", "stripped"))
    assert "the best control is" in compared.out
    assert re.search(r"Ours & .*\\pm.*\n.*Chat & .*\n\\midrule", Path("table.tex").read_text())
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    assert r"Needless edits $\downarrow$" in Path("errors.tex").read_text()
    assert any(part["fault"] for row in read_lines("faults.jsonl") for part in row["sentences"])
    assert "Fleiss" in rated.out
    assert "Baseline" in Path("pairs.tex").read_text()


def test_several_samples_for_each_reference(rows):
    table = [
        {
            **without([row], "references")[0],
            "reference": reference,
            "seed": f"{row['story_id']}{i}{n}",
            "prediction": f"{row['prediction']} {i}." * n,
        }
        for row in rows
        for i, reference in enumerate(row["references"])
        for n in range(2)
    ]
    options = {"metrics": "bleu", "baselines": True, "leave_one_out": True}
    result, plain = (entscore.compare({"s": source}, **options) for source in (table, rows))
    assert (result["comparison_key"], values(result, 2)) == (
        plain["comparison_key"],
        values(plain, 2),
    )
    assert any("24 empty predictions" in line for line in result["warnings"])


def test_runs_in_an_array():
    runs = np.array([[row["prediction"] for row in read_lines(seed)] for seed in SEEDS[:2]])
    result = entscore.compare({"s": runs}, data="stories.jsonl", metrics="bleu")
    assert result["systems"][0]["runs"] == 2
