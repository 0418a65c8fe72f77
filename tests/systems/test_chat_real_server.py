"""`generate chat` and `--judge llm` against `transformers serve`, on loopback."""

import os
import socket
import subprocess
import sys
import time

import pytest
import torch
import transformers
from helpers import EXAMPLES, read_lines, values

from entscore.judge.llm_prompt import Item
from entscore.systems.chat.model_files import find_chat_model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


pytestmark = pytest.mark.slow


@pytest.fixture
def address(tmp_path, monkeypatch):
    """Of a server that loads the folder that a request names."""
    pytest.importorskip("fastapi")
    pytest.importorskip("uvicorn")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log = tmp_path / "server.log"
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
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@pytest.fixture
def parrot(generators, rows, tmp_path):
    """A tiny model that has learnt one reply by heart: a verdict on the first example."""
    item = Item(f"{rows[0]['premise']} {rows[0]['counterfactual']}", rows[0]["prediction"])
    reply, folder = f"{item.id} 3 odo\nIt follows.", tmp_path / "parrot"
    tokenizer = transformers.AutoTokenizer.from_pretrained(generators[0])
    tokenizer.chat_template = "Say:"
    ids = torch.tensor(
        [[*tokenizer.encode("Say:"), *tokenizer.encode(reply), tokenizer.eos_token_id]]
    )
    network = transformers.AutoModelForCausalLM.from_pretrained(generators[0])
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(100):
        network(ids, labels=ids).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    for part in (tokenizer, network):
        part.save_pretrained(folder)
    return folder, reply


@pytest.fixture
def replies(cli, data, tmp_path):
    def run(name, *flags):
        result = cli("generate", "chat", "--data", data, "--output", tmp_path / name, *flags)
        assert result.code == 0, result.err
        return [(row["prediction"], row["status"]) for row in read_lines(tmp_path / name)]

    return run


def test_a_real_server_serves_the_system_and_the_judge(address, parrot, replies, cli, tmp_path):
    folder, reply = parrot
    served = ["--limit", 2, "--api-base", address, "--lm", folder]
    assert replies("whole.jsonl", *served) == [(reply, "ok")] * 2
    assert read_lines(tmp_path / "whole.jsonl")[0]["exchanges"][0]["finish_reason"] == "stop"
    cut = replies("cut.jsonl", *served, "--max-tokens", 3)
    assert cut == replies("local.jsonl", "--limit", 2, "--lm", folder, "--max-tokens", 3)
    assert cut[0][1] == "cut_off"
    command = ["eval", EXAMPLES, "--metrics", "entscore", "--format", "json"]
    command += ["--judge", "llm", "--judge-lm", folder, "--api-base", address]
    assert values(cli(*command, "--limit", 1).json) == {"entscore": 100}
    assert cli(*command, "--limit", 2).is_refusal("Sending 1 request", "line 2", "no grade")


@pytest.mark.real_models
def test_a_real_server_and_the_local_model_give_the_same_replies(address, replies):
    usual, folder = ["--limit", 2, "--max-tokens", 40], find_chat_model(MODEL).folder
    remote = replies("server.jsonl", *usual, "--api-base", address, "--lm", folder)
    assert remote == replies("local.jsonl", *usual, "--lm", MODEL, "--device", "cpu")
    assert len({text for text, _ in remote if text}) == 2
