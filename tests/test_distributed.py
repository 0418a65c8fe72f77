"""Two real CPU processes over gloo, on loopback."""

import os
import socket

import pytest
import torch
from helpers import EXAMPLES, python, read_lines

DYING_WORKER = """
import os, signal
from entscore.cli import main
from entscore.metrics.edits import WordCounts
if os.environ["RANK"] == "1":
    WordCounts.measure = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main()
"""

# A gloo thread left at exit aborts its process only now and then, so look for the threads.
TIDY_WORKER = """
import pathlib, time
from entscore.cli import main
try:
    main()
finally:
    time.sleep(1)  # A thread that has ended stays listed for a moment.
    threads = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    assert not any("gloo" in name for name in threads), threads
"""


def launch(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    loopback = socket.if_nameindex()[0][1]
    return python(
        *("-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2),
        *("--main_process_ip", "127.0.0.1", "--main_process_port", port),
        *arguments,
        env={**os.environ, "CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": loopback},
    )


@pytest.fixture
def together(tmp_path):
    def run(*arguments):
        (tmp_path / "worker.py").write_text(TIDY_WORKER)
        shared = launch(tmp_path / "worker.py", *arguments)
        assert shared.returncode == 0, shared.stderr
        return shared

    return run


def test_eval(together, model_flags, cli, tmp_path):
    command = ["eval", EXAMPLES, *model_flags, "--idf", "--limit", 11, "--no-cache", "--per-story"]
    shared = together(*command, tmp_path / "two.jsonl")
    assert shared.stdout == cli(*command, tmp_path / "one.jsonl").out, shared.stderr
    alone = read_lines(tmp_path / "one.jsonl")
    assert read_lines(tmp_path / "two.jsonl") == [pytest.approx(row, abs=1e-3) for row in alone]


def test_generate(together, generators, data, cli, tmp_path):
    models = ["--lm", generators[0], "--mlm", generators[1]]
    command = [
        "generate",
        "educat",
        "--data",
        data,
        "--limit",
        3,
        "--steps",
        5,
        *models,
        "--output",
    ]
    together(*command, tmp_path / "two.jsonl")
    cli(*command, tmp_path / "one.jsonl")
    assert read_lines(tmp_path / "two.jsonl") == read_lines(tmp_path / "one.jsonl")


def test_train(together, recipe, cli, tmp_path):
    path = recipe(
        data={"limit": 7}, steps={"learning_rate": 1e-3}, dev={"calibrate": True, "stories": 3}
    )
    shared = together("train", path, "--output", tmp_path / "two")
    assert shared.stdout.count("step") == 1, shared.stderr
    cli("train", path, "--output", tmp_path / "one")
    one, two = (torch.load(tmp_path / name / "checkpoint.pt")["weights"] for name in ("one", "two"))
    assert all(torch.allclose(one[name], two[name], atol=1e-4) for name in one)


def test_a_workers_death_leaves_no_result(tmp_path):
    (tmp_path / "dying.py").write_text(DYING_WORKER)
    flags = ["--metrics", "bleu,copy_rate", "--per-story", tmp_path / "out.jsonl"]
    run = launch(tmp_path / "dying.py", "eval", EXAMPLES, *flags)
    assert "SIGKILL" in run.stderr
    assert (run.returncode != 0, run.stdout, (tmp_path / "out.jsonl").exists()) == (True, "", False)
