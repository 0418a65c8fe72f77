"""`--precision int8`, which rounds the judge's linear layers and nothing else."""

import copy
import os
import platform
from functools import partial

import numpy as np
import pytest
import torch
from helpers import EXAMPLES, as_lists, needs_x86, python, read_lines

import entscore
from entscore.models import calibration, int8
from entscore.models.processor import cpu_has
from entscore.settings import Settings

pytestmark = needs_x86


def compute(rows, metrics="entscore", **settings):
    return entscore.load(metrics, device="cpu", **settings).compute(**as_lists(rows))


def scores(rows, **settings):
    return np.array(compute(rows, **settings)["per_story"]["entscore"])


@pytest.fixture
def rounded_layer():
    """A layer whose inputs are a transformer's: off centre, with a few very wide channels."""
    torch.manual_seed(0)
    layer = torch.nn.Linear(256, 128).requires_grad_(False)
    centre, spread = 20 * torch.randn(256), torch.ones(256).index_fill(0, torch.arange(3), 200)
    samples, rows = (centre + spread * torch.randn(count, 256) for count in (500, 2000))
    exact = layer(rows)
    calibration.quantize(layer, lambda: layer(samples)[:1])
    return layer, rows, exact


def test_a_rounded_layer_is_close_and_has_no_bias(rounded_layer):
    layer, rows, exact = rounded_layer
    before = rows.clone()
    error = layer(rows) - exact
    assert torch.equal(rows, before)
    # The narrow channels add a spread of 0.58 to an output.
    assert 0.001 < error.std() < 0.015
    assert error.mean(0).abs().max() < 0.002


def test_a_row_is_rounded_alike_in_any_batch(rounded_layer):
    layer, rows, _ = rounded_layer
    rows[5:] *= 50
    torch.testing.assert_close(layer(rows[:5]), layer(rows)[:5], atol=1e-4, rtol=0)


SATURATION = """
import torch
from entscore.models.int8 import Int8Matrix, weight_bits
ones = torch.ones(512, 512)
product = Int8Matrix(ones, weight_bits()).multiply(ones.clone(), torch.zeros(512))
print(weight_bits(), round(product.min().item()), round(product.max().item()))
"""


@pytest.mark.slow
def test_weights_have_seven_bits_where_eight_would_overflow():
    run = python("-c", SATURATION, env={**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert run.stdout.split() == ["7", "512", "512"], run.stderr


def test_weights_have_eight_bits_with_vnni():
    if not cpu_has("avx512_vnni", "avx_vnni"):
        pytest.skip("this CPU has no VNNI")
    assert int8.weight_bits() == 8


def test_only_the_judge_gets_smaller_batches():
    usual, chosen = Settings(precision="int8"), Settings(precision="int8", batch_tokens=64)
    assert (usual.judge_budget("cpu"), usual.batch_budget("cpu")) == (1024, 2048)
    assert (chosen.judge_budget("cpu"), Settings().judge_budget("cpu")) == (64, 2048)


# Electra runs in transformers' own forward pass.
@pytest.mark.parametrize("family", ["Roberta", "Deberta", "Bert", "Electra"])
def test_a_judge_follows_fp32(family, tiny, judge, rows, tmp_path):
    if family == "Deberta":
        judge = tiny.deberta(tmp_path / "judge")
    elif family != "Roberta":
        kind = f"{family}ForSequenceClassification"
        judge = tiny.bert(tmp_path / "judge", kind, id2label={0: "no", 1: "yes"})
    exact, rounded = (scores(rows, judge=judge, precision=name) for name in ("fp32", "int8"))
    assert 1e-3 * exact.std() < abs(rounded - exact).mean() < 0.2 * exact.std()


def test_the_signature_and_the_cache_keep_roundings_apart(judge, rows, monkeypatch):
    results = []
    for bits in (7, 6):
        for module in (int8, calibration):
            monkeypatch.setattr(module, "weight_bits", partial(int, bits))
        results.append(compute(rows, judge=judge, precision="int8"))
        assert f"precision=int8 weight_bits={bits}" in results[-1]["signature"].replace(",", " ")
    assert results[0]["entscore"] != results[1]["entscore"]


def test_another_method_has_its_own_signature_and_cache(judge, rows, monkeypatch):
    before = compute(rows, judge=judge, precision="int8")
    monkeypatch.setattr(calibration, "_OUTLIER_CHANNELS", 1)
    monkeypatch.setattr(int8, "METHOD", "next")
    after = compute(rows, judge=judge, precision="int8")
    assert before["signature"] != after["signature"]
    assert before["entscore"] != after["entscore"]


def test_a_used_reward_can_be_copied(judge, rows):
    reward = entscore.reward("entscore", judge=judge, device="cpu", precision="int8")
    lists = as_lists(rows)
    first = reward(lists["predictions"], context=lists["contexts"])
    assert copy.deepcopy(reward)(lists["predictions"], context=lists["contexts"]) == first


@pytest.mark.slow
def test_other_models_stay_in_fp32(models, bart, rows):
    metrics, models = ["bertscore", "entscore", "bartscore"], {**models, "bartscore_model": bart}
    exact, rounded = (
        compute(rows, metrics, precision=name, cache=False, **models) for name in ("fp32", "int8")
    )
    assert [exact[name] == rounded[name] for name in metrics] == [True, False, True]
    assert rounded["signature"].count("precision=fp32") == 2


def test_a_run_without_a_judge_refuses_it(cli, bert, generators, data, tmp_path):
    bertscore = ["--metrics", "bertscore", "--bertscore-model", bert, "--bertscore-layer", 2]
    generate = ["--data", data, "--lm", generators[0], "--output", tmp_path / "out.jsonl"]
    for command in (["eval", EXAMPLES, *bertscore], ["generate", "zero-shot", *generate]):
        assert cli(*command, "--precision", "int8").is_refusal("applies to the judge's model")


@pytest.mark.slow
def test_educat_records_how_its_judge_was_rounded(cli, judge, generators, data, tmp_path):
    flags = ["--lm", generators[0], "--mlm", generators[1], "--steps", 2, "--limit", 1]
    flags += ["--coherence", "entscore", "--judge", judge, "--precision", "int8", "--device", "cpu"]
    output = tmp_path / "out.jsonl"
    assert cli("generate", "educat", "--data", data, "--output", output, *flags).code == 0
    assert f"weight_bits={int8.weight_bits()}" in str(read_lines(output))


@pytest.mark.parametrize(
    ("machine", "device", "advice"),
    [
        ("arm64", "cpu", "fp32."),
        ("arm64", "mps", "fp16."),
        ("x86_64", "cuda", "fp16 or --device cpu."),
    ],
)
def test_other_hardware_is_told_what_to_use(machine, device, advice, cli, judge, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(int8, "choose_device", lambda _: torch.device(device))
    run = cli("eval", EXAMPLES, "--metrics", "entscore", "--judge", judge, "--precision", "int8")
    assert run.is_refusal("needs an x86-64 CPU", f"Use --precision {advice}")


def test_a_callers_settings_do_not_reach_it(judge, rows):
    score = partial(scores, rows, judge=judge, precision="int8", cache=False)
    plain = score()
    int8.weight_bits.cache_clear()
    with torch.autocast("cpu", torch.bfloat16):
        assert np.array_equal(score(), plain)
