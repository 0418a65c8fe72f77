"""`generate chat` with a model in this process."""

import shutil

import pytest
import torch
import transformers
from flags import overriding
from helpers import read_lines, without
from interruptions import killed_after

from entscore.models.hub import Repository
from entscore.models.loading import load_model, load_whole_model, place
from entscore.models.source import ModelSource, find_model
from entscore.settings import Settings
from entscore.support.text import tidy
from entscore.systems.chat import model_files
from entscore.systems.chat.local import _GumbelNoise

TEMPLATE = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


@pytest.fixture
def causal(generators, tmp_path):
    folder = shutil.copytree(generators[0], tmp_path / "causal")
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


@pytest.fixture(scope="module")
def t5(generators, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "t5"
    tokenizer = transformers.AutoTokenizer.from_pretrained(generators[1])
    tokenizer.save_pretrained(folder)
    shape = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
    ends = {"eos_token_id": 2, "pad_token_id": 1, "decoder_start_token_id": 1}
    config = transformers.T5Config(
        vocab_size=len(tokenizer), initializer_factor=3.0, **shape, **ends
    )
    torch.manual_seed(0)
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder


@pytest.fixture
def chat(cli, data, tmp_path):
    (tmp_path / "prompt.txt").write_text("{premise} {counterfactual}")

    def run(model, *flags):
        files = ["--data", data, "--output", tmp_path / "out.jsonl"]
        usual = ["--prompt", tmp_path / "prompt.txt", "--limit", 3, "--max-tokens", 6]
        (tmp_path / "out.jsonl").unlink(missing_ok=True)
        result = cli("generate", "chat", "--lm", model, *overriding([*files, *usual], flags))
        return result, read_lines(tmp_path / "out.jsonl") if result.code == 0 else None

    return run


def greedy_tokens(folder, row):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    ids = tokenizer.encode(f"user: {row['premise']} {row['counterfactual']}\nassistant:")
    for _ in range(6):
        ids.append(int(network(torch.tensor([ids])).logits[0, -1].argmax()))
    return tokenizer, ids[-6:]


def test_a_causal_model_answers_through_its_template(chat, causal):
    run, rows = chat(causal)
    for row in rows:
        tokenizer, tokens = greedy_tokens(causal, row)
        assert tidy(row["prediction"]) == tidy(tokenizer.decode(tokens))
    assert "3 of 3 replies were cut off" in run.err


def test_a_models_stop_tokens_count_and_its_sampling_settings_do_not(chat, causal, rows):
    before = chat(causal)[1]
    tokenizer, tokens = greedy_tokens(causal, rows[0])
    settings = {"eos_token_id": [tokens[3]], "do_sample": True, "suppress_tokens": tokens[:1]}
    transformers.GenerationConfig(**settings).save_pretrained(causal)
    first, *others = chat(causal)[1]
    assert (tidy(first["prediction"]), first["status"]) == (
        tidy(tokenizer.decode(tokens[:3])),
        "ok",
    )
    assert "cut_off" in {row["status"] for row in others}
    assert first["made_by"] != before[0]["made_by"]


def test_an_encoder_decoder_answers_without_a_template(chat, t5, rows, save):
    tokenizer = transformers.AutoTokenizer.from_pretrained(t5)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(t5)
    example = "{premise} {counterfactual} {references[0]}\n\n".format(**rows[5])
    written = chat(t5, "--shots", 1, "--shots-from", save(rows[5:6]))[1]
    for row in written:
        ids = tokenizer(f"{example}{row['premise']} {row['counterfactual']}", return_tensors="pt")
        tokens = network.generate(**ids, max_new_tokens=6)[0]
        assert tidy(row["prediction"]) == tidy(tokenizer.decode(tokens, skip_special_tokens=True))
    assert len({row["prediction"] for row in written}) > 1


def test_samples_depend_on_the_seed_and_not_on_the_batch_a_kill_or_the_references(
    chat, causal, rows, save
):
    flags = ["--temperature", 1, "--candidates", 2]
    _, unbroken = chat(causal, *flags)
    assert all(len(set(row["candidates"])) == 2 for row in unbroken)
    bare = [*flags, "--width", 1, "--data", save(without(rows, "references", "prediction"))]
    with torch.autocast("cpu", dtype=torch.bfloat16), killed_after(2):
        assert chat(causal, *bare)[0].code == 130
    run, resumed = chat(causal, *bare)
    assert "2 of 3 stories are done" in run.err
    assert resumed == without(unbroken, "references")
    assert chat(causal, *flags, "--seed", 1)[1][0]["candidates"] != unbroken[0]["candidates"]


@pytest.mark.parametrize(
    ("opening", "reply", "ending"),
    [
        ("", "<think>She lost?</think> She won.", "She won."),
        ("", "[THINK]She lost?[/THINK]She won.", "She won."),
        ("", "<|channel|>analysis<|message|>Lost?<|end|><|channel|>final<|message|>Won.", "Won."),
        ("<think>\n", "She lost?</think> She won.<|end|>", "She won."),
        ("<think>\n", "She lost, or", ""),
    ],
)
def test_reasoning_goes_before_its_special_tokens_do(
    opening, reply, ending, chat, causal, monkeypatch
):
    tokenizer = transformers.AutoTokenizer.from_pretrained(causal)
    marks = ["<think>", "</think>", "[THINK]", "[/THINK]", "<|channel|>", "<|message|>", "<|end|>"]
    tokenizer.add_tokens(marks, special_tokens=True)
    tokenizer.chat_template = f"{TEMPLATE}{opening}"
    tokenizer.save_pretrained(causal)
    written = torch.tensor([tokenizer.encode(reply)])
    monkeypatch.setattr(
        transformers.GPT2LMHeadModel, "generate", lambda _, ids, **__: torch.cat([ids, written], 1)
    )
    assert chat(causal, "--limit", 1)[1][0]["prediction"] == ending


def test_a_template_that_reads_the_date_always_gets_the_same_one(chat, causal):
    (causal / "chat_template.jinja").write_text("{{ raise_exception(strftime_now('%d %b %Y')) }}")
    assert chat(causal)[0].is_refusal("01 Jan 2025")


@pytest.mark.parametrize("rounded_later", [False, True])
def test_t5_keeps_its_output_layers_in_fp32(rounded_later, t5):
    kind, source = "AutoModelForSeq2SeqLM", find_model(str(t5))
    settings = Settings(device="cpu", precision="fp16")
    if rounded_later:
        ours = place(load_model(kind, source)[0], settings)
    else:
        ours = load_whole_model(kind, source, settings)
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(t5, dtype=torch.float16)
    assert ours.encoder.block[0].layer[1].DenseReluDense.wo.weight.dtype == torch.float32
    for own, expected in zip(ours.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(own, expected, atol=0, rtol=0)


def test_samples_follow_the_softmax_at_the_temperature():
    logits = torch.tensor([0.0, 0.5, 1.0])
    drawn = _GumbelNoise(range(3000), 0.5)(None, logits.expand(3000, 3)).argmax(1)
    assert torch.allclose(drawn.bincount() / 3000, (logits / 0.5).softmax(0), atol=0.03)


def test_a_hub_models_template_is_fetched_once(causal, monkeypatch):
    template, fetched = causal / "chat_template.jinja", []
    template.unlink()

    def download(_, patterns):
        fetched.extend(patterns)
        template.write_text(TEMPLATE)

    monkeypatch.setattr(model_files, "find_model", lambda name: ModelSource(name, causal, "abc"))
    monkeypatch.setattr(Repository, "download", download)
    for _ in range(2):
        model_files.find_chat_model("some/model")
    assert fetched == ["chat_template.jinja", "generation_config.json"]


def test_bad_options_are_refused(chat, causal, generators):
    assert chat(generators[0])[0].is_refusal("no chat template")
    assert chat(causal, "--max-tokens", 250)[0].is_refusal("line 1", "too long", "--max-tokens")
    assert chat(causal, "--retries", 1)[0].is_refusal("only with --api-base")
    (causal / "chat_template.jinja").write_text("{{ raise_exception('No users') }}")
    assert chat(causal)[0].is_refusal("No users")
