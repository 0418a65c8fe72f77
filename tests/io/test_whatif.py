"""The stories that come with the package, with a stand-in for their file."""

import pytest
from helpers import only

import entscore
from entscore.io import data


@pytest.fixture
def stories(rows, save, monkeypatch):
    for number, row in enumerate(rows):
        row.update(kind=["plain", "unchanged", "long"][number % 3], canary="Do not train on this.")
        if row["kind"] == "long":
            row["premise"] += " It was a slow week. Nobody minded."
            row["original_ending"] = " ".join([row["original_ending"]] * 4)
            row["references"] = [" ".join([text] * 4) for text in row["references"]]
        if row["kind"] == "unchanged":
            row["references"] = [row["original_ending"]] * 2
        del row["prediction"]
    monkeypatch.setattr(data, "WHATIF_FILE", save(rows, "whatif.jsonl"))
    return rows


@pytest.mark.parametrize("flags", [[], ["--data", "whatif"]])
def test_the_copy_is_scored_by_kind(flags, stories, cli, tmp_path):
    path = tmp_path / "copy.jsonl"
    assert cli("generate", "copy", "--data", "whatif", "--output", path).code == 0
    run = cli("eval", path, *flags, "--metrics", "bleu", "--slice-by", "kind", "--format", "json")
    slices = run.json["systems"][0]["slices"]
    assert slices.keys() == {"plain", "unchanged", "long"}
    assert slices["unchanged"]["scores"]["bleu"]["value"] == pytest.approx(100)


def test_load_data_has_the_kinds(stories):
    assert only(entscore.load_data("whatif"), "story_id", "kind") == only(stories, "story_id", "kind")
