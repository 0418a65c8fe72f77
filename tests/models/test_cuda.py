"""A CUDA device gives what the CPU gives. Run these alone with `pytest -m cuda`."""

import pytest
import torch
from helpers import as_lists, python, read_lines

import entscore
from entscore.settings import Settings

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
NEURAL = ["bertscore", "entscore", "minimal_fit", "bartscore", "delta_m1", "delta_m2"]


@pytest.fixture(params=[pytest.param("cuda", marks=[pytest.mark.cuda, needs_cuda])])
def device(request):
    return request.param


@pytest.fixture
def uses_the_gpu():
    """A run that ignored its device would agree with the CPU perfectly."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.max_memory_allocated()
    yield
    assert torch.cuda.max_memory_allocated() > before


@pytest.fixture
def per_story(rows, models, bart):
    def score(**settings):
        chosen = {**models, "bartscore_model": bart, "cache": False, **settings}
        return entscore.compare({"a": rows}, metrics=NEURAL, **chosen)["per_story"]

    return score


@pytest.fixture
def endings(cli, data, tmp_path):
    def generate(device, *flags):
        output = tmp_path / f"{device}.jsonl"
        files = ["--data", data, "--limit", 4, "--output", output]
        run = cli("generate", *flags, *files, "--device", device)
        assert run.code == 0, run.err
        return [row["prediction"] for row in read_lines(output)]

    return generate


@pytest.mark.parametrize(("precision", "points"), [("fp32", 0.01), ("fp16", 0.3), ("bf16", 2)])
def test_every_neural_metric(precision, points, device, uses_the_gpu, per_story):
    theirs, ours = per_story(device="cpu"), per_story(device=device, precision=precision)
    for name in NEURAL:
        # BARTScore's scale is a tenth as wide.
        limit = points / 10 if name in NEURAL[3:] else points
        expected = pytest.approx([row[name] for row in theirs], abs=limit)
        assert [row[name] for row in ours] == expected, name


def test_a_deberta_judge(device, uses_the_gpu, tiny, rows, tmp_path):
    judge = tiny.deberta(tmp_path / "judge")
    theirs, ours = (
        entscore.load("entscore", judge=judge, device=name, cache=False).compute(**as_lists(rows))
        for name in ("cpu", device)
    )
    assert ours["per_story"]["entscore"] == pytest.approx(theirs["per_story"]["entscore"], abs=0.01)


def test_educat(device, uses_the_gpu, endings, generators, rows):
    flags = ["educat", "--lm", generators[0], "--mlm", generators[1], "--steps", 6]
    originals = [row["original_ending"] for row in rows[:4]]
    assert endings(device, *flags) == endings("cpu", *flags) != originals


def test_sampling(device, uses_the_gpu, endings, generators):
    flags = ["zero-shot", "--lm", generators[0]]
    assert endings(device, *flags) == endings("cpu", *flags) != [""] * 4


def test_delorean(device, uses_the_gpu, endings, tiny_delorean, rows):
    originals = [row["original_ending"] for row in rows[:4]]
    assert endings(device, *tiny_delorean) == endings("cpu", *tiny_delorean) != originals


@pytest.mark.parametrize("family", ["roberta", "deberta", "gpt2"])
@pytest.mark.slow
def test_a_training_step(family, device, tiny, generators, judge, recipe, tmp_path):
    if family == "gpt2":
        model = {"backbone": str(generators[0]), "dropout": 0.0, "max_tokens": 250}
        path = recipe(model=model, lora=None, rewriter={"method": "recon-cf"})
    else:
        backbone = tiny.deberta(tmp_path / "backbone") if family == "deberta" else judge
        path = recipe(model={"backbone": str(backbone), "dropout": 0.0})

    def gradient(name, output):
        # In a process of its own, because accelerate remembers its first device.
        flags = ["--output", output, "--max-steps", 1, "--device", name]
        run = python("-m", "entscore", "train", path, *flags)
        assert run.returncode == 0, run.stderr
        state = torch.load(output / "checkpoint.pt")["optimizer"]["state"]
        gradients = torch.cat([moments["exp_avg"].flatten() for moments in state.values()])
        assert gradients.device.type == name
        return gradients.cpu()

    theirs, ours = gradient("cpu", tmp_path / "theirs"), gradient(device, tmp_path / "ours")
    assert (ours - theirs).norm() / theirs.norm() < 1e-3


def test_a_gpu_gets_larger_batches_unless_a_size_is_given():
    assert [Settings().batch_budget(kind) for kind in ("cpu", "cuda", "mps")] == [2048, 8192, 8192]
    assert Settings(batch_tokens=2048).batch_budget("cuda") == 2048
