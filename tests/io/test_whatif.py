"""The stories that come with the package."""

from collections import Counter

import pytest
from helpers import ROOT, read_lines

from entscore.io.data import WHATIF_FILE
from entscore.support.text import split_sentences
from entscore.training.recipe import read_recipe

ROWS = read_lines(WHATIF_FILE)


def test_it_has_the_stories_that_its_card_describes():
    kinds = Counter(row["kind"] for row in ROWS)
    assert kinds == {"plain": 150, "inferred": 200, "unchanged": 50, "long": 100}
    assert len({row["premise"] for row in ROWS}) == len({row["story_id"] for row in ROWS}) == 500
    [canary] = {row["canary"] for row in ROWS}
    assert canary.split()[-1] in (ROOT / "docs" / "whatif.md").read_text()
    for row in (row for row in ROWS if row["kind"] == "long"):
        before = len(split_sentences(row["premise"]))
        assert before > 1
        assert 8 <= before + 1 + len(split_sentences(row["original_ending"])) <= 15


def test_references_differ_and_change_what_must_change():
    for row in ROWS:
        if row["kind"] == "unchanged":
            assert (row["references"], row["must_change"]) == ([row["original_ending"]] * 3, [])
            continue
        original = split_sentences(row["original_ending"])
        conflicting = {original[number - 1] for number in row["must_change"]}
        assert (len(set(row["references"])), bool(conflicting)) == (3, True), row["story_id"]
        for reference in row["references"]:
            assert conflicting.isdisjoint(split_sentences(reference)), row["story_id"]


def test_every_recipe_holds_it_out():
    for path in (ROOT / "training").glob("*.toml"):
        assert "whatif" in read_recipe(path).data.held_out, path.name


@pytest.mark.slow
def test_the_copy_is_generated_and_sliced_with_no_other_data(cli, tmp_path):
    copy = tmp_path / "copy.jsonl"
    assert cli("generate", "copy", "--data", "whatif", "--output", copy).code == 0
    flags = ["--slice-by", "kind", "--controls", "--metrics", "bleu", "--format", "json"]
    slices = cli("eval", copy, "--data", "whatif", *flags).json["systems"][0]["slices"]
    assert {kind: part["stories"] for kind, part in slices.items()} == Counter(
        row["kind"] for row in ROWS
    )
    assert slices["unchanged"]["scores"]["bleu"]["value"] == pytest.approx(100)


@pytest.mark.slow
def test_the_audit_counts_how_often_the_good_ending_is_preferred(cli, tmp_path, monkeypatch):
    (tmp_path / "lengths.py").write_text(
        "def longer(predictions):\n    return [len(text) / 2000 for text in predictions]\n"
    )
    monkeypatch.chdir(tmp_path)
    command = ["audit", "--judge", "lengths:longer", "--only", "contrasts"]
    contrasts = cli(*command, "--format", "json").json["contrasts"]
    for fault in ("leftover", "new_error", "needless_edit"):
        gaps = [
            len(row["references"][0]) - len(row["contrasts"][fault])
            for row in ROWS
            if row["kind"] == "long"
        ]
        expected = sum(gap > 0 for gap in gaps) + gaps.count(0) / 2
        assert contrasts["long"][fault]["value"] == pytest.approx(expected)
    assert "Wordy against conflicts" in cli(*command, "--limit", 20).out
