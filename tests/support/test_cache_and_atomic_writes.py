"""Nothing is lost: the cache, and files that appear whole."""

import json
import os
import shutil
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import EXAMPLES, as_lists, python, read_lines

import entscore
from entscore.errors import InputError
from entscore.judge import network as judge_model
from entscore.models import encoder
from entscore.support import cache
from entscore.support.atomic import replacing, write_text
from entscore.support.notes import Notes

# Runs the command, logs the size of each batch, and dies in the middle of the given one.
DYING_RUN = """
import os, signal, sys
# A shell's background job inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
from entscore.cli import main
from entscore.judge import network as model
from entscore.models import encoder
log, module, fatal, signal_number, *arguments = sys.argv[1:]
owner, name = {"judge": (model, "classify"), "bert": (encoder, "encode")}[module]
real, sizes = getattr(owner, name), []
def watched(network, batch, *rest):
    sizes.append(len(batch))
    open(log, "w").write(str(sizes))
    if len(sizes) == int(fatal):
        os.kill(os.getpid(), int(signal_number))
    return real(network, batch, *rest)
setattr(owner, name, watched)
main(arguments)
"""


@pytest.fixture
def work(monkeypatch):
    """How many texts go through each model."""
    done = {"judge": 0, "bert": 0}

    def count(owner, function, name):
        real = getattr(owner, function)

        def counted(network, batch, *rest):
            done[name] += len(batch)
            return real(network, batch, *rest)

        monkeypatch.setattr(owner, function, counted)

    count(judge_model, "classify", "judge")
    count(encoder, "encode", "bert")
    return done


@pytest.mark.parametrize(("module", "stop"), [("judge", signal.SIGKILL), ("bert", signal.SIGINT)])
@pytest.mark.slow
def test_a_killed_run_goes_on_and_repeats_one_batch(module, stop, model_flags, work, tmp_path, cli):
    log, output = tmp_path / "log", tmp_path / "each.jsonl"
    command = ["eval", EXAMPLES, *model_flags, "--batch-tokens", 200, "--per-story", output]
    killed = python("-c", DYING_RUN, log, module, 3, int(stop), *command)
    assert killed.returncode in (-signal.SIGKILL, 130)
    assert (killed.stdout, output.exists()) == ("", False)
    assert "Traceback" not in killed.stderr
    resumed, resumed_rows, resumed_work = cli(*command), read_lines(output), work[module]
    unbroken = cli(*command, "--no-cache")
    assert resumed.out == unbroken.out
    assert resumed_rows == [pytest.approx(row, abs=1e-3) for row in read_lines(output)]
    finished_batches = json.loads(log.read_text())[:-1]
    assert sum(finished_batches) + resumed_work == work[module] - resumed_work


def test_a_new_system_encodes_only_its_own_endings(rows, models, work):
    first = entscore.load(**models).compute(**as_lists(rows))
    work.update(judge=0, bert=0)
    assert entscore.load(**models).compute(**as_lists(rows)) == first
    rows[0]["prediction"] = "Something new."
    entscore.load(**models).compute(**as_lists(rows))
    assert work == {"judge": 1, "bert": 1}


@pytest.mark.slow
def test_the_key_holds_all_that_changes_a_score(rows, models, tiny, tmp_path):
    folder = shutil.copytree(models["judge"], tmp_path / "judge")
    models = {**models, "judge": folder}

    def is_fresh(some=rows, **options):
        cached, fresh = (
            entscore.load(cache=use, **{**models, **options}).compute(**as_lists(some))["per_story"]
            for use in (True, False)
        )
        return all(cached[name] == pytest.approx(fresh[name], abs=1e-3) for name in fresh)

    assert is_fresh()
    for options in [
        {"judge_label": "no"},
        {"bertscore_layer": 1},
        {"idf": True},
        {"precision": "bf16"},
    ]:
        assert is_fresh(**options)
    assert is_fresh(rows[:6], idf=True)
    assert is_fresh([{**row, "premise": "It was night."} for row in rows])
    shutil.copy(tiny.roberta(tmp_path / "other", seed=1) / "model.safetensors", folder)
    assert is_fresh()


def corrupt(folder, monkeypatch):
    for path in folder.glob("*.sqlite"):
        path.write_bytes(b"not a database" * 100)


def changed_values(folder, monkeypatch):
    with sqlite3.connect(folder / "scores.sqlite") as db:
        db.execute("UPDATE entries SET value = zeroblob(9)")


def newer_format(folder, monkeypatch):
    sqlite3.connect(folder / "scores.sqlite").execute("PRAGMA user_version = 99")


def not_a_folder(folder, monkeypatch):
    shutil.rmtree(folder)
    folder.write_text("")


def with_pragma(pragma):
    """Permissions do not bind root, so SQLite itself is made read-only or full."""

    def spoil(folder, monkeypatch):
        real = sqlite3.connect

        def connect(*arguments, **options):
            db = real(*arguments, **options)
            db.execute(f"PRAGMA {pragma}")
            return db

        monkeypatch.setattr(sqlite3, "connect", connect)

    return spoil


@pytest.mark.parametrize(
    "spoil",
    [corrupt, changed_values, newer_format, not_a_folder]
    + [with_pragma(pragma) for pragma in ("query_only = 1", "max_page_count = 1")],
)
def test_cache_trouble_is_a_warning_and_the_right_result(
    spoil, model_flags, cli, tmp_path, monkeypatch
):
    command = ["eval", EXAMPLES, *model_flags]
    cli(*command, "--limit", 3)
    spoil(tmp_path / "cache", monkeypatch)
    run = cli(*command)
    assert "warning: The cache" in run.err
    assert (run.code, run.out) == (0, cli(*command, "--no-cache").out)


@pytest.mark.slow
def test_two_runs_share_the_cache(model_flags, work, cli):
    command = ["eval", EXAMPLES, *model_flags, "--batch-tokens", 1]
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: python("-m", "entscore", *command), range(2)))
    assert [(run.stdout, "cache" in run.stderr) for run in runs] == [(cli(*command).out, False)] * 2
    assert work == {"judge": 0, "bert": 0}


def test_many_writers_lose_nothing():
    notes = Notes(pytest.fail)

    def write(writer):
        for index in range(25):
            cache.Store("scores", notes, enabled=True, capacity=10**6).put(
                {bytes([writer, index]): b"x"}
            )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert cache.count_entries("scores") == 100


def test_the_least_recently_used_go_first():
    store = cache.Store("encodings", Notes(pytest.fail), enabled=True, capacity=25)
    store.put({b"a": b"x" * 10})
    store.put({b"b": b"x" * 10})
    store.get([b"a"])
    store.put({b"c": b"x" * 10})
    assert set(store.get([b"a", b"b", b"c"])) == {b"a", b"c"}


def test_no_cache_writes_nothing_and_clear_keeps_the_data(model_flags, cli, tmp_path):
    folder = tmp_path / "cache"
    cli("eval", EXAMPLES, *model_flags, "--no-cache")
    assert not folder.exists()
    cli("eval", EXAMPLES, *model_flags)
    assert sqlite3.connect(folder / "scores.sqlite").execute("PRAGMA user_version").fetchone() == (
        1,
    )
    assert ["scores", "36"] in [line.split()[:2] for line in cli("cache", "info").out.splitlines()]
    (folder / "data").mkdir()
    cli("cache", "clear")
    assert [path.name for path in folder.iterdir()] == ["data"]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_output_appears_whole_or_not_at_all(failure, tmp_path):
    def write_half():
        with replacing(tmp_path / "out") as scratch:
            scratch.write_text("half")
            raise failure

    (tmp_path / "out").write_text("old")
    with pytest.raises((KeyboardInterrupt, InputError)):
        write_half()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "target")
    write_text(tmp_path / "link", "text")
    assert (tmp_path / "target").read_text() == "text"
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write_text, args=(tmp_path / "pipe", "piped")).start()
    assert (tmp_path / "pipe").read_text() == "piped"
