"""The labels that come with the package, and the commands that make more."""

import shutil
from collections import Counter

import pytest
from helpers import ROOT, outside_data, read_lines

from entscore.cli import main
from entscore.io.labelled import SHIPPED, read_labelled
from entscore.support.notes import Notes
from entscore.training.recipe import read_recipe
from entscore.training.stories import load_corpus
from labelling.__main__ import app


def test_published_stories_and_outputs_are_stored_without_their_text():
    for name, path in SHIPPED.items():
        for row in read_lines(path):
            assert ("ending" in row) == row["source"].startswith("shape"), name
            assert ("ending_hash" in row) == row["source"].startswith(("t5", "codex")), name
            if row["source"] in ("people", "humans", "copy"):
                assert all(isinstance(piece, list) for piece in row["patch"]), name


def test_training_labels_are_of_training_stories_alone():
    rows = [row for name in SHIPPED if "train" in name for row in read_lines(SHIPPED[name])]
    assert set(Counter(row.get("data") for row in rows)) == {"train", None}


@pytest.mark.slow
def test_the_default_judges_recipe_finds_every_label(tmp_path, monkeypatch):
    for name in ("timetravel", "judgments"):
        shutil.copytree(outside_data(name), tmp_path / "data", dirs_exist_ok=True)
    monkeypatch.setenv("ENTSCORE_DATA", str(tmp_path / "data"))
    notes, told = Notes(), []
    load_corpus(
        read_recipe(ROOT / "training" / "reader.toml"), ROOT / "training", notes, told.append
    )
    assert notes.messages == []
    assert told
    assert all("Dropped 0 whose" in line for line in told)


def test_answers_on_blind_sheets_come_back_as_labels(data, tmp_path):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)), app)
        return stop.value.code or 0

    items, sheets, labels = tmp_path / "items.jsonl", tmp_path / "sheets", tmp_path / "labels.jsonl"
    assert run("people", data, items, "--stories", 12, "--each", 3) == 0
    assert run("sheets", items, sheets) == 0
    lines = (sheets / "in00.txt").read_text().splitlines()
    assert run("collect", items, sheets, labels) == 2
    # The grade depends on the text, so that an answer under the wrong item would show.
    answers = [
        f"{line.split()[0]} {line.partition('||')[2].count('e') % 2 * 4} {'o' * line.count('[')}"
        for line in lines
    ]
    (sheets / "out00.txt").write_text("\n".join(answers))
    assert run("collect", items, sheets, labels) == 0
    read = read_labelled(str(labels), Notes())
    assert Counter((one.context, one.ending) for one in read) == Counter(
        (row["context"], row["ending"]) for row in read_lines(items)
    )
    assert [one.fit for one in read] == [one.ending.count("e") % 2 for one in read]


def test_a_header_may_have_capitals(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("Context,Ending,FIT,Letters\nAl ran. It rained.,He got wet. He flew.,4,ox\n")
    [read] = read_labelled(str(path), Notes())
    assert read[:4] == ("Al ran. It rained.", "He got wet. He flew.", 1, (1, 0))
