"""Programs and files of earlier releases keep working, but for the changelog's breaks."""

import json
import re
from pathlib import Path

import pytest
from released import calls
from released.calls import command, printed_json

each_release = pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
first_release = pytest.mark.parametrize("release", ["0.1.0"])
since_0_2 = pytest.mark.parametrize("release", ["0.2.0"])

# The places in each release's answers where the changelog says that a value differs.
BREAKS = {
    "0.1.0": [
        # Under 50 stories, which each slice is, the bootstrap test was too eager.
        r"/slices/.*/p(_uncorrected)?$",
        # No sentence is named unless it is at fault.
        r"^/explain .*/objects_to$",
        # A rated human ending is no longer its own reference, which makes the data other data.
        r"^/correlate[^/]*/(signature|metrics/bleu/|metrics/.*/p$|comparisons/0/(difference|p)$)",
    ],
    "0.2.0": [
        # Tests between systems with runs are more cautious.
        r"^/eval Base=.*/p(_uncorrected)?$",
        # A function without a version has no key.
        r"released\.calls:[^/]*/(signature|comparison_key)$",
    ],
}


@pytest.fixture
def expected(release, tmp_path, monkeypatch):
    """What the release answered. The test runs in a copy of what it stored."""
    monkeypatch.chdir(calls.stage(tmp_path / "released", release))
    return read_json("expected.json")


@pytest.fixture
def old_cache(expected, monkeypatch):
    monkeypatch.setenv("ENTSCORE_CACHE", str(Path("cache").absolute()))


def read_json(name):
    return json.loads(Path(name).read_text())


def differences(old, new, place=""):
    """All that the release gave and is no longer so. Only its warnings' words may change."""
    if isinstance(old, dict):
        for key in old.keys() - {"warnings"}:
            assert key in new, f"{place}/{key}"
            yield from differences(old[key], new[key], f"{place}/{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), place
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif place.endswith("/signature"):
        ignored = r"(version:|sacrebleu=)[^|,]*|\|input:clean=yes"
        if re.sub(ignored, "", new) != re.sub(ignored, "", old):
            yield place, old, new
    elif new != (pytest.approx(old, abs=2e-3) if isinstance(old, float) else old):
        yield place, old, new


def assert_holds(old, new, breaks=(), may_widen=""):
    """Intervals may be wider at places that match `may_widen`: anywhere, under 200 stories."""

    def is_intended(place, before, after):
        if place.endswith(("/low", "/high")) and re.search(may_widen, place):
            is_wider = after < before if place.endswith("/low") else after > before
            if is_wider:
                return True
        return any(re.search(pattern, place) for pattern in breaks)

    assert [found for found in differences(old, new) if not is_intended(*found)] == []


@pytest.mark.slow
@each_release
def test_its_calls_give_the_same_scores_and_keys(release, expected):
    answers = {"0.1.0": calls.answers, "0.2.0": calls.answers_since_0_2}[release]
    assert_holds(expected["answers"], answers(), BREAKS[release])


@pytest.mark.slow
@first_release
def test_its_audit_gives_the_same_figures(expected):
    assert_holds(expected["audit"], printed_json(calls.AUDIT))


@each_release
def test_its_flags_and_parameters_are_all_there(expected):
    now = calls.interface()
    for name, members in expected["interface"].items():
        upgraded = {member.replace("clean=False", "clean=True") for member in members}
        assert upgraded <= set(now[name]), name


@each_release
def test_its_cache_answers_without_a_model(expected, old_cache, monkeypatch):
    monkeypatch.delattr("entscore.judge.network.JudgeModel")
    monkeypatch.delattr("entscore.models.encoder.Encoder")
    assert_holds(expected["cached"], printed_json(calls.CACHED))


@since_0_2
def test_its_cache_answers_for_a_named_judge(expected, old_cache, monkeypatch):
    monkeypatch.delattr("entscore.judge.network.JudgeModel")
    with calls.named_judge():
        assert_holds(expected["named"], printed_json(calls.NAMED))
    assert "judge=tiny-v1" in expected["named"]["signature"]


@pytest.mark.slow
@each_release
def test_its_encodings_are_reused(expected, old_cache, monkeypatch):
    Path("cache/scores.sqlite").unlink()
    monkeypatch.delattr("entscore.models.encoder.encode")
    assert_holds(expected["cached"], printed_json(calls.CACHED))


@since_0_2
def test_its_default_metrics_score_the_same_under_another_key(expected, old_cache):
    before, now = expected["cached"], printed_json(calls.CACHED, upgrade=False)
    del before["systems"][0]["scores"]["edit_f1"]
    assert_holds(before["systems"], now["systems"])
    assert now["comparison_key"] != before["comparison_key"]


@each_release
def test_its_judge_folder_scores_the_same(expected):
    assert_holds(expected["judge"], printed_json(f"{calls.TRAINED} run"))


@pytest.mark.slow
@each_release
def test_its_checkpoint_resumes_to_the_same_weights(expected):
    assert_holds(expected["trained"], calls.trained_weights("run"))


@pytest.mark.slow
@since_0_2
def test_its_rewriter_writes_the_same_endings(expected):
    assert calls.written(calls.TUNED) == expected["rewriter"]
    assert all(expected["rewriter"])


@since_0_2
@pytest.mark.parametrize("design", ["ratings", "pairs"])
def test_its_study_gives_the_same_report(expected, design):
    assert_holds(expected[design], printed_json(f"study report {design} --metrics bleu"))


@pytest.mark.slow
@first_release
def test_its_entries_of_format_1_open_and_rank(expected):
    before = read_json("board/board.json")
    Path("board/board.json").unlink()
    command("leaderboard --dir board")
    after = read_json("board/board.json")
    assert_holds(before, after, may_widen="_rate/")
    assert [system["rank"] for system in after["tracks"][0]["systems"]] == [1, 2]


@pytest.mark.slow
@since_0_2
def test_its_board_opens_and_takes_a_new_entry_into_the_same_table(expected):
    command("leaderboard --dir board")
    [before], [after] = expected["board"]["tracks"], read_json("board/board.json")["tracks"]
    [copy] = [system for system in before["systems"] if system["role"] == "copy"]
    copy["rank"] = None
    assert_holds(before, after)
    [joined] = calls.add_to_board("again", "candidates.jsonl")["tracks"]
    assert {"mine", "again"} <= {system["name"] for system in joined["systems"]}


@pytest.mark.slow
@since_0_2
@pytest.mark.parametrize(
    ("line", "file"),
    [
        (f"eval candidates.jsonl {calls.MODELS} --report", "report.html"),
        ("eval candidates.jsonl --metrics bleu --per-story", "stories.jsonl"),
        ("correlate rated.jsonl --aspect fit --metrics bleu --level story --plot", "fit.png"),
        ("study sheets mine=a.jsonl b.jsonl --stories 9 --raters 3 --scale 1-5 --output", "study"),
    ],
)
def test_its_commands_write_their_files(expected, line, file):
    command(f"{line} {file}")
    assert Path(file).stat().st_size > 0
