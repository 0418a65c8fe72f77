import json
import shutil
from collections import Counter

import pytest
import torch
from helpers import EXAMPLES, ROOT, needs_x86, read_lines, write_lines
from safetensors.torch import load_file

from entscore.io.data import read_stories
from entscore.judge.folder import read_manifest
from entscore.judge.spec import shipped_judges
from entscore.support.notes import Notes
from entscore.training.judge.task import JudgeTask
from entscore.training.recipe import Generated, read_recipe, with_defaults
from entscore.training.state import TrainingState
from entscore.training.stories import premise_hash

pytestmark = pytest.mark.slow
STORIES = read_stories(EXAMPLES, Notes())


def weights(folder):
    return torch.load(folder / "checkpoint.pt")["weights"]


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("head", ["nli", "new"])
@pytest.mark.parametrize("lora", [None, {"rank": 4, "top_blocks": 2}])
def test_the_saved_judge_scores_as_it_did_in_training(
    head, lora, train, generators, tiny, cli, tmp_path
):
    nli = tiny.roberta(tmp_path / "nli", labels=("ENTAILMENT", "CONTRADICTION", "NEUTRAL"))
    backbone = {"backbone": str(nli if head == "nli" else generators[1])}
    assert train(model=backbone, lora=lora, dev={"calibrate": True}).code == 0
    manifest = read_manifest(tmp_path / "run")
    assert manifest.yes_labels == ([0, 2] if head == "nli" else [1])
    flags = ["--data", tmp_path / "dev.jsonl", "--resamples", 100, "--format", "json"]
    run = cli("audit", "--judge", tmp_path / "run", *flags, "--no-search")
    audited = {name: figure["value"] for name, figure in run.json["quality"].items()}
    assert audited == pytest.approx(manifest.training["dev"], abs=1e-3)
    assert run.json["warnings"] == []
    names = load_file(tmp_path / "run" / manifest.weights)
    assert any(".layer.0." in name for name in names) == (lora is None)


def test_it_learns_and_keeps_the_best_on_dev(train, tmp_path):
    steps, data = {"epochs": 40, "learning_rate": 3e-3}, {"dev": "train.jsonl", "held_out": []}
    run = train(steps=steps, data=data, dev={"select_by": "auc", "every": 20}, lora={"rank": 8})
    checks = [
        float(line.split("AUC ")[1][:5].strip(","))
        for line in run.err.splitlines()
        if "AUC" in line
    ]
    best = read_manifest(tmp_path / "run").training["dev"]["auc"]
    assert best == pytest.approx(max(checks), abs=0.06)
    assert best > 90
    assert "also in training" in run.err
    assert len(list((tmp_path / "run").glob("*.safetensors"))) == 1


def test_a_killed_run_resumes_exactly(train, tmp_path, monkeypatch):
    generated = {"non_endings": 0.5, "restated": 0.3, "twins": 0.5}
    noisy = {"generated": generated, "model": {"dropout": 0.1}}
    train(output="whole", **noisy)
    count_step = TrainingState.count_step

    def dying(self):
        if self.step == 5:
            raise KeyboardInterrupt
        count_step(self)

    with monkeypatch.context() as patch:
        patch.setattr(TrainingState, "count_step", dying)
        assert train(**noisy).code == 130
    assert train(**noisy).is_refusal("--resume")
    assert "Resuming after step 4" in train("--resume", **noisy).err
    assert same(weights(tmp_path / "run"), weights(tmp_path / "whole"))
    train(output="other", steps={"seed": 1}, **noisy)
    assert not same(weights(tmp_path / "other"), weights(tmp_path / "whole"))


def test_a_run_goes_on_from_the_judge_alone(train, tmp_path):
    train("--max-steps", 2)
    folder = tmp_path / "run"
    (folder / "checkpoint.pt").unlink()
    saved = load_file(folder / read_manifest(folder).weights)
    assert train("--resume", steps={"seed": 5}).is_refusal("other seed")
    assert train("--resume", data={"limit": 4}).is_refusal("other training stories")
    assert (
        "Resuming after step 2"
        in train("--resume", "--max-steps", 1, steps={"learning_rate": 1e-9}).err
    )
    assert torch.load(folder / "checkpoint.pt")["step"] == 3
    for name, value in weights(folder).items():
        assert torch.allclose(value, saved[name].float(), atol=1e-6)


def test_a_run_saved_before_a_key_existed_has_not_changed(train, tmp_path):
    train("--max-steps", 2)
    (tmp_path / "run" / "checkpoint.pt").unlink()
    path = tmp_path / "run" / "judge.json"
    fields = json.loads(path.read_text())
    settings = fields["training"]["run"]["settings"]
    del settings["teacher"], settings["generated"]["twins"]
    del fields["training"]["run"]["fixed"]["start_from"]
    path.write_text(json.dumps(fields))
    same_recipe = train("--resume", "--max-steps", 0)
    assert (same_recipe.code, "have changed" in same_recipe.err) == (0, False)
    assert "have changed" in train("--resume", "--max-steps", 0, generated={"twins": 0.5}).err


def test_a_new_run_starts_from_a_judge(train, judge, tiny, tmp_path):
    train("--max-steps", 2, output="first")
    first = load_file(tmp_path / "first" / read_manifest(tmp_path / "first").weights)
    model = {"start_from": "first"}
    assert train("--max-steps", 1, model=model, steps={"learning_rate": 1e-9, "seed": 3}).code == 0
    saved = torch.load(tmp_path / "run" / "checkpoint.pt")
    assert saved["step"] == 1
    for name, value in first.items():
        assert value.any()
        assert torch.allclose(saved["weights"][name], value.float(), atol=1e-6)
        assert torch.allclose(saved["average"][name], value.float(), atol=1e-6)
    assert train("--resume", steps={"seed": 3}).is_refusal("other start_from")
    assert train("--resume", model=model, output="first").is_refusal("would replace")
    for lora, words in [
        ({"rank": 4}, "has LoRA of rank 4"),
        ({"scale": 1.0}, "scale 1.0"),
        ({"top_blocks": 2}, "on 2 blocks"),
        (None, "no LoRA"),
    ]:
        refused = train(model=model, lora=lora, output="new")
        assert refused.is_refusal("with LoRA of rank 2 and scale 2.0 on 3 blocks", words)
    other = {**model, "backbone": str(tiny.roberta(tmp_path / "other", seed=1))}
    assert train(model=other, output="new").is_refusal("same model.backbone")
    assert train(model={"start_from": str(judge)}, output="new").is_refusal("no judge.json")


def test_a_run_starts_from_the_mean_of_several_judges(train, tmp_path):
    names = ["first", "second"]
    for seed, name in enumerate(names):
        train("--max-steps", 2, steps={"seed": seed}, output=name)
    first, second = (load_file(tmp_path / n / read_manifest(tmp_path / n).weights) for n in names)
    model = {"start_from": names}
    assert train("--max-steps", 1, model=model, steps={"learning_rate": 1e-9}).code == 0
    saved = torch.load(tmp_path / "run" / "checkpoint.pt")["weights"]
    assert any(not torch.allclose(first[name], second[name], atol=1e-3) for name in first)
    for name, value in first.items():
        assert torch.allclose(saved[name], (value.float() + second[name].float()) / 2, atol=1e-6)
    assert train("--resume", model={"start_from": "first"}).is_refusal("other start_from")
    assert train("--resume", model=model, output="second").is_refusal("would replace")
    assert train(model={"start_from": ["first", 2]}, output="new").is_refusal("model.start_from")


def test_a_finished_run_is_calibrated_on_all_of_dev(train, tmp_path):
    train("--max-steps", 1, dev={"calibrate": True, "stories": 2})
    assert read_manifest(tmp_path / "run").training["calibration_stories"] == 2
    assert "on the new dev stories" in train("--resume", dev={"calibrate": True, "stories": 3}).err
    assert read_manifest(tmp_path / "run").training["calibration_stories"] == 4


def test_held_out_and_unchanged_stories_are_dropped(train, rows, tmp_path):
    write_lines(tmp_path / "more.jsonl", [{**rows[0], "premise": rows[0]["premise"].upper() + "!"}])
    retold = f"{rows[1]['premise']} {rows[1]['original_ending']}"
    write_lines(tmp_path / "rated.jsonl", [{**rows[1], "premise": "", "original_ending": retold}])
    (tmp_path / "list.sha256").write_text(f"# Comment\n{premise_hash(STORIES[2])}\n")
    rows[3]["references"] = [rows[3]["original_ending"].lower()]
    write_lines(tmp_path / "all.jsonl", rows)
    held_out = ["dev.jsonl", "more.jsonl", "rated.jsonl", "list.sha256"]
    run = train("--max-steps", 1, data={"train": "all.jsonl", "held_out": held_out})
    assert (
        "Dropped 7 whose premise is held out, and 1 whose edit changes nothing. 4 remain" in run.err
    )


def test_reserved_stories_are_the_last_of_a_first_pass_and_never_trained_on(
    train, tmp_path, monkeypatch
):
    taught, texts, batch = [], [], JudgeTask.batch

    def watched(self, draws):
        examples = batch(self, draws)
        taught.extend(story for story, _ in draws)
        texts.extend(pair.ending for example in examples for pair in example.pairs)
        return examples

    monkeypatch.setattr(JudgeTask, "batch", watched)
    train(output="all", steps={"epochs": 1})
    order = list(taught)
    assert len(order) == 8
    taught.clear()
    texts.clear()
    sections = {"generated": {"non_endings": 1.0, "broken": 1.0}, "steps": {"epochs": 4}}
    assert "Reserved 3" in train(data={"reserve": 3}, **sections).err
    path = tmp_path / "run" / "reserved.jsonl"
    reserved = {(story.context, story.references) for story in read_stories(path, Notes())}
    assert reserved == {(story.context, story.references) for story in order[-3:]}
    assert Counter(taught) == dict.fromkeys(order[:-3], 4)
    assert not any(story.original_ending in " ".join(texts) for story in order[-3:])
    assert train("--resume", data={"reserve": 2}, **sections).is_refusal("other training stories")
    assert len(read_lines(path)) == 3


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"steps": {"learning_rat": 0.1}}, "steps.learning_rat"),
        ({"steps": {"epochs": 0}}, "steps.epochs"),
        ({"steps": {"int8": True}, "lora": None}, "frozen"),
        ({"lora": {"top_blocks": 9}}, "3 blocks"),
        ({"model": {"revision": "main"}}, "is a folder"),
        ({"data": {"reserve": 8}}, "leaves no story"),
        ({"data": {"held_out": ["typo.jsonl"]}}, "no such file"),
        ({"data": {"held_out": ["train.jsonl"]}}, "no story is left"),
    ],
)
def test_bad_recipes(sections, words, train):
    assert train(**sections).is_refusal(words)


def test_a_damaged_or_newer_judge_folder_is_refused(cli, tmp_path):
    folder = shutil.copytree(shipped_judges()["large"], tmp_path / "judge")
    command, manifest = (
        ["eval", EXAMPLES, "--metrics", "entscore", "--judge", folder],
        folder / "judge.json",
    )
    assert cli(*command, "--judge-label", 1).is_refusal("Drop --judge-label")
    next(folder.glob("*.safetensors")).write_bytes(b"cut short")
    assert cli(*command).is_refusal("missing or damaged")
    fields = json.loads(manifest.read_text())
    assert fields["format"] == 1
    manifest.write_text(json.dumps({**fields, "format": 2}))
    assert cli(*command).is_refusal("Upgrade")


@needs_x86
@pytest.mark.parametrize("is_adapted", [False, True])
def test_int8_layers_follow_the_plain_ones(is_adapted):
    from peft import LoraConfig, inject_adapter_in_model

    from entscore.training.judge.int8 import quantize_frozen

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(256, 128)).requires_grad_(False)
    model[0].bias.normal_()
    if is_adapted:
        config = LoraConfig(r=4, lora_alpha=8, target_modules=["0"], init_lora_weights=False)
        inject_adapter_in_model(config, model)
    rows, direction = torch.randn(20, 256), torch.randn(20, 128)
    rows[:, 7] *= 100
    inputs = [rows.requires_grad_(), *(p for p in model.parameters() if p.requires_grad)]

    def both_ways():
        result = model(rows)
        return result, *torch.autograd.grad(result, inputs, direction)

    plain = both_ways()
    quantize_frozen(model)
    errors = [(a - b).norm() / a.norm() for a, b in zip(plain, both_ways(), strict=True)]
    assert len(errors) == 2 + 2 * is_adapted
    assert min(errors[:2]) > 0
    assert max(errors) < 0.02
    assert torch.equal(model.eval()(rows), plain[0])


@needs_x86
def test_a_run_in_int8_follows_the_plain_one(train, tmp_path):
    gradients = []
    for name, int8 in [("plain", False), ("int8", True)]:
        assert train("--max-steps", 1, output=name, steps={"int8": int8}).code == 0
        moments = torch.load(tmp_path / name / "checkpoint.pt")["optimizer"]["state"].values()
        gradients.append(torch.cat([moment["exp_avg"].flatten() for moment in moments]))
    plain, rounded = gradients
    # Rounding in float32 alone would stay under the lower bound.
    assert 1e-3 < (plain - rounded).norm() / plain.norm() < 0.3


def test_committed_recipes():
    recipes = {path.stem: read_recipe(path) for path in (ROOT / "training").glob("*.toml")}
    for name in ("paper-base", "paper-large"):
        assert (recipes[name].generated, recipes[name].lora) == (Generated(), None)
    for folder in set(shipped_judges().values()):
        name, trained = folder.name.removesuffix("-v1"), read_manifest(folder)
        assert with_defaults(trained.training["run"]["settings"]) == recipes[name].settings()
        assert trained.revision == recipes[name].model.revision
