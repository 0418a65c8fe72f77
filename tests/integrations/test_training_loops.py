"""entscore inside other people's trainers."""

import json
import runpy
import shutil
import sys

import pytest
import torch
import transformers
from helpers import ROOT, as_lists

import entscore


@pytest.fixture
def run_example(data, judge, tmp_path, monkeypatch):
    def run(name, *flags):
        usual = ["--train", data, "--judge", judge, "--steps", 2, "--output", tmp_path / "out"]
        monkeypatch.setattr(sys, "argv", [name, *map(str, [*usual, *flags])])
        return runpy.run_path(str(ROOT / "examples" / name))["trainer"]

    return run


@pytest.mark.slow
def test_the_seq2seq_example(run_example, judge, data, tmp_path, capsys):
    tokenizer = transformers.AutoTokenizer.from_pretrained(judge)
    tokens = {"pad_token_id": 1, "decoder_start_token_id": 1, "eos_token_id": 2}
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=len(tokenizer), **shape, **tokens)
    torch.manual_seed(0)
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path / "t5")
    tokenizer.save_pretrained(tmp_path / "t5")
    trainer = run_example("train_seq2seq.py", "--model", tmp_path / "t5", "--dev", data)
    assert trainer.state.global_step == 2
    assert trainer.state.best_metric == trainer.state.log_history[-1]["eval_hmean"]
    assert "***** eval metrics *****" in capsys.readouterr().out


@pytest.mark.slow
def test_the_grpo_example(run_example, generators, tmp_path):
    model = shutil.copytree(generators[0], tmp_path / "chat")
    (model / "chat_template.jinja").write_text("{{ messages[0].content[:80] }}")
    trainer = run_example("train_grpo.py", "--model", model)
    history = json.loads((tmp_path / "out" / "trainer_state.json").read_text())["log_history"]
    rewards = [step["rewards/minimal_fit/mean"] for step in history[:-1]]
    assert len(rewards) == 2
    assert all(0 <= reward <= 1 for reward in rewards)
    # A random model earns next to nothing, but the same columns do pay a good ending.
    columns = trainer.train_dataset[:2]
    assert min(trainer.reward_funcs[0](columns["original_ending"], **columns)) > 0.01


def test_numbers_only(rows):
    whole = entscore.load("bleu,edit_rate").compute(**as_lists(rows))
    numbers = entscore.load("bleu,edit_rate", numbers_only=True).compute(**as_lists(rows))
    assert numbers == {"bleu": whole["bleu"], "edit_rate": whole["edit_rate"]}


@pytest.mark.slow
def test_the_reward_is_minimal_fit_for_plain_and_chat_completions(rows, data, judge):
    lists = as_lists(rows)
    scores = entscore.load("minimal_fit", judge=judge).compute(**lists)["per_story"]["minimal_fit"]
    reward, texts = entscore.reward(judge=judge), lists["predictions"]
    columns = {**entscore.load_data(data).to_dict(), "prompts": texts, "trainer_state": None}
    chats = [[{"role": "assistant", "content": text}] for text in texts]
    parts = [[{"role": "assistant", "content": [{"type": "text", "text": t}]}] for t in texts]
    assert max(scores) > 1
    for completions in (texts, chats, parts):
        assert reward(completions, **columns) == pytest.approx([s / 100 for s in scores], abs=1e-5)
    wrapped = [f"Let me think it over. </think> {text}" for text in texts]
    assert reward(wrapped, **columns) == pytest.approx(reward(texts, **columns), abs=1e-5)
    story = {"context": ["It rained."] * 2, "original_ending": ["She went out."] * 2}
    assert reward(["", [{"role": "assistant", "content": None}]], **story) == [0, 0]


def test_the_reward_refuses_what_it_cannot_do():
    with pytest.raises(entscore.InputError, match="column 'references'"):
        entscore.reward("bleu")(["She stayed in."], prompts=["Rewrite."])
    for metric in ("bartscore", "edit_rate"):
        with pytest.raises(entscore.InputError, match="cannot be a reward"):
            entscore.reward(metric)


@pytest.mark.real_models
def test_the_default_reward_is_minimal_fit_under_reader_fast(rows, data):
    lists = as_lists(rows)
    scores = entscore.load("minimal_fit", judge="reader-fast").compute(**lists)["per_story"]
    rewards = entscore.reward()(lists["predictions"], **entscore.load_data(data).to_dict())
    assert rewards == pytest.approx([s / 100 for s in scores["minimal_fit"]], abs=1e-5)
