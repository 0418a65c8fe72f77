import os
import subprocess
import sys

import pytest
import torch
import transformers

from entscore.models import onednn
from entscore.models.loading import place
from entscore.settings import Settings

pytestmark = pytest.mark.skipif(
    not hasattr(torch.ops.mkldnn, "_linear_pointwise"), reason="this torch has no oneDNN"
)
IDS = torch.arange(4, 18).view(2, 7)


def pretend_processor(monkeypatch, maker, vectors):
    features = {"sse4a": maker == "AMD"}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features, raising=False)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)


@pytest.fixture(autouse=True)
def on_amd_with_avx512(monkeypatch):
    pretend_processor(monkeypatch, "AMD", "AVX512")


@pytest.fixture(params=["AutoModelForCausalLM", "AutoModelForSequenceClassification"])
def model(request, generators, judge):
    folder = generators[0] if "Causal" in request.param else judge
    return getattr(transformers, request.param).from_pretrained(folder)


@torch.no_grad()
def logits_and_route(model):
    with torch.profiler.profile() as profile:
        logits = model(IDS).logits
    return logits, any("linear_pointwise" in event.name for event in profile.events())


def test_routed_layers_give_the_plain_result(model):
    plain, was_routed = logits_and_route(model)
    routed, is_routed = logits_and_route(place(model, Settings(device="cpu")))
    assert (was_routed, is_routed) == (False, True)
    torch.testing.assert_close(routed, plain, atol=1e-4, rtol=1e-4)


def test_other_precisions_are_left_alone(model):
    _, is_routed = logits_and_route(place(model, Settings(device="cpu", precision="bf16")))
    assert not is_routed


@pytest.mark.parametrize(("maker", "vectors"), [("Intel", "AVX512"), ("AMD", "AVX2")])
def test_other_processors_are_left_alone(model, monkeypatch, maker, vectors):
    pretend_processor(monkeypatch, maker, vectors)
    _, is_routed = logits_and_route(place(model, Settings(device="cpu")))
    assert not is_routed


def test_a_torch_that_cannot_name_the_processor_is_left_alone(model, monkeypatch):
    monkeypatch.delattr(torch.cpu, "get_capabilities")
    _, is_routed = logits_and_route(place(model, Settings(device="cpu")))
    assert not is_routed


def test_routed_layers_still_learn(model):
    def gradients():
        return torch.autograd.grad(model(IDS).logits.square().mean(), list(model.parameters()))

    plain = gradients()
    onednn.route_linear_layers(model)
    torch.testing.assert_close(gradients(), plain, atol=1e-4, rtol=1e-4)


MANY_SHAPES = """
import contextlib, mmap, pathlib, torch
from entscore.cli import main
from entscore.models.onednn import linear
with contextlib.suppress(SystemExit):
    main(["--version"])
with torch.no_grad():
    for rows in range(1, 1000):
        linear(torch.ones(rows, 16), torch.ones(16, 16))
        if rows in (100, 999):
            print(int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads resident memory from /proc")
@pytest.mark.slow
def test_memory_of_the_command_does_not_grow_with_batch_shapes():
    environment = {name: value for name, value in os.environ.items() if "CAPACITY" not in name}
    output = subprocess.check_output([sys.executable, "-c", MANY_SHAPES], env=environment)
    early, late = map(int, output.split()[-2:])
    assert late - early < 30e6
