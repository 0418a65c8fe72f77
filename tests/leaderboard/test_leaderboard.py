import importlib
import json
import re
import shutil
import sys
import threading
from contextlib import suppress

import pytest
from helpers import ROOT, imported_modules, needs_x86, only

from entscore.cli import main
from entscore.judge.classifier import ClassifierJudge
from entscore.judge.spec import find_judge
from entscore.leaderboard.entry import read_entries
from entscore.leaderboard.publish import board_files, rank_board
from entscore.leaderboard.ranking import rank_groups
from entscore.leaderboard.rules import read_rules
from entscore.scoring.scorer import Scorer

pytestmark = pytest.mark.slow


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
        None,
        None,
    ]
    assert full["asleep"]["beats_copy"] is False
    assert "| 1 | perfect | unstated | " in (board.folder / "README.md").read_text()
    flags = ["--metrics", "default,edit_f1", "--limit", 5, "--format", "json"]
    result = cli("eval", save(rows), *model_flags, *flags).json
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
    full = [by_name(track) for track in tracks(board.folder) if track["is_full"]]
    old, new = sorted(full, key=lambda systems: "outside" not in systems)
    assert set(old) ^ set(new) == {"outside"}
    assert old["ours"] == before
    assert new["ours"]["scores"]["bleu"] == before["scores"]["bleu"]
    assert new["ours"]["scores"]["entscore"] != before["scores"]["entscore"]
    board.run("rescore", save(copies), "--judge", judge)
    assert [len(track["systems"]) for track in tracks(board.folder)] == [4, 4, 4, 4]
    assert "judged by local (2)<" in (board.folder / "index.html").read_text()


@pytest.mark.parametrize("precision", ["bf16", pytest.param("int8", marks=needs_x86)])
def test_another_precision_adds_a_table_and_leaves_the_others(board, rows, precision):
    board.add(rows, "ours", "--keep-edits")
    exact = tracks(board.folder)
    assert board.run("rescore", "--precision", precision).code == 0
    assert tracks(board.folder)[:2] == exact
    rounded = by_name(tracks(board.folder)[2])["ours"]["scores"]["bertscore"]
    assert (rounded == by_name(exact[0])["ours"]["scores"]["bertscore"]) == (precision == "int8")
    assert f"judged by local in {precision}<" in (board.folder / "index.html").read_text()
    assert precision not in (board.folder / "README.md").read_text()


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
    def without_plots(text):
        """Their layout varies with the version of matplotlib."""
        return re.sub(r"(?s)<svg.*?</svg>", "", text)

    for name, content in board_files(rank_board(ROOT / "leaderboard")).items():
        committed = (ROOT / "leaderboard" / name).read_text()
        assert without_plots(committed) == without_plots(content), "run leaderboard/build.py"


@pytest.mark.real_models
@pytest.mark.parametrize("name", read_rules(ROOT / "leaderboard").judges)
def test_the_committed_entries_are_of_each_of_the_boards_judges(name):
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
    assert 'id="floor"' in (board.folder / "tradeoff.svg").read_text()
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


def files_of(board):
    return {path: path.read_bytes() for path in board.folder.rglob("*.*")}


def settle(board, text):
    board.folder.mkdir(exist_ok=True)
    (board.folder / "settings.toml").write_text(text)


def header_of(board):
    readme = (board.folder / "README.md").read_text()
    return re.search(r"Beats the controls \| (.*) \|", readme)[1].split(" | ")


@pytest.fixture
def measured(monkeypatch):
    """The names of the metrics that each call measured."""
    calls, measure = [], Scorer.measure

    def watched(self, systems, metrics, *arguments):
        calls.append(set(metrics))
        return measure(self, systems, metrics, *arguments)

    monkeypatch.setattr(Scorer, "measure", watched)
    return calls


@pytest.fixture
def module(tmp_path, monkeypatch):
    """A user's functions, whose setting lies in a dict."""
    (tmp_path / "tunable.py").write_text(
        "SETTINGS = {'value': 0.9}\n"
        "def level(predictions): return [SETTINGS['value']] * len(predictions)\n"
        "def broken(predictions): raise KeyError\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("tunable")
    del sys.modules["tunable"]


def test_two_adds_at_once_take_turns(board, rows, save, data, judge, monkeypatch):
    is_waiting, measure = threading.Event(), Scorer.measure
    command = ["leaderboard", "--dir", board.folder, "add", save(rows, "second.jsonl")]
    command += ["--name", "EDUCAT++", "--data", data, "--judge", judge]

    def add_second():
        with suppress(SystemExit):
            main(list(map(str, command)))

    second = threading.Thread(target=add_second)

    def meanwhile(*arguments):
        if not second.ident:
            second.start()
            assert is_waiting.wait(60)
        return measure(*arguments)

    monkeypatch.setattr(Scorer, "measure", meanwhile)
    monkeypatch.setattr("entscore.cli.options.say", lambda m: "Waiting" in m and is_waiting.set())
    assert board.add(rows, "EDUCAT").code == 0
    second.join()
    assert {"EDUCAT", "EDUCAT++"} < set(by_name(tracks(board.folder)[0]))
    assert len(read_entries(board.folder / "entries")) == 4


def test_a_failed_rescore_changes_nothing(board, rows, module):
    board.add(rows, "ours", "--keep-edits")
    before = files_of(board)
    assert board.run("rescore", "--metrics", "bleu,tunable:broken").is_refusal("broken")
    assert files_of(board) == before


def test_the_settings_name_metrics_as_the_option_does(board, rows, cli):
    settle(board, 'metrics = ["default", "ROUGE-L"]')
    board.add(rows, "ours")
    assert {"BLEU", "BERTScore", "Copy rate", "ROUGE-L"} < set(header_of(board))
    settle(board, 'metrics = ["hmean", "belu"]')
    assert cli("leaderboard", "--dir", board.folder).is_refusal("settings.toml", "belu")


def test_the_error_rates_belong_to_the_judge_that_gave_them(board, rows, reader, measured):
    board.add(rows, "ours", "--keep-edits")
    assert "Leftovers" not in header_of(board)
    settle(board, f"judges = ['{reader}']")
    measured.clear()
    assert board.run("rescore").code == 0
    judged = {"entscore", "hmean", "minimal_fit", "leftover_rate", "new_error_rate"}
    assert measured == [judged] * 3
    assert "Leftovers" in header_of(board)
    scores = [by_name(track)["ours"]["scores"] for track in tracks(board.folder)]
    assert ["leftover_rate" in own for own in scores] == [True, True, False, False]
    before = files_of(board)
    assert board.run("rescore").code == 0
    assert (len(measured), files_of(board)) == (3, before)


def test_a_hidden_judges_scores_stay_in_the_entries(board, rows, module):
    module.level.version = "1"
    board.add(rows, "ours", "--keep-edits")
    before = tracks(board.folder)
    settle(board, "hidden_judges = ['local']")
    board.run("rescore", "--judge", "tunable:level")
    assert {track["judge"] for track in tracks(board.folder)} == {"level"}
    settle(board, "hidden_judges = ['level']")
    board.run("rescore", "--judge", "tunable:level")
    assert tracks(board.folder) == before


@pytest.mark.parametrize(("flag", "metric"), [("--judge", "entscore"), ("--metrics", "level")])
def test_a_function_without_a_version_is_measured_again(board, rows, module, flag, metric):
    def values():
        full = [track for track in tracks(board.folder) if track["is_full"]]
        scores = [[s["scores"].get(metric) for s in track["systems"]] for track in full]
        return [{score["value"] for score in table if score} for table in scores]

    board.add(rows, "first", "--keep-edits", flag, "tunable:level")
    [before] = values()
    module.SETTINGS["value"] = 0.2
    board.add(rows, "second", "--keep-edits", flag, "tunable:level")
    [after] = values()
    module.SETTINGS["value"] = 0.9
    board.run("rescore", flag, "tunable:level")
    assert values() == [before] != [after]
    assert len(after) == 1
    assert all(metric in system["scores"] for system in tracks(board.folder)[0]["systems"])


def test_an_entry_that_cannot_be_measured_again_keeps_a_table_of_its_own(board, rows, module):
    board.add(rows, "first", "--judge", "tunable:level")
    module.SETTINGS["value"] = 0.2
    others = [{**row, "prediction": row["references"][0]} for row in rows]
    assert "first holds scores only" in board.add(others, "second", "--judge", "tunable:level").err
    full = [by_name(track) for track in tracks(board.folder) if track["is_full"]]
    assert sorted(map(sorted, full)) == [
        ["copied ending", "first", "human endings"],
        ["copied ending", "human endings", "second"],
    ]


def test_replacing_an_entrys_details_keeps_its_scores_under_other_judges(board, rows, reader):
    board.add(rows, "ours", "--keep-edits")
    board.run("rescore", "--judge", reader)
    board.add(rows, "ours", "--replace", "--credit", "Us")
    assert [by_name(track)["ours"]["credit"] for track in tracks(board.folder)] == ["Us"] * 4


def test_replies_are_read_as_eval_reads_them(board, rows, save, reader):
    def wrapped(form):
        return [{**row, "prediction": form.format(row["prediction"])} for row in rows]

    board.add(rows, "bare")
    board.add(wrapped("{}<|endoftext|>"), "cleaned")
    board.add(wrapped("score: 3 @@ {}"), "extracted", "--extract", "@@ (.*)")
    board.add(wrapped("{}<|endoftext|>"), "raw", "--no-clean", "--force")
    hashes = {name: s["predictions_hash"] for name, s in by_name(tracks(board.folder)[0]).items()}
    assert hashes["bare"] == hashes["cleaned"] == hashes["extracted"] != hashes["raw"]
    assert "| raw | unstated; scored with --force |" in (board.folder / "README.md").read_text()
    told = board.run("rescore", save(wrapped("{}<|endoftext|>")), "--judge", reader)
    assert (told.code, "holds scores only" in told.err) == (0, False)


def test_a_control_that_was_added_by_hand_keeps_its_details(board, rows):
    pasted = [{**r, "prediction": f"{r['counterfactual']} {r['original_ending']}"} for r in rows]
    board.add(pasted, "pasted counterfactual", "--control", "--keep-edits", "--credit", "Us")
    settle(board, "controls = true")
    assert board.run("rescore").code == 0
    [entry] = [e for e in read_entries(board.folder / "entries").values() if "pasted" in e.name]
    assert (entry.credit, len(entry.patches)) == ("Us", 12)
