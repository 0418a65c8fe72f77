import pytest
import torch
from helpers import read_lines, values, without

from entscore.support.text import split_sentences
from entscore.systems import journal, zero_shot


@pytest.fixture
def generate(cli, data, generators, tmp_path):
    def run(system, *flags, output="out.jsonl"):
        models = {"copy": [], "zero-shot": ["--lm", generators[0]]}
        editing = ["--lm", generators[0], "--mlm", generators[1], "--steps", 6]
        path = tmp_path / output
        result = cli(
            "generate",
            system,
            "--data",
            data,
            "--output",
            path,
            *models.get(system, editing),
            *flags,
        )
        return result, read_lines(path) if result.code == 0 else None

    return run


def endings(rows):
    return {row["story_id"]: row["prediction"] for row in rows}


@pytest.mark.parametrize("system", ["copy", "zero-shot", "cgmh", "educat"])
def test_eval_reads_the_output(system, generate, data, cli, tmp_path):
    generate(system, "--limit", 3)
    command = ["eval", tmp_path / "out.jsonl", "--metrics", "copy_rate", "--format", "json"]
    for flags in ([], ["--data", data, "--limit", 3]):
        result = cli(*command, *flags).json
        assert result["systems"][0]["stories"] == 3
        assert values(result) == {"copy_rate": 100 if system == "copy" else 0}
    assert not list(tmp_path.glob("*partial*"))


@pytest.mark.parametrize("system", ["zero-shot", "educat"])
def test_draws_depend_on_the_seed_and_the_story_alone(system, generate, rows, save):
    together = endings(generate(system, "--limit", 4)[1])
    apart = endings(generate(system, "--data", save(rows[3:0:-1]), "--width", 1)[1])
    assert apart == {key: together[key] for key in apart}
    assert endings(generate(system, "--limit", 4, "--seed", 1)[1]) != together


def test_a_run_resumes(generate, tmp_path, monkeypatch):
    _, unbroken = generate("educat", "--limit", 4, output="whole.jsonl")
    real, added = journal.Journal.add, []

    def add(self, output):
        added.append(output)
        if len(added) == 3:
            raise KeyboardInterrupt
        real(self, output)

    monkeypatch.setattr(journal.Journal, "add", add)
    assert generate("educat", "--limit", 4)[0].code == 130
    assert not (tmp_path / "out.jsonl").exists()
    assert journal.Journal(tmp_path / "out.jsonl", "other settings", 0).find(added[0].story) is None
    with (tmp_path / "out.jsonl.partial-0").open("a") as file:
        file.write('\n["half a li')
    run, resumed = generate("educat", "--limit", 4)
    assert "2 of 4 stories are done" in run.err
    assert (resumed, len(added)) == (unbroken, 5)


def test_switches(generate, judge):
    def ending(system, *flags):
        return generate(system, "--limit", 2, "--steps", 15, *flags)[1]

    both_off = endings(ending("educat", "--no-conflict", "--coherence", "none"))
    assert both_off == endings(ending("cgmh")) != endings(ending("educat"))
    assert endings(ending("educat", "--formulas", "paper")) != endings(ending("educat"))
    assert ending("educat", "--coherence", "entscore", "--judge", judge)[0]["used_judge"]
    assert not ending("educat")[0]["used_judge"]


def test_trace(generate):
    run, [row] = generate("cgmh", "--limit", 1, "--trace")
    lines = run.err.splitlines()
    assert all(line.startswith("lighthouse sentence ") and "log pi" in line for line in lines)
    assert any(line.split(": ", 2)[2] in row["prediction"] for line in lines)


@pytest.mark.parametrize("system", ["zero-shot", "educat"])
def test_candidates_feed_mbr(system, generate, cli, tmp_path):
    _, plain = generate(system, "--limit", 2)
    _, rows = generate(system, "--limit", 2, "--candidates", 4)
    assert endings(rows) == endings(plain)
    assert [len(row["candidates"]) for row in rows] == [4, 4]
    assert cli("mbr", tmp_path / "out.jsonl", "--output", tmp_path / "mbr.jsonl").code == 0
    for chosen, row in zip(read_lines(tmp_path / "mbr.jsonl"), rows, strict=True):
        assert chosen["prediction"] in row["candidates"]


def test_zero_shot_stops_at_three_sentences(generate, generators, monkeypatch):
    import transformers

    script = transformers.AutoTokenizer.from_pretrained(generators[0]).encode(
        " One. Two!\nThree. Four. Five."
    )
    monkeypatch.setattr(zero_shot, "_draw", lambda *_: script.pop(0))
    [row] = generate("zero-shot", "--limit", 1)[1]
    assert split_sentences(row["prediction"]) == ["One.", "Two!", "Three."]
    assert script


def test_zero_shot_is_the_plain_model_when_greedy(generate, generators, rows, monkeypatch):
    import transformers

    monkeypatch.setattr(zero_shot, "TOP_K", 1)
    monkeypatch.setattr(zero_shot, "MAX_NEW_TOKENS", 8)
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


def test_refusals(generate, rows, save, judge):
    assert generate("copy", "--steps", 5)[0].is_refusal("--steps does not apply")
    assert generate("cgmh", "--coherence", "lm")[0].is_refusal("--coherence does not apply")
    assert generate("educat", "--judge", judge)[0].is_refusal("--coherence entscore")
    assert generate("educat", "--lm", judge)[0].is_refusal("GPT-2")
    assert generate("educat", "--data", save(without(rows, "initial")))[0].is_refusal("no initial")
    long = save([{**rows[0], "premise": "It rained. " * 200}])
    for system in ("educat", "zero-shot"):
        assert generate(system, "--data", long)[0].is_refusal("line 1", "long")
