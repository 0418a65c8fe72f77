"""DeBERTa-v3's packed path, against transformers' own forward pass."""

import pytest
import torch
import transformers
from helpers import as_lists
from peft import LoraConfig, inject_adapter_in_model

import entscore
from entscore.judge.folder import read_manifest
from entscore.models import relative
from entscore.models.packed import classify
from entscore.models.tokens import Tokenizer


@pytest.fixture(scope="module")
def deberta(tiny, tmp_path_factory):
    return tiny.deberta(tmp_path_factory.mktemp("models") / "deberta")


@pytest.fixture
def pairs(rows):
    """Some of equal length, one within the exact buckets, and most far past them."""
    lists = as_lists(rows)
    whole = list(zip(lists["contexts"], lists["predictions"], strict=True))[:6]
    longest = (lists["contexts"][0], " ".join(lists["predictions"][:3]))
    return [("She ran.", "He sat."), ("He sat.", "She ran."), *whole, longest, ("a", "a")]


def load(folder):
    return (
        transformers.AutoModelForSequenceClassification.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )


def own_logits(model, tokenizer, pairs):
    return torch.cat([model(**tokenizer(*pair, return_tensors="pt")).logits for pair in pairs])


@pytest.mark.parametrize(
    ("layout", "is_packed"),
    [
        ({}, True),
        ({"position_buckets": -1, "max_relative_positions": 20}, True),
        ({"share_att_key": False}, False),
        ({"pos_att_type": ["c2p"]}, False),
        ({"position_biased_input": True}, False),
        ({"conv_kernel_size": 3}, False),
        ({"relative_attention": False}, False),
    ],
)
def test_scores_equal_transformers_own(layout, is_packed, pairs, tiny, tmp_path, monkeypatch):
    folder = tiny.deberta(tmp_path / "judge", **layout)
    model, tokenizer = load(folder)
    lengths = [len(tokenizer(*pair).input_ids) for pair in pairs]
    assert min(lengths) < 16
    assert 64 < max(lengths) <= 200
    with torch.no_grad():
        expected = (100 * own_logits(model, tokenizer, pairs).softmax(1)[:, 0]).tolist()
    assert max(expected) - min(expected) > 1
    used, embed = [], relative.embed_distances
    monkeypatch.setattr(relative, "embed_distances", lambda *args: used.append(1) or embed(*args))
    contexts, endings = zip(*pairs, strict=True)
    result = entscore.load("entscore", judge=folder).compute(predictions=endings, contexts=contexts)
    assert result["per_story"]["entscore"] == pytest.approx(expected, abs=0.01)
    assert bool(used) == is_packed


def test_lora_gradients_equal_transformers_own(deberta, pairs):
    model, tokenizer = load(deberta)
    torch.manual_seed(0)
    layers = r".*\.layer\..*(_proj|dense)"
    inject_adapter_in_model(LoraConfig(r=2, target_modules=layers, init_lora_weights=False), model)
    adapters = [weight for weight in model.eval().parameters() if weight.requires_grad]
    direction = torch.randn(len(pairs), 3)
    expected = torch.autograd.grad(own_logits(model, tokenizer, pairs), adapters, direction)
    packed = classify(model, Tokenizer(tokenizer, 200).pairs(pairs)).logits
    gradients = torch.autograd.grad(packed, adapters, direction)
    errors = [(a - b).norm() / b.norm() for a, b in zip(gradients, expected, strict=True)]
    assert len(errors) == 3 * 6 * 2
    assert all(error < 1e-3 for error in errors)


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.slow
def test_a_trained_judge_scores_as_it_did_in_training(int8, deberta, recipe, cli, tmp_path):
    model = {"backbone": str(deberta), "max_tokens": 200}
    path = recipe(model=model, steps={"int8": int8}, dev={"calibrate": True})
    assert cli("train", path, "--output", tmp_path / "run").code == 0
    manifest = read_manifest(tmp_path / "run")
    assert manifest.yes_labels == [0, 1]
    flags = ["--data", tmp_path / "dev.jsonl", "--resamples", 100, "--format", "json"]
    quality = cli("audit", "--judge", tmp_path / "run", *flags).json["quality"]
    audited = {name: figure["value"] for name, figure in quality.items()}
    assert audited == pytest.approx(manifest.training["dev"], abs=1e-3)
