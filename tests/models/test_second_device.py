"""No tensor is left on the CPU when the model is on another device."""

import shutil
from types import SimpleNamespace

import accelerate
import pytest
import torch
from helpers import read_lines
from second_device import DeviceError, SecondDevice

import entscore

NEURAL = ["bertscore", "entscore", "minimal_fit", "bartscore", "delta_m1", "delta_m2"]
pytestmark = pytest.mark.slow


def on_the_device(run):
    with SecondDevice() as mode:
        result = run("mps")
    assert mode.operations > 50
    return result


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(2),
        lambda there: torch.cat([there.view(2), torch.ones(2)]),
        lambda there: torch.nn.Linear(2, 1).to("mps")(there.cpu()),
        lambda there: torch.ones(2)[there.long()],
        lambda there: (there * 2).numpy(),
        lambda there: there.double(),
    ],
)
def test_the_stand_in_catches_a_mistake(mistake):
    with SecondDevice(), pytest.raises(DeviceError):
        mistake(torch.ones(2, device="mps"))


@pytest.mark.parametrize("family", ["roberta", "deberta", "reader"])
def test_every_neural_metric(family, rows, models, bart, tiny, tmp_path, request):
    if family != "roberta":
        own = (
            tiny.deberta(tmp_path / "j") if family == "deberta" else request.getfixturevalue(family)
        )
        models = {**models, "judge": own}

    def score(device):
        chosen = {**models, "bartscore_model": bart, "cache": False, "device": device}
        scored = entscore.compare({"a": rows[:3]}, metrics=NEURAL, **chosen)["per_story"]
        return [row[name] for row in scored for name in NEURAL]

    assert on_the_device(score) == pytest.approx(score("cpu"), abs=0.01)


@pytest.fixture(params=["zero-shot", "educat", "delorean", "chat"])
def generate(request, cli, data, generators, judge, tiny_delorean, tmp_path, monkeypatch):
    monkeypatch.setattr("entscore.systems.sampling.MAX_NEW_TOKENS", 6)
    # On MPS, transformers would ask the device for events.
    deferred = SimpleNamespace(is_supported=lambda *_, **__: False)
    monkeypatch.setattr("transformers.generation.utils.DeferredStopCheck", deferred, raising=False)
    lm = shutil.copytree(generators[0], tmp_path / "lm")
    (lm / "chat_template.jinja").write_text("{{ messages[-1].content[-40:] }}")
    judged = ["--coherence", "entscore", "--judge", judge, "--no-cache"]
    flags = {
        "zero-shot": ["--lm", lm],
        "educat": ["--lm", lm, "--mlm", generators[1], "--steps", 3, *judged],
        "delorean": tiny_delorean[1:],
        "chat": ["--lm", lm, "--max-tokens", 4, "--temperature", 1],
    }[request.param]

    def run(device):
        output = tmp_path / f"{device}.jsonl"
        files = ["--data", data, "--limit", 1 if "--ranker" in flags else 2, "--output", output]
        result = cli("generate", request.param, *flags, *files, "--device", device)
        assert result.code == 0, result.err
        return read_lines(output)

    return run


def test_every_system(generate):
    assert on_the_device(generate) == generate("cpu")


def test_an_older_torch_gets_no_view_to_attend_over(generate, monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.11.0"))
    with SecondDevice() as mode:
        generate("mps")
    assert mode.operations > 50
    assert all(tensor.is_contiguous() for call in mode.attention for tensor in call)


@pytest.mark.parametrize("family", ["roberta", "deberta", "gpt2"])
def test_training(family, train, tiny, generators, judge, tmp_path):
    if family == "gpt2":
        model = {"backbone": str(generators[0]), "max_tokens": 250}
        sections = {"model": model, "lora": None, "rewriter": {"method": "recon-cf"}}
    else:
        backbone = tiny.deberta(tmp_path / "backbone") if family == "deberta" else judge
        sections = {"model": {"backbone": str(backbone)}, "dev": {"calibrate": True}}

    def run(device):
        # accelerate remembers its first device.
        accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
        flags = ["--max-steps", 1, "--device", device]
        return [train(*flags, **sections), train(*flags, "--resume", **sections)]

    assert [(result.code, "error" in result.err) for result in on_the_device(run)] == [
        (0, False)
    ] * 2
