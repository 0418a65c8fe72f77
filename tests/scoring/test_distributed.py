"""Two real CPU processes over gloo, on loopback."""

import os
import socket
from datetime import timedelta

import accelerate
import pytest
import torch
from helpers import EXAMPLES, python, read_lines

pytestmark = pytest.mark.slow

DYING_WORKER = """
import os, signal
from entscore.cli import main
from entscore.metrics.base import CaseByCase
if os.environ["RANK"] == "1":
    CaseByCase.measure = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main()
"""

# A gloo thread left at exit aborts its process only now and then, so look for the threads.
TIDY_WORKER = """
import contextlib, os, pathlib, time
from entscore.cli import main
def thread_names():
    for thread in pathlib.Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            yield (thread / "comm").read_text()
try:
    main()
finally:
    # A thread that has ended stays listed for a moment, and one that was left stays for good.
    deadline = time.monotonic() + 60
    while left := [name for name in thread_names() if "gloo" in name]:
        assert time.monotonic() < deadline, left
        os.sched_yield()
"""

# A training script that scores on one rank, in a command of its own.
SCORING_WORKER = """
import os, subprocess, sys
if os.environ["RANK"] == "1":
    subprocess.run([sys.executable, "-m", "entscore", *sys.argv[1:]], check=True, timeout=120)
"""
GROUP = {
    "WORLD_SIZE": "2",
    "RANK": "1",
    "LOCAL_RANK": "1",
    "MASTER_ADDR": "127.0.0.1",
    "MASTER_PORT": "1",
}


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


def test_two_processes_score_as_one(together, model_flags, cli, tmp_path):
    command = ["eval", EXAMPLES, *model_flags, "--idf", "--limit", 11, "--no-cache", "--per-story"]
    shared = together(*command, tmp_path / "two.jsonl")
    assert shared.stdout == cli(*command, tmp_path / "one.jsonl").out, shared.stderr
    alone = read_lines(tmp_path / "one.jsonl")
    assert read_lines(tmp_path / "two.jsonl") == [pytest.approx(row, abs=1e-3) for row in alone]


def test_two_processes_generate_as_one(together, generators, data, cli, tmp_path):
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


def test_two_processes_train_a_judge_as_one(together, recipe, cli, tmp_path):
    path = recipe(
        data={"limit": 7}, steps={"learning_rate": 1e-3}, dev={"calibrate": True, "stories": 3}
    )
    shared = together("train", path, "--output", tmp_path / "two")
    assert shared.stdout.count("step") == 1, shared.stderr
    cli("train", path, "--output", tmp_path / "one")
    one, two = (torch.load(tmp_path / name / "checkpoint.pt")["weights"] for name in ("one", "two"))
    assert all(torch.allclose(one[name], two[name], atol=1e-4) for name in one)


def test_two_processes_train_a_rewriter_as_one(together, recipe, generators, cli, tmp_path):
    model = {"backbone": str(generators[0]), "dropout": 0.0}
    sections = {"data": {"limit": 7}, "steps": {"learning_rate": 1e-4}, "dev": {"stories": 3}}
    path = recipe(rewriter={"method": "recon-cf"}, model=model, lora=None, **sections)
    shared = together("train", path, "--output", tmp_path / "two")
    assert shared.stdout.count("dev loss") == 1, shared.stderr
    alone = cli("train", path, "--output", tmp_path / "one")
    assert float(shared.stdout.split()[-1]) == pytest.approx(float(alone.out.split()[-1]), abs=1e-3)


def test_a_workers_death_leaves_no_result(tmp_path):
    (tmp_path / "dying.py").write_text(DYING_WORKER)
    flags = ["--metrics", "bleu,copy_rate", "--per-story", tmp_path / "out.jsonl"]
    run = launch(tmp_path / "dying.py", "eval", EXAMPLES, *flags)
    assert "SIGKILL" in run.stderr
    assert (run.returncode != 0, run.stdout, (tmp_path / "out.jsonl").exists()) == (True, "", False)


def test_a_workers_own_child_runs_alone(cli, tmp_path):
    (tmp_path / "scoring.py").write_text(SCORING_WORKER)
    command = ["eval", EXAMPLES, "--metrics", "bleu"]
    run = launch(tmp_path / "scoring.py", *command)
    assert (run.returncode, run.stdout) == (0, cli(*command).out), run.stderr
    assert "runs alone" in run.stderr


class JoinedError(Exception):
    """Holds the options with which a process group would have been joined."""


@pytest.fixture
def in_a_group(monkeypatch):
    """A scheduler's variables, with no other process behind them."""

    def join(**options):
        raise JoinedError(options)

    monkeypatch.setattr(torch.distributed, "init_process_group", join)
    for name, value in {**GROUP, "LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1"}.items():
        monkeypatch.setenv(name, value)
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    yield
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)


@pytest.mark.parametrize("size", ["2", "many"])
def test_an_inherited_group_is_not_joined(size, in_a_group, train, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", size)
    run = cli("eval", EXAMPLES, "--metrics", "bleu")
    assert (run.code, "12 stories" in run.out, "runs alone" in run.err) == (0, True, True)
    assert "step 1 of" in train("--max-steps", 1).out
    assert (tmp_path / "run" / "judge.json").exists()
    assert os.environ["WORLD_SIZE"] == size


@pytest.mark.parametrize("command", ["eval", "train"])
def test_workers_wait_days_for_each_other(command, in_a_group, train, cli, monkeypatch):
    monkeypatch.setenv("ENTSCORE_DISTRIBUTED", "1")
    with pytest.raises(JoinedError) as joined:
        train() if command == "train" else cli("eval", EXAMPLES, "--metrics", "bleu")
    assert joined.value.args[0]["timeout"] > timedelta(days=1)


@pytest.mark.parametrize("command", ["eval", "generate"])
@pytest.mark.parametrize(("device", "cause"), [("cuda:1", "names one device"), ("mps", "launcher")])
def test_a_device_that_the_launcher_would_override_is_refused(
    command, device, cause, in_a_group, cli, judge, tmp_path, monkeypatch
):
    monkeypatch.setenv("ENTSCORE_DISTRIBUTED", "1")
    arguments = {
        "eval": [EXAMPLES, "--metrics", "entscore", "--judge", judge],
        "generate": ["zero-shot", "--lm", judge, "--output", tmp_path / "out.jsonl"],
    }
    assert cli(command, *arguments[command], "--device", device).is_refusal(device, cause)


def test_a_group_by_hand_needs_its_address(in_a_group, cli, monkeypatch):
    monkeypatch.setenv("ENTSCORE_DISTRIBUTED", "1")
    monkeypatch.delenv("MASTER_ADDR")
    assert cli("eval", EXAMPLES, "--metrics", "bleu").is_refusal("MASTER_ADDR")
