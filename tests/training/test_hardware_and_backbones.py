"""Training on other hardware, on other backbones, and when the machine gets in the way."""

import json
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import accelerate
import pytest
import torch
import transformers
from helpers import EXAMPLES, ROOT, as_lists, python
from safetensors.torch import load_file

import entscore

pytestmark = pytest.mark.slow


@pytest.fixture
def saved(tmp_path):
    return lambda name="run": torch.load(tmp_path / name / "checkpoint.pt")


@pytest.fixture
def distance(saved):
    def between(first, second):
        ours, theirs = saved(first)["weights"], saved(second)["weights"]
        return torch.stack([(ours[name] - theirs[name]).abs().max() for name in ours]).max().item()

    return between


@pytest.fixture
def mixed_precision(monkeypatch):
    """Sets it as `accelerate launch` does. accelerate remembers its settings in the process."""

    def choose(name):
        accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
        monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", name)

    yield choose
    choose("no")


def scores(rows, judge, **options):
    metric = entscore.load("entscore", judge=judge, cache=False, **options)
    return metric.compute(**as_lists(rows))["per_story"]["entscore"]


def test_int8_is_ignored_on_arm(train, distance, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert "steps.int8 is ignored" in train(steps={"int8": True}).err
    train(output="plain")
    assert distance("run", "plain") == 0


def test_bf16_trains_without_int8(train, distance, mixed_precision):
    steps = {"learning_rate": 1e-4, "int8": True}
    train("--max-steps", 2, output="plain", steps={**steps, "int8": False})
    mixed_precision("bf16")
    assert "mixed precision is on" in train("--max-steps", 2, steps=steps).err
    assert 0 < distance("run", "plain") < 1e-3


def test_fp16_on_a_cpu_gets_a_note(train, mixed_precision):
    mixed_precision("fp16")
    assert "training runs in fp32" in train("--max-steps", 1, "--device", "cpu").err


@pytest.fixture
def loss_scale(monkeypatch):
    """accelerate makes fp16's scaler only for a GPU, so it is given torch's for the CPU."""
    build = accelerate.Accelerator.__init__

    def choose(scale):
        def with_scaler(self, **options):
            build(self, **options)
            self.scaler = torch.amp.GradScaler("cpu", init_scale=scale)

        monkeypatch.setattr(accelerate.Accelerator, "__init__", with_scaler)

    return choose


def test_scaled_gradients_are_unscaled(train, distance, loss_scale):
    train(output="plain")
    # So small that clipping cannot hide it.
    loss_scale(2.0**-20)
    train()
    assert distance("run", "plain") < 1e-6


def test_an_overflow_skips_the_update_and_the_lower_scale_is_resumed(train, saved, loss_scale):
    loss_scale(2.0**127)
    assert train("--max-steps", 1, steps={"ranking_weight": 1e6}).code == 0
    assert not any(value.any() for name, value in saved()["weights"].items() if "lora_B" in name)
    train("--resume", "--max-steps", 1, steps={"ranking_weight": 1e6})
    assert saved()["scaler"]["scale"] == 2.0**125


def test_a_device_that_is_not_there(train):
    assert train("--device", "cuda:99").is_refusal("cuda:99", "--device cpu")


def test_no_kernels_are_fetched(train, monkeypatch):
    asked = []
    monkeypatch.setattr(
        transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *a, **k: asked.append(use)
    )
    assert train("--max-steps", 1).code == 0
    assert set(asked) == {False}


@pytest.mark.parametrize(
    "labels", [("entailment", "not_entailment"), ("not_entailment", "entailment"), ("Yes", "No")]
)
def test_a_two_label_head_starts_as_it_was(labels, train, rows, tiny, tmp_path):
    backbone = tiny.roberta(tmp_path / "backbone", labels=labels)
    assert train("--max-steps", 0, model={"backbone": str(backbone)}).code == 0
    assert scores(rows, tmp_path / "run") == pytest.approx(scores(rows, backbone), abs=0.1)


@pytest.mark.parametrize("count", [1, 3])
def test_unnamed_labels_get_a_new_output_layer(count, train, rows, tiny, tmp_path):
    backbone = tiny.roberta(tmp_path / "backbone", labels=[f"LABEL_{i}" for i in range(count)])
    run = train("--max-steps", 1, model={"backbone": str(backbone)})
    assert (run.code, "replaced by a new one" in run.err) == (0, True), run.err
    assert len(set(scores(rows, tmp_path / "run"))) > 1


def test_the_authors_head_keeps_its_yes_and_no(train, tiny, tmp_path):
    backbone = tiny.roberta(tmp_path / "backbone", labels=[f"LABEL_{i}" for i in range(3)])
    config = json.loads((backbone / "config.json").read_text())
    config["architectures"] = ["RobertaClassifier"]
    (backbone / "config.json").write_text(json.dumps(config))
    assert train("--max-steps", 0, model={"backbone": str(backbone)}).code == 0
    name, [trained] = "classifier.out_proj.weight", (tmp_path / "run").glob("weights-*")
    expected = load_file(backbone / "model.safetensors")[name][[0, 2]].half()
    assert torch.equal(load_file(trained)[f"model.{name}"], expected)


def test_a_judge_on_a_local_backbone_can_be_moved(train, judge, rows, tmp_path):
    backbone = shutil.copytree(judge, tmp_path / "backbone")
    train("--max-steps", 1, model={"backbone": "backbone"})
    train("--resume", model={"backbone": "backbone"}, dev={"calibrate": True, "stories": 2})
    assert str(tmp_path) not in (tmp_path / "run" / "judge.json").read_text()
    expected = scores(rows, tmp_path / "run")
    shutil.rmtree(backbone)
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    assert scores(rows, moved) == expected
    shutil.rmtree(moved / "backbone")
    with pytest.raises(entscore.InputError, match="backbone is missing"):
        scores(rows, moved)
    fields = json.loads((moved / "judge.json").read_text())
    (moved / "judge.json").write_text(json.dumps({**fields, "backbone": str(judge)}))
    assert scores(rows, moved) == expected


def test_another_model_in_the_output_is_not_overwritten(train, tiny, tmp_path):
    weights = tiny.roberta(tmp_path / "run" / "backbone", seed=1) / "model.safetensors"
    before = weights.read_bytes()
    assert train().is_refusal("holds another model")
    assert weights.read_bytes() == before


def test_a_second_run_on_one_output_is_refused(train, tmp_path, monkeypatch):
    seconds, save = [], torch.save

    def save_and_start_another(*arguments):
        monkeypatch.setattr(torch, "save", save)
        seconds.extend([train(), train("--resume")])
        save(*arguments)

    monkeypatch.setattr(torch, "save", save_and_start_another)
    assert train().code == 0
    assert [run.is_refusal("another run is writing") for run in seconds] == [True, True]
    assert not list((tmp_path / "run").glob(".*"))


def test_a_checkpoint_that_does_not_fit_leaves_the_last_one(train, saved, tmp_path, monkeypatch):
    resource, save = pytest.importorskip("resource"), torch.save

    def save_without_room(*arguments):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
        try:
            save(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    train("--max-steps", 2)
    monkeypatch.setattr(torch, "save", save_without_room)
    assert train("--resume").is_refusal("checkpoint.pt: cannot write here: File too large")
    assert saved()["step"] == 2
    assert not list((tmp_path / "run").glob(".*"))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_under_an_output(cli):
    command = ["eval", str(EXAMPLES), "--metrics", "bleu"]
    run = cli(*command, "--per-story", "/dev/full")
    assert (run.code, "No space left on device. Free some space." in run.err) == (2, True)
    with open("/dev/full", "w") as full:
        run = subprocess.run(
            [sys.executable, "-m", "entscore", *command], stdout=full, stderr=subprocess.PIPE
        )
    assert run.returncode == 2
    assert run.stderr.decode().endswith("Cannot write the output: No space left on device.\n")
    assert b"Traceback" not in run.stderr


def test_shipped_recipes_are_found_by_name(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "large").mkdir()
    # The recipe was read if its data is asked for, which no test can download.
    assert cli("train", "large", "--output", "large").is_refusal("train_supervised_small.json")
    assert cli("train", "huge", "--output", "run").is_refusal("large, paper-base, paper-large")
    (tmp_path / "base").write_text("not a recipe")
    assert cli("train", "base", "--output", "run").is_refusal("not TOML")


def test_the_wheel_holds_the_recipes(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    script = "from entscore.training.shipped import find_recipe; print(find_recipe('large'))"
    run = python("-c", script, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")})
    folder = Path(run.stdout.strip()).parent
    assert folder.is_relative_to(tmp_path / "site"), run.stderr
    wanted = [*(ROOT / "training").glob("*.toml"), ROOT / "training" / "pasta-premises.sha256"]
    assert all((folder / path.name).read_bytes() == path.read_bytes() for path in wanted)
