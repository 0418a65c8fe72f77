"""SUP, FT and Recon+CF: training them, and `generate tuned`."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
import transformers
from helpers import EXAMPLES, read_lines, without, write_lines
from interruptions import killed_after
from safetensors.torch import load_file

from entscore.io.data import read_stories
from entscore.rewriter.folder import read_record
from entscore.rewriter.methods import METHODS
from entscore.rewriter.prompt import Framer
from entscore.support.notes import Notes
from entscore.support.text import split_sentences, tidy
from entscore.systems import sampling
from entscore.training.recipe import read_recipe
from entscore.training.shipped import find_recipe
from entscore.training.state import TrainingState

pytestmark = pytest.mark.slow

STORIES = read_stories(EXAMPLES, Notes())
# Enough for every whole story, in the tiny vocabulary.
ROOMY = 250


@pytest.fixture(scope="module")
def tokenizer(generators):
    return transformers.AutoTokenizer.from_pretrained(generators[0])


@pytest.fixture
def tune(train, generators):
    def run(*flags, method="sup", model=None, **sections):
        model = {"backbone": str(generators[0]), "max_tokens": ROOMY, **(model or {})}
        sections = {"lora": None, "rewriter": {"method": method}, "model": model, **sections}
        return train(*flags, **sections)

    return run


@pytest.fixture
def generate(cli, data, tmp_path):
    def run(*flags, lm=tmp_path / "run", data=data, output="out.jsonl"):
        path = tmp_path / output
        result = cli("generate", "tuned", "--lm", lm, "--data", data, "--output", path, *flags)
        return result, read_lines(path) if result.code == 0 else None

    return run


def plain_terms(method, story):
    """Each text of the loss: its unscored part, its scored part and its weight."""
    z, x, x2, y = story.premise, story.initial, story.counterfactual, story.original_ending
    return {
        "sup": [(f"{z} {x} {y} | {z} {x2}", f" {story.references[0]}", 1)],
        "ft": [("", f"{z} {x} {y}", 1)],
        "recon-cf": [(f"{z} {x} {y} | {z} Unknown .", f" {y}", 1), (z, f" {x2}", 0.5)],
    }[method]


def plain_loss(model, tokenizer, method, stories):
    total = 0
    for story in stories:
        for given, scored, weight in plain_terms(method, story):
            ids = torch.tensor([tokenizer.encode(given + scored)])
            labels = ids.clone()
            labels[0, : len(tokenizer.encode(given))] = -100
            total = total + weight * model(ids, labels=labels).loss
    return total / len(stories)


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder)


@pytest.mark.parametrize("method", METHODS)
def test_the_texts_and_their_scored_tokens(method, tokenizer):
    passages = Framer(tokenizer, method, ROOMY).passages(STORIES[0])
    for passage, term in zip(passages, plain_terms(method, STORIES[0]), strict=True):
        given, scored, weight = term
        assert (tokenizer.decode(passage.ids), passage.weight) == (given + scored, weight)
        assert passage.ids[passage.first_scored :] == tokenizer.encode(scored)[not given :]


def test_long_endings_lose_their_last_words(tokenizer):
    story = STORIES[0]
    story = replace(story, references=(f"In the end {story.references[0]}",))

    def length(y):
        return len(tokenizer.encode(f"{story.initial_context} {y} | {story.context} {y} "))

    def cut(y, limit):
        while length(y) > limit - 2:
            y = y.rpartition(" ")[0]
        return y

    whole = length(story.original_ending)
    for limit in range(whole - 12, whole + 3):
        y, edited = cut(story.original_ending, limit), cut(story.references[0], limit)
        assert (y == story.original_ending) == (limit == whole + 2)
        framer, prompt = Framer(tokenizer, "sup", limit), f"{story.initial_context} {y} | "
        assert tokenizer.decode(framer.prompt(story)) == prompt + story.context
        [passage] = framer.passages(story)
        assert tokenizer.decode(passage.ids) == f"{prompt}{story.context} {edited}"


@pytest.mark.parametrize("method", METHODS)
def test_training_is_plain_adam_on_the_plain_loss(method, tune, generators, tokenizer, tmp_path):
    steps = {"epochs": 3, "stories_per_step": 3, "learning_rate": 1e-3}
    run = tune(
        method=method, model={"dropout": 0.0}, data={"limit": 3}, steps=steps, dev={"every": 3}
    )
    assert run.code == 0, run.err
    model = load(generators[0])
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    for _ in range(3):
        optimizer.zero_grad()
        plain_loss(model, tokenizer, method, STORIES[:3]).backward()
        optimizer.step()
    # Adam's step hides the gradient's scale, and its moments show it.
    moments = torch.load(tmp_path / "run" / "checkpoint.pt")["optimizer"]["state"]
    trained = load(tmp_path / "run")
    pairs = zip(model.parameters(), trained.parameters(), strict=True)
    for index, (plain, ours) in enumerate(pairs):
        assert torch.allclose(
            moments[index]["exp_avg"], optimizer.state[plain]["exp_avg"], atol=1e-3
        )
        # A key's bias has no gradient but rounding, which Adam turns into whole steps.
        assert (plain - ours).abs().median() < 1e-6
    expected = plain_loss(trained, tokenizer, method, STORIES[8:]).item()
    assert read_record(tmp_path / "run")["dev"]["loss"] == pytest.approx(expected, abs=1e-4)
    assert f"step 3 of 3, dev loss {expected:.2f}"[:-1] in run.out


def test_the_lowest_dev_loss_is_kept(tune, tokenizer, tmp_path):
    run = tune(steps={"epochs": 30, "learning_rate": 0.02}, dev={"every": 10})
    checks = [line for line in run.err.splitlines() if "dev loss" in line]
    losses = [float(line.split()[4]) for line in checks]
    assert min(losses) < min(losses[0], losses[-1])
    kept = plain_loss(load(tmp_path / "run"), tokenizer, "sup", STORIES[8:]).item()
    assert kept == pytest.approx(min(losses), abs=1e-3)


def test_a_killed_run_resumes_exactly(tune, tmp_path, monkeypatch):
    tune(method="recon-cf", output="whole")
    count_step = TrainingState.count_step

    def dying(self):
        if self.step == 5:
            raise KeyboardInterrupt
        count_step(self)

    with monkeypatch.context() as patch:
        patch.setattr(TrainingState, "count_step", dying)
        assert tune(method="recon-cf").code == 130
    assert tune(method="recon-cf").is_refusal("--resume")
    assert tune("--resume", method="ft").is_refusal("other method")
    resumed = tune("--resume", method="recon-cf").err
    assert ("Resuming after step 4" in resumed, "have changed" in resumed) == (True, False)
    tune(method="recon-cf", output="steady", model={"dropout": 0.0})
    run, whole, steady = (
        load_file(tmp_path / name / "model.safetensors") for name in ("run", "whole", "steady")
    )
    assert read_record(tmp_path / "run")["step"] == 6
    assert all(torch.equal(run[name], whole[name]) for name in whole)
    assert not any(torch.equal(run[name], steady[name]) for name in whole)


def test_a_run_goes_on_from_the_model_alone(tune, tmp_path):
    tune("--max-steps", 2)
    folder = tmp_path / "run"
    # The weights and Adam's two moments, with no second copy of the weights.
    sizes = [(folder / name).stat().st_size for name in ("checkpoint.pt", "model.safetensors")]
    assert sizes[0] < 3.5 * sizes[1]
    (folder / "checkpoint.pt").unlink()
    saved = {name: w.clone() for name, w in load_file(folder / "model.safetensors").items()}
    assert tune().is_refusal("--resume")
    run = tune("--resume", "--max-steps", 1, steps={"learning_rate": 1e-9}, dev={"stories": 2})
    assert "Resuming after step 2" in run.err
    assert "on the new dev stories" in run.err
    for name, value in torch.load(folder / "checkpoint.pt")["weights"].items():
        assert torch.allclose(value, saved[name], atol=1e-6)
    (folder / "model.safetensors").write_bytes(b"cut short")
    assert tune("--resume").is_refusal("model.safetensors: damaged")


def test_only_sup_needs_edited_endings(tune, rows, tmp_path):
    write_lines(tmp_path / "bare.jsonl", without(rows[:8], "references", "prediction"))
    data = {"train": "bare.jsonl"}
    assert tune(data=data).is_refusal("line 1", "no references, which sup trains on")
    assert tune(method="ft", data={**data, "drop_unchanged": True}).is_refusal("drop_unchanged")
    for method in ("ft", "recon-cf"):
        assert tune("--max-steps", 1, method=method, data=data, output=method).code == 0


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"method": "ft-cf"}, "choose from sup, ft, recon-cf"),
        ({"lora": {"rank": 2}}, "lora"),
        ({"dev": {"select_by": "auc"}}, "dev.select_by"),
        ({"model": {"max_tokens": 300}}, "the backbone takes 256"),
        ({"model": {"max_tokens": 20}}, "no room for an ending in 20 tokens"),
    ],
)
def test_bad_recipes(sections, words, tune, tmp_path):
    assert tune(**sections).is_refusal(words)
    assert not list((tmp_path / "run").glob("*"))


def test_no_other_model_is_trained_or_overwritten(tune, train, generators, judge, tmp_path):
    assert tune(model={"backbone": str(judge)}).is_refusal("needs a GPT-2", "roberta")
    other = shutil.copytree(generators[0], tmp_path / "other")
    before = {path: path.read_bytes() for path in other.iterdir()}
    assert tune("--resume", output="other").is_refusal("holds another model")
    assert tune("--resume", output="other", model={"backbone": "other"}).is_refusal("would replace")
    assert {path: path.read_bytes() for path in other.iterdir()} == before
    train("--max-steps", 1, output="judge")
    (tmp_path / "judge" / "checkpoint.pt").unlink()
    assert tune("--resume", output="judge").is_refusal("holds another model")


@pytest.mark.parametrize("method", METHODS)
def test_generate_continues_the_methods_prompt_up_to_the_length(
    method, tune, generate, tokenizer, tmp_path, monkeypatch
):
    monkeypatch.setattr(sampling, "TOP_K", 1)
    limit = 130
    assert tune("--max-steps", 1, method=method, model={"max_tokens": limit}).code == 0
    assert str(tmp_path.parent) not in (tmp_path / "run" / "config.json").read_text()
    model, filled = load(tmp_path / "run"), 0
    for row, story in zip(generate("--limit", 3)[1], STORIES, strict=False):
        ids = Framer(tokenizer, method, limit).prompt(story)
        prompt = tokenizer.decode(ids)
        assert prompt == story.context if method == "ft" else prompt.endswith(f" | {story.context}")
        whole = model.generate(torch.tensor([ids]), max_length=limit, do_sample=False)[0]
        text = tidy(tokenizer.decode(whole[len(ids) :], skip_special_tokens=True))
        assert row["prediction"] == " ".join(split_sentences(text.partition("|")[0].strip())[:3])
        assert f" tuned method={method} seed=0 " in row["made_by"]
        filled += len(whole) == limit and row["prediction"] == text
    assert filled


def test_an_ending_stops_at_a_bar(tune, generate, tokenizer, monkeypatch):
    tune("--max-steps", 0)
    script = tokenizer.encode(" One. Two. | Three. Four.")
    monkeypatch.setattr(sampling, "_draw", lambda *_: script.pop(0))
    assert generate("--limit", 1)[1][0]["prediction"] == "One. Two."
    assert tokenizer.decode(script) == " Three. Four."


def test_generate_resumes_and_needs_no_references(tune, generate, rows, save):
    tune("--max-steps", 1)
    flags = ["--limit", 5, "--width", 2]
    whole = generate(*flags, output="whole.jsonl")[1]
    with killed_after(2):
        assert generate(*flags)[0].code == 130
    resumed, written = generate(*flags)
    assert ("Resuming: 2 of 5" in resumed.err, written) == (True, whole)
    bare = save(without(rows, "references", "prediction"))
    assert generate(*flags, data=bare, output="bare.jsonl")[1] == without(whole, "references")
    tune("--resume")
    assert generate("--limit", 1, output="new.jsonl")[1][0]["made_by"] != whole[0]["made_by"]


def test_generate_refuses_what_it_cannot_prompt(
    tune, generate, cli, generators, data, rows, save, tmp_path
):
    assert generate(lm=generators[0])[0].is_refusal("names no method", "zero-shot")
    run = cli("generate", "tuned", "--data", data, "--output", tmp_path / "out.jsonl")
    assert run.is_refusal("tuned needs --lm")
    tune("--max-steps", 0)
    assert generate(data=save(without(rows, "initial")))[0].is_refusal("no initial")
    path = tmp_path / "run" / "config.json"
    fields = json.loads(path.read_text())
    for change, words in [({"format": 2}, "Upgrade"), ({"method": "new"}, "sup, ft, recon-cf")]:
        path.write_text(json.dumps({**fields, "entscore": {**fields["entscore"], **change}}))
        assert generate()[0].is_refusal(words)


@pytest.mark.parametrize("method", METHODS)
def test_shipped_recipes(method):
    small, medium = (read_recipe(find_recipe(f"{method}-{size}")) for size in ("small", "medium"))
    assert (small.data.train, small.steps.epochs) == ("train", 1)
    assert medium.model.backbone == f"{small.model.backbone}-medium"
    for recipe in (small, medium):
        assert (recipe.rewriter.method, recipe.data.held_out) == (method, ["dev", "test", "whatif"])
