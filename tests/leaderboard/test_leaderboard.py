import json
import shutil

import pytest
from helpers import ROOT, imported_modules, only

from entscore.judge.classifier import ClassifierJudge
from entscore.judge.spec import find_judge
from entscore.leaderboard.entry import read_entries
from entscore.leaderboard.publish import board_files, rank_board
from entscore.leaderboard.ranking import rank_groups


def tracks(folder):
    return json.loads((folder / "board.json").read_text())["tracks"]


def by_name(track):
    return {system["name"]: system for system in track["systems"]}


def test_tracks_ranks_and_baselines(board, rows, cli, save, data, model_flags, tmp_path):
    perfect = [{**row, "prediction": row["references"][0]} for row in rows]
    board.add(rows[:5], "slow")
    assert [track["stories"] for track in tracks(board.folder)] == [5]
    board.add(perfect, "perfect")
    board.add(only(perfect[::-1], "story_id", "prediction"), "twin")
    board.add([{**row, "prediction": "Zzz"} for row in rows], "asleep", "--control")
    full, short = map(by_name, tracks(board.folder))
    assert set(short) == {"slow", *full}
    assert set(full) == {"perfect", "twin", "asleep", "copied ending", "human endings"}
    assert [full[name]["rank"] for name in ("perfect", "twin", "asleep", "human endings")] == [
        1,
        1,
        3,
        None,
    ]
    assert full["asleep"]["beats_copy"] is False
    assert (
        "asleep"
        in (board.folder / "README.md").read_text().split("Not significantly")[1].splitlines()[0]
    )
    result = cli(
        "eval", save(rows), *model_flags, "--limit", 5, "--resamples", 2000, "--format", "json"
    ).json
    assert tracks(board.folder)[1]["key"] == result["comparison_key"]
    for name, score in result["systems"][0]["scores"].items():
        assert short["slow"]["scores"][name]["value"] == pytest.approx(score["value"], abs=1e-3)


def test_an_entry_holds_no_story_text(board, rows):
    pasted = [
        {**r, "prediction": f"{r['counterfactual']} Then {r['original_ending']}"} for r in rows
    ]
    board.add(pasted, "pasted", "--keep-edits")
    board.add(rows, "outside")
    text = "".join(path.read_text() for path in board.folder.rglob("*.*"))
    assert not [word for word in ("lighthouse", "stairs", "marrow", "doorstop") if word in text]


def test_rescoring_with_a_new_judge(board, rows, save, tiny, tmp_path):
    copies = [{**row, "prediction": row["original_ending"] + " Fine."} for row in rows]
    board.add(rows, "ours", "--keep-edits")
    board.add(copies, "outside")
    before, judge = by_name(tracks(board.folder)[0])["ours"], tiny.roberta(tmp_path / "new", seed=1)
    told = board.run("rescore", "--judge", judge).err
    assert "outside holds scores only" in told
    assert "earlier scores under local are replaced" in told
    full = [by_name(track) for track in tracks(board.folder) if track["is_full"]]
    old, new = sorted(full, key=lambda systems: "ours" in systems)
    assert set(old) ^ set(new) == {"outside", "ours"}
    assert new["ours"]["scores"]["bleu"] == before["scores"]["bleu"]
    assert new["ours"]["scores"]["entscore"] != before["scores"]["entscore"]
    board.run("rescore", save(copies), "--judge", judge)
    assert [len(track["systems"]) for track in tracks(board.folder)] == [4, 4]


def test_a_table_below_fp32_says_so(board, rows):
    board.add(rows, "exact")
    board.add(rows, "rounded", "--precision", "bf16")
    for name, end in [("README.md", "\n"), ("index.html", "<")]:
        text = (board.folder / name).read_text()
        assert f"judged by local{end}" in text
        assert f"judged by local in bf16{end}" in text


def test_building_needs_no_model_and_no_data(board, rows):
    board.add(rows, "ours")
    page = (board.folder / "index.html").read_text()
    (board.folder / "index.html").unlink()
    modules, _ = imported_modules(ROOT / "leaderboard" / "build.py", "--dir", board.folder)
    assert "torch" not in modules
    assert (board.folder / "index.html").read_text() == page


def test_refusals(board, rows, cli, tmp_path):
    assert board.add(rows[1:], "gap").is_refusal("11 of 12", "first 5")
    assert board.add(rows, "x", "--link", "javascript:alert(1)").is_refusal("--link")
    assert board.add(rows, "x", "--supervision", "lots").is_refusal("--supervision")
    assert board.add(rows, "Copied ending").is_refusal("baseline")
    board.add(rows, "../ours")
    assert board.add(rows, "../Ours").is_refusal("--replace")
    assert board.add(rows, "../Ours", "--replace").code == 0
    path = board.folder / "entries" / "ours.json"
    entry = json.loads(path.read_text())
    for change, words in [({"format": 3}, "Upgrade"), ({"statistics": {}}, "statistics.bleu")]:
        path.write_text(json.dumps({**entry, **change}))
        assert cli("leaderboard", "--dir", board.folder).is_refusal("ours.json", words)
    (tmp_path / "README.md").write_text("Mine")
    assert cli("leaderboard", "--dir", tmp_path).is_refusal("README.md")


def test_the_committed_board_is_up_to_date_with_its_entries():
    for name, content in board_files(rank_board(ROOT / "leaderboard")).items():
        assert (ROOT / "leaderboard" / name).read_text() == content, "run leaderboard/build.py"


@pytest.mark.real_models
@pytest.mark.parametrize("name", ["xl", None])
def test_the_committed_entries_are_of_the_shipped_judge(name):
    entries = read_entries(ROOT / "leaderboard" / "entries").values()
    shipped = f"hash={find_judge(name).hash}"
    stale = [
        e.name for e in entries if not any(shipped in s.tracks[0].signature for s in e.scorings)
    ]
    assert entries
    assert not stale, "run leaderboard/build.py rescore"


def test_names_that_differ_only_in_symbols_keep_their_own_entries(board, rows):
    perfect = [{**row, "prediction": row["references"][0]} for row in rows]
    board.add(rows, "EDUCAT")
    assert board.add(rows, "EDUCAT++").code == 0
    board.add(perfect, "EDUCAT++", "--replace")
    systems = by_name(tracks(board.folder)[0])
    assert systems["EDUCAT"]["scores"]["bleu"]["value"] < 60
    assert systems["EDUCAT++"]["scores"]["bleu"]["value"] == 100
    assert len(systems) == 4


def test_a_new_rank_begins_at_the_first_that_is_worse_than_the_current_group():
    better = {0: set(), 1: set(), 2: {1}, 3: set(), 4: {0, 1}, 5: {3}}
    assert list(rank_groups(range(6), better).values()) == [1, 1, 2, 2, 2, 3]


def test_two_judges_and_the_controls(board, rows, tiny, judge, tmp_path, monkeypatch):
    board.add(rows, "ours", "--keep-edits")
    before = by_name(tracks(board.folder)[0])["ours"]["scores"]
    other = tiny.roberta(tmp_path / "other", seed=1)
    (board.folder / "settings.toml").write_text(f"judges = ['{other}']\ncontrols = true\n")
    # What an entry already holds is not measured again.
    asked, read = [], ClassifierJudge._read

    def watched(self, cases, notes):
        asked.append((self.spec.hash, {(case.story.context, case.prediction) for case in cases}))
        return read(self, cases, notes)

    monkeypatch.setattr(ClassifierJudge, "_read", watched)
    assert board.run("rescore").code == 0
    ours = {(f"{r['premise']} {r['counterfactual']}", r["prediction"]) for r in rows}
    assert [hashed for hashed, pairs in asked if pairs == ours] == [find_judge(other).hash]
    full = {track["key"]: by_name(track) for track in tracks(board.folder) if track["is_full"]}
    assert [len(systems) for systems in full.values()] == [8, 8]
    scores = [systems["ours"]["scores"] for systems in full.values()]
    assert before in scores
    assert scores[0]["bleu"] == scores[1]["bleu"]
    assert scores[0]["minimal_fit"] != scores[1]["minimal_fit"]
    assert 'class="floor"' in (board.folder / "tradeoff.svg").read_text()
    text = "".join(path.read_text() for path in (board.folder / "entries").iterdir())
    assert "stairs" not in text
    assert "holds scores only" not in board.run("rescore").err


def test_the_plot_as_a_pdf(cli, tmp_path):
    board = shutil.copytree(ROOT / "leaderboard", tmp_path / "board")
    assert cli("leaderboard", "--dir", board, "--plot", tmp_path / "plot.pdf").code == 0
    content = (tmp_path / "plot.pdf").read_bytes()
    assert content.startswith(b"%PDF")
    assert b"Type3" not in content
    assert cli("leaderboard", "--dir", board, "--plot", tmp_path / "plot.doc").is_refusal("pdf")
