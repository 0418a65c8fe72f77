import re

import pytest
import torch
from flags import overriding
from helpers import read_lines, values, without
from interruptions import killed_after

from entscore.support.text import split_sentences
from entscore.systems import sampling

pytestmark = pytest.mark.slow


@pytest.fixture
def generate(cli, data, generators, tmp_path):
    def run(system, *flags, output="out.jsonl"):
        models = {"copy": [], "zero-shot": ["--lm", generators[0]]}
        editing = ["--lm", generators[0], "--mlm", generators[1], "--steps", 6]
        path = tmp_path / output
        path.unlink(missing_ok=True)
        usual = ["--data", data, "--output", path, *models.get(system, editing)]
        result = cli("generate", system, *overriding(usual, flags))
        return result, read_lines(path) if result.code == 0 else None

    return run


def endings(rows):
    return {row["story_id"]: row["prediction"] for row in rows}


@pytest.mark.parametrize("system", ["copy", "zero-shot", "cgmh", "educat"])
def test_eval_reads_the_output(system, generate, data, cli, tmp_path):
    generate(system, "--limit", 3)
    # A random model writes broken characters, which are no bare ending.
    command = ["eval", tmp_path / "out.jsonl", "--force", "--metrics", "copy_rate"]
    for flags in ([], ["--data", data, "--limit", 3]):
        result = cli(*command, *flags, "--format", "json").json
        assert result["systems"][0]["stories"] == 3
        assert values(result) == {"copy_rate": 100 if system == "copy" else 0}
    assert not list(tmp_path.glob("*partial*"))


@pytest.mark.parametrize("system", ["zero-shot", "educat"])
def test_draws_depend_on_the_seed_and_the_story_alone(system, generate, rows, save):
    together = endings(generate(system, "--limit", 4)[1])
    apart = endings(generate(system, "--data", save(rows[3:0:-1]), "--width", 1)[1])
    assert apart == dict(list(together.items())[1:])
    assert endings(generate(system, "--limit", 4, "--seed", 1)[1]) != together


@pytest.mark.parametrize("system", ["zero-shot", "educat"])
def test_a_run_resumes(system, generate, tmp_path):
    _, unbroken = generate(system, "--limit", 4, output="whole.jsonl")
    with killed_after(2):
        assert generate(system, "--limit", 4)[0].code == 130
    assert not (tmp_path / "out.jsonl").exists()
    with killed_after(2):
        run, resumed = generate(system, "--limit", 4)
    assert "2 of 4 stories are done" in run.err
    assert resumed == unbroken


@pytest.mark.parametrize("system", ["zero-shot", "educat"])
def test_a_hosts_autocast_changes_nothing(system, generate):
    _, alone = generate(system, "--limit", 6)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        assert generate(system, "--limit", 6)[1] == alone


def test_made_by_names_all_that_decides_the_endings(generate):
    [row] = generate("cgmh", "--limit", 1, "--seed", 3, "--width", 2)[1]
    assert re.fullmatch(
        r"entscore \S+ cgmh seed=3 candidates=0 steps=6 conflict=False coherence=none "
        r"formulas=code cooling=0.95 precision=fp32 lm=local@\w{12} mlm=local@\w{12}",
        row["made_by"],
    )


def test_each_switch_changes_the_endings(generate, judge):
    def ending(system, *flags):
        return generate(system, "--limit", 2, "--steps", 15, *flags)[1]

    both_off = endings(ending("educat", "--no-conflict", "--coherence", "none"))
    assert both_off == endings(ending("cgmh")) != endings(ending("educat"))
    assert endings(ending("educat", "--formulas", "paper")) != endings(ending("educat"))
    judged = ending("educat", "--coherence", "entscore", "--judge", judge)
    assert judged[0]["used_judge"]
    assert " judge=" in judged[0]["made_by"]
    assert not ending("educat")[0]["used_judge"]


def test_the_judge_enters_the_target(generate, judge):
    def edits(*flags):
        lines = generate("educat", "--limit", 1, "--trace", "--coherence", *flags)[0].err
        return re.findall(r"log pi .*", lines)

    assert [] != edits("entscore", "--judge", judge) != edits("none")


def by_length(predictions, contexts):
    return [
        1 / (1 + len(context) % len(text))
        for text, context in zip(predictions, contexts, strict=True)
    ]


def by_likeness(predictions, original_endings):
    return [float(one == other) for one, other in zip(predictions, original_endings, strict=True)]


def test_a_function_can_be_educats_judge(generate, monkeypatch):
    flags = ["educat", "--limit", 1, "--steps", 2, "--coherence", "entscore", "--judge"]
    made_by = set()
    for version in ("1", "2"):
        monkeypatch.setattr(by_length, "version", version, raising=False)
        made_by.add(generate(*flags, f"{__name__}:by_length")[1][0]["made_by"])
    assert len(made_by) == 2
    assert generate(*flags, f"{__name__}:by_likeness")[0].is_refusal("needs original_ending")


def test_trace_shows_each_accepted_edit(generate):
    run, [row] = generate("cgmh", "--limit", 1, "--trace")
    assert "log pi" not in generate("cgmh", "--limit", 1)[0].err
    lines = [line for line in run.err.splitlines() if "log pi" in line]
    assert {line.split()[0] for line in lines} == {"lighthouse"}
    assert any(line.split(": ", 2)[2] in row["prediction"] for line in lines)


@pytest.mark.parametrize("system", ["zero-shot", "educat"])
def test_candidates_feed_mbr(system, generate, cli, tmp_path):
    _, plain = generate(system, "--limit", 2)
    _, rows = generate(system, "--limit", 2, "--candidates", 4)
    assert endings(rows) == endings(plain)
    assert [len(row["candidates"]) for row in rows] == [4, 4]
    assert any(len(set(row["candidates"])) > 1 for row in rows)
    assert (
        cli("mbr", tmp_path / "out.jsonl", "--force", "--output", tmp_path / "mbr.jsonl").code == 0
    )
    for chosen, row in zip(read_lines(tmp_path / "mbr.jsonl"), rows, strict=True):
        assert chosen["prediction"] in row["candidates"]


def test_zero_shot_stops_at_three_sentences(generate, generators, monkeypatch):
    import transformers

    script = transformers.AutoTokenizer.from_pretrained(generators[0]).encode(
        " One. Two!\nThree. Four. Five."
    )
    monkeypatch.setattr(sampling, "_draw", lambda *_: script.pop(0))
    [row] = generate("zero-shot", "--limit", 1)[1]
    assert split_sentences(row["prediction"]) == ["One.", "Two!", "Three."]
    assert script


def test_zero_shot_is_the_plain_model_when_greedy(generate, generators, rows, monkeypatch):
    import transformers

    monkeypatch.setattr(sampling, "TOP_K", 1)
    monkeypatch.setattr(sampling, "MAX_NEW_TOKENS", 8)
    tokenizer = transformers.AutoTokenizer.from_pretrained(generators[0])
    model = transformers.AutoModelForCausalLM.from_pretrained(generators[0])
    for row in generate("zero-shot", "--limit", 3)[1]:
        ids = [
            tokenizer.eos_token_id,
            *tokenizer.encode(f"{row['premise']} {row['counterfactual']}"),
        ]
        for _ in range(8):
            ids.append(int(model(torch.tensor([ids])).logits[0, -1].argmax()))
        assert row["prediction"] == " ".join(tokenizer.decode(ids[-8:]).split())


def test_bad_options_and_stories_are_refused(generate, generators, rows, save, judge):
    assert generate("copy", "--steps", 5)[0].is_refusal("--steps does not apply")
    assert generate("cgmh", "--coherence", "lm")[0].is_refusal("--coherence does not apply")
    assert generate("educat", "--judge", judge)[0].is_refusal("--coherence entscore")
    assert generate("zero-shot", "--judge", judge)[0].is_refusal("--judge", "uses no judge")
    assert generate("copy", "--precision", "bf16")[0].is_refusal("--precision")
    assert generate("educat", "--mlm", generators[0])[0].is_refusal("RoBERTa")
    assert generate("one-shot")[0].is_refusal("one of copy, zero-shot")
    assert generate("educat", "--lm", judge)[0].is_refusal("GPT-2")
    assert generate("educat", "--data", save(without(rows, "initial")))[0].is_refusal("no initial")
    long = save([{**rows[0], "premise": "It rained. " * 200}])
    for system in ("educat", "zero-shot"):
        assert generate(system, "--data", long)[0].is_refusal("line 1", "long")
