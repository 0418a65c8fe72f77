"""Inside someone else's process: its settings do not reach a score, and ours do not stay."""

import os
import random
from contextlib import contextmanager
from types import SimpleNamespace

import evaluate
import numpy as np
import pytest
import torch
import transformers
from helpers import as_lists
from transformers.integrations import deepspeed

import entscore
from entscore.models import loading


@pytest.fixture
def score(rows, models):
    def run(**options):
        metric = entscore.load("entscore,bertscore", **{**models, "cache": False, **options})
        return metric.compute(**as_lists(rows))["per_story"]

    return run


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def settings_in_force():
    return torch.is_autocast_enabled("cpu"), torch.get_default_dtype(), torch.get_default_device()


@pytest.mark.parametrize(
    "host",
    [
        lambda: torch.autocast("cpu", torch.bfloat16),
        lambda: default_dtype(torch.bfloat16),
        lambda: torch.device("meta"),
    ],
    ids=["autocast", "dtype", "device"],
)
@pytest.mark.slow
def test_a_callers_context_changes_no_score_and_no_cached_one(host, score, recipe, cli, tmp_path):
    judge = tmp_path / "run"
    assert cli("train", recipe(), "--output", judge, "--max-steps", 2).code == 0
    expected = score(judge=judge)
    with host():
        before = settings_in_force()
        assert score(judge=judge, cache=True) == expected
        assert settings_in_force() == before
    assert score(judge=judge, cache=True) == expected


def matmul_precisions():
    return torch.backends.cuda.matmul.fp32_precision, torch.backends.mkldnn.matmul.fp32_precision


@pytest.fixture
def precisions_seen():
    """What each layer ran under. Few CPUs have TF32, so the scores themselves would not show it."""
    seen = set()
    with torch.nn.modules.module.register_module_forward_hook(
        lambda *_: seen.add(matmul_precisions())
    ):
        yield seen
    torch.set_float32_matmul_precision("highest")
    for switch in (torch.backends, torch.backends.cuda.matmul, torch.backends.mkldnn.matmul):
        switch.fp32_precision = "none"


def test_reduced_precision_is_off_while_scoring(score, precisions_seen):
    torch.set_float32_matmul_precision("medium")
    score()
    assert precisions_seen == {("ieee", "ieee")}
    assert torch.get_float32_matmul_precision() == "medium"
    assert matmul_precisions() == ("tf32", "bf16")


def test_tf32_by_the_general_switch_is_off_and_can_still_be_switched(score, precisions_seen):
    torch.backends.fp32_precision = "tf32"
    score()
    assert precisions_seen == {("ieee", "ieee")}
    assert matmul_precisions() == ("tf32", "tf32")
    torch.backends.fp32_precision = "ieee"
    assert matmul_precisions() == ("ieee", "ieee")


@pytest.mark.slow
def test_a_later_rank_of_an_fsdp_job_loads_whole_models(score, monkeypatch):
    """Only some versions of transformers skip the weights there, so its decision is checked too."""
    expected, decisions, is_enabled = score(), [], transformers.integrations.is_fsdp_enabled
    monkeypatch.setattr(
        "transformers.modeling_utils.is_fsdp_enabled",
        lambda: decisions.append(is_enabled()) or decisions[-1],
    )
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_rank", lambda *_: 1)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda *_: 2)
    for name in ("ACCELERATE_USE_FSDP", "FSDP_CPU_RAM_EFFICIENT_LOADING", "LOCAL_RANK"):
        monkeypatch.setenv(name, "1")
    assert score() == expected
    assert set(decisions) == {False}
    assert is_enabled()


def test_a_zero3_job_does_not_shard_our_models(score, monkeypatch):
    expected = score()
    config = SimpleNamespace(is_zero3=lambda: True, config={})
    monkeypatch.setattr(deepspeed, "_hf_deepspeed_config_weak_ref", lambda: config)
    assert score() == expected
    assert deepspeed.is_deepspeed_zero3_enabled()


def test_loading_leaves_the_random_state(score, generators):
    def states():
        return torch.get_rng_state().tolist(), str(np.random.get_state()), random.getstate()

    before = states()
    # A masked language model has no pooler, for which transformers draws weights.
    score(bertscore_model=generators[1])
    assert states() == before


@pytest.mark.parametrize(
    "inputs", [("references",), ("references", "contexts", "original_endings")]
)
def test_evaluates_combine_passes_on_every_input(inputs, rows, judge):
    def some(rows):
        return {name: as_lists(rows)[name] for name in ("predictions", *inputs)}

    metrics = "bleu,entscore,copy_rate"
    combined = evaluate.combine([evaluate.load(entscore.evaluate_module(), metrics, judge=judge)])
    combined.add_batch(**some(rows[:-1]))
    last = {name: column[0] for name, column in some(rows[-1:]).items()}
    combined.add(prediction=last.pop("predictions"), reference=last.pop("references"), **last)
    result = combined.compute()
    assert result == entscore.load(metrics, judge=judge).compute(**some(rows))
    assert len(result["per_story"]) == len(inputs)


@pytest.mark.parametrize(
    ("given", "spins"),
    [({}, "3000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "active"}, None)],
)
def test_the_command_limits_spinning_unless_the_user_chose(given, spins, cli, monkeypatch):
    kept = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    monkeypatch.setattr(os, "environ", {**kept, **given})
    cli("--version")
    assert os.environ.get("GOMP_SPINCOUNT") == spins


@pytest.mark.parametrize(
    ("has_huge_pages", "given", "expected"),
    [(True, {}, "1"), (True, {"THP_MEM_ALLOC_ENABLE": "0"}, "0"), (False, {}, None)],
)
def test_the_command_aligns_tensors_where_the_kernel_allows(
    has_huge_pages, given, expected, cli, monkeypatch
):
    kept = {name: value for name, value in os.environ.items() if "THP_" not in name}
    monkeypatch.setattr(os, "environ", {**kept, **given})
    monkeypatch.setattr(os.path, "isdir", lambda _: has_huge_pages)
    cli("--version")
    assert os.environ.get("THP_MEM_ALLOC_ENABLE") == expected


def test_the_judge_loads_while_no_other_model_takes_memory(rows, models, monkeypatch):
    loaded = []

    def place(model, settings):
        loaded.append(type(model).__name__)
        return loading.place(model, settings)

    for module in ("entscore.judge.network", "entscore.models.encoder"):
        monkeypatch.setattr(f"{module}.place", place)
    entscore.compare({"a": rows}, metrics="bertscore,entscore", **models)
    assert loaded == ["RobertaForSequenceClassification", "BertModel"]
