"""`generate chat` against `transformers serve`, on loopback."""

import os
import socket
import subprocess
import sys
import time

import pytest
from helpers import read_lines

from entscore.systems.chat.model_files import find_chat_model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The server's address, and its name for the model."""
    pytest.importorskip("fastapi")
    pytest.importorskip("uvicorn")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folder, log = str(find_chat_model(MODEL).folder), tmp_path / "server.log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    offline = {**os.environ, "HF_HUB_OFFLINE": "1"}
    with (
        log.open("w") as file,
        subprocess.Popen(command, env=offline, stdout=file, stderr=file) as server,
    ):
        try:
            for _ in range(600):
                assert server.poll() is None, log.read_text()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1", folder
        finally:
            server.terminate()


@pytest.mark.real_models
def test_a_real_server_and_the_local_model_give_the_same_replies(served, cli, data, tmp_path):
    def replies(name, *flags):
        command = ["generate", "chat", "--data", data, "--limit", 2, "--max-tokens", 40]
        run = cli(*command, "--output", tmp_path / name, *flags)
        assert run.code == 0, run.err
        return [(row["prediction"], row["status"]) for row in read_lines(tmp_path / name)]

    remote = replies("server.jsonl", "--api-base", served[0], "--lm", served[1])
    assert remote == replies("local.jsonl", "--lm", MODEL, "--device", "cpu")
    assert len({text for text, _ in remote if text}) == 2
