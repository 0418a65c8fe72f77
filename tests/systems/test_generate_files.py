"""`generate` loses no work and no file."""

import errno
import json
import os
from pathlib import Path

import pytest
from flags import overriding
from helpers import python, read_lines
from interruptions import killed_after

from entscore.systems.journal import Journal


@pytest.fixture
def output(tmp_path):
    (tmp_path / "results").mkdir()
    return tmp_path / "results" / "out.jsonl"


@pytest.fixture
def sample(cli, data, generators, output, monkeypatch):
    monkeypatch.setattr("entscore.systems.sampling.MAX_NEW_TOKENS", 4)
    command = ["generate", "zero-shot", "--lm", generators[0], "--data", data, "--output", output]
    return lambda *flags: cli(*overriding([*command, "--limit", 4], flags))


def names(output):
    return sorted(path.name for path in output.parent.iterdir())


def full_disk(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("other", [("--seed", 1), ("--limit", 1)])
def test_a_run_with_other_settings_keeps_a_killed_runs_work(other, sample, output):
    with killed_after(3):
        assert sample().code == 130
    finished = sample(*other)
    output.unlink()
    assert "3 of 4 stories are done" in sample().err
    assert "Kept out.jsonl.partial-" in finished.err
    assert names(output) == ["out.jsonl"]


def test_the_same_command_again_does_nothing(sample, output, monkeypatch):
    sample()
    written = output.read_text()
    monkeypatch.delattr("entscore.systems.sampling.Sampler")
    monkeypatch.setattr("entscore.systems.generate.__version__", "9.0")
    run = sample("--width", 1)
    assert (run.code, output.read_text()) == (0, written)
    assert "already holds this command's result" in run.err


def test_another_command_never_replaces_a_finished_output(sample, output, rows, save):
    sample()
    written = output.read_text()
    assert sample("--limit", 2).is_refusal("other stories (4; this run has 2)", "delete it")
    assert sample("--limit", 5).is_refusal("other stories")
    assert sample("--data", save(rows[::-1])).is_refusal("other stories")
    assert sample("--seed", 1).is_refusal("other settings", "seed=0")
    assert (output.read_text(), names(output)) == (written, ["out.jsonl"])


@pytest.mark.parametrize("content", [b"Mine.", b'{"prediction": "Mine."}', b"[1]", b"\xff"])
def test_a_file_of_the_users_is_never_replaced(content, sample, output):
    output.write_bytes(content)
    assert sample().is_refusal("did not write")
    assert output.read_bytes() == content


def test_only_work_done_with_the_same_settings_is_used(sample, output):
    with killed_after(2):
        sample("--limit", 3)
    [journal] = output.parent.iterdir()
    with journal.open("a") as file:
        file.write('\n["half a li')
    assert "Resuming" not in sample("--seed", 1).err
    output.unlink()
    assert "2 of 4 stories are done" in sample().err
    assert names(output) == ["out.jsonl"]


def test_files_that_share_the_journals_prefix_stay(sample, output):
    own = ["out.jsonl.partial-0.bak", "out.jsonl.partial-7", "out.jsonl.partial-results.csv"]
    for name in own:
        output.with_name(name).write_text("Mine.")
    output.with_name("out.jsonl.partial-8").mkdir()
    assert sample().code == 0
    assert names(output) == sorted(["out.jsonl", "out.jsonl.partial-8", *own])


@pytest.mark.slow
def test_a_second_run_on_one_output_is_refused(sample, data, output, monkeypatch):
    real, others = Journal.add, []

    def add(self, result):
        if not others:
            command = ["generate", "copy", "--data", data, "--output", output]
            others.append(python("-m", "entscore", *command))
        real(self, result)

    monkeypatch.setattr(Journal, "add", add)
    assert sample().code == 0
    assert others[0].returncode == 2
    assert "another run is writing here" in others[0].stderr
    assert names(output) == ["out.jsonl"]


def test_a_disk_that_fills_during_the_run(sample, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        assert sample().is_refusal("No space left", "run the same command again")
    assert "1 of 4 stories are done" in sample().err


def test_a_disk_that_fills_at_the_end(sample, output, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full_disk)
        assert sample().is_refusal("No space left", "run the same command again")
    assert not output.exists()
    assert "4 of 4 stories are done" in sample().err
    assert len(read_lines(output)) == 4


def test_a_pipe_as_the_output(cli, data, rows, output, monkeypatch):
    os.mkfifo(output)
    command = ["generate", "copy", "--data", data, "--output", output, "--limit", 1]
    with open(os.open(output, os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        assert cli(*command).code == 0
        assert json.loads(pipe.read())["prediction"] == rows[0]["original_ending"]
    assert names(output) == ["out.jsonl"]
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    assert cli(*command).is_refusal("No space left")
