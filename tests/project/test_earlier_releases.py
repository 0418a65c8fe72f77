"""Programs and files of release 0.1.0 keep working. `released/record.py` recorded them."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from released import record

RECORDED = Path(__file__).parents[1] / "released" / "0.1.0"
EXPECTED = json.loads((RECORDED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    copy = shutil.copytree(RECORDED, tmp_path / "released")
    manifest = copy / "run" / "judge.json"
    manifest.write_text(manifest.read_text().replace("FOLDER", copy.as_posix()))
    monkeypatch.chdir(copy)
    return copy


def assert_holds(old, new, place=""):
    """All that the release gave is still there. Only its warnings' words may change."""
    if isinstance(old, dict):
        for key in old.keys() - {"warnings"}:
            assert key in new, f"{place}/{key}"
            assert_holds(old[key], new[key], f"{place}/{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), place
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_holds(*pair, f"{place}/{index}")
    elif isinstance(old, float):
        # Under 50 stories, which each slice is, the release's bootstrap test was too eager.
        is_corrected = re.search(r"/slices/.*/p(_uncorrected)?$", place)
        assert is_corrected or new == pytest.approx(old, abs=2e-3), place
    elif place.endswith("/signature"):
        versions = r"(version:|sacrebleu=)[^|,]*"
        assert re.sub(versions, "", new) == re.sub(versions, "", old), place
    else:
        assert new == old, place


def test_its_calls_give_the_same_scores_and_keys():
    assert_holds(EXPECTED["answers"], record.answers())
    assert_holds(EXPECTED["audit"], record.printed_json(record.AUDIT))


def test_its_flags_and_parameters_are_all_there():
    now = record.interface()
    for name, members in EXPECTED["interface"].items():
        assert set(members) <= set(now[name]), name


def test_its_cache_answers_without_a_model(folder, monkeypatch):
    monkeypatch.setenv("ENTSCORE_CACHE", str(folder / "cache"))
    monkeypatch.delattr("entscore.judge.network.JudgeModel")
    monkeypatch.delattr("entscore.models.encoder.Encoder")
    assert_holds(EXPECTED["cached"], record.printed_json(record.CACHED))


def test_its_encodings_are_reused(folder, monkeypatch):
    monkeypatch.setenv("ENTSCORE_CACHE", str(folder / "cache"))
    (folder / "cache" / "scores.sqlite").unlink()
    monkeypatch.delattr("entscore.models.encoder.encode")
    assert_holds(EXPECTED["cached"], record.printed_json(record.CACHED))


def test_its_judge_folder_scores_the_same():
    assert_holds(EXPECTED["judge"], record.printed_json(f"{record.TRAINED} run"))


def test_its_checkpoint_resumes_to_the_same_weights():
    record.command("train recipe.toml --output run --resume")
    weights = torch.load("run/checkpoint.pt")["weights"]
    assert_holds(EXPECTED["trained"], {name: w.flatten().tolist() for name, w in weights.items()})


def test_its_entries_open_and_rank(folder):
    before = json.loads((folder / "board" / "board.json").read_text())
    (folder / "board" / "board.json").unlink()
    record.command("leaderboard --dir board")
    after = json.loads((folder / "board" / "board.json").read_text())
    assert_holds(before, after)
    assert [system["rank"] for system in after["tracks"][0]["systems"]] == [1, 2]
