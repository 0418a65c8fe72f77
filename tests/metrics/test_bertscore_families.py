"""BERTScore against the bert-score package, for each family of encoders."""

import json

import bert_score
import pytest
from helpers import ROOT

import entscore
from entscore.metrics import bertscore_tables
from entscore.models.source import find_model

pytestmark = pytest.mark.slow

# Each family's vocabulary, and what its configuration needs beside the usual shape.
FAMILIES = {
    "albert": ("words", {"embedding_size": 16}),
    "bert": ("words", {}),
    "big_bird": ("words", {"attention_type": "original_full"}),
    "convbert": ("words", {"embedding_size": 32}),
    "deberta": ("deberta", {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]}),
    "deberta-v2": ("words", {"relative_attention": True, "conv_kernel_size": 3}),
    "distilbert": ("words", {"hidden_dim": 64}),
    "electra": ("words", {"embedding_size": 16}),
    "longformer": ("roberta", {"attention_window": 16}),
    "modernbert": ("bytes", {"local_attention": 16}),
    "mpnet": ("roberta", {}),
    "roberta": ("roberta", {}),
    "xlm-roberta": ("xlm-roberta", {}),
    "xlm-roberta-xl": ("xlm-roberta", {}),
    "xlnet": ("xlnet", {"d_head": 16, "d_inner": 64}),
}
REVISED = {"convbert", "deberta", "modernbert", "xlm-roberta-xl", "xlnet"}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_story_gets_the_packages_score(family, rows, tiny, tmp_path_factory, monkeypatch):
    # The package takes any path with "t5" in it for a T5.
    monkeypatch.chdir(tmp_path_factory.mktemp("family"))
    vocabulary, settings = FAMILIES[family]
    tiny.encoder("model", family, vocabulary, **settings)
    predictions, references = [r["prediction"] for r in rows], [r["references"][0] for r in rows]
    if vocabulary == "roberta":
        # The package asks for a leading space in a way that transformers 5 ignores.
        monkeypatch.setattr(
            bert_score.utils, "sent_encode", lambda tokenizer, text: tokenizer.encode(f" {text}")
        )
    # The package cannot run DeBERTa-v2 without a block.
    for layer in (1, 3) if family == "deberta-v2" else (0, 2, 3):
        metric = entscore.load("bertscore", bertscore_model="model", bertscore_layer=layer)
        ours = metric.compute(predictions=predictions, references=references)["per_story"]
        *_, expected = bert_score.score(
            predictions, references, model_type="model", num_layers=layer, batch_size=1, nthreads=0
        )
        assert ours["bertscore"] == pytest.approx((100 * expected).tolist(), abs=0.01), layer


@pytest.mark.parametrize("family", FAMILIES)
def test_only_families_whose_scores_changed_have_a_revision(family, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": family}))
    (tmp_path / "model.safetensors").touch()
    assert bertscore_tables.method_revision(find_model(str(tmp_path))) == (family in REVISED)


@pytest.mark.parametrize(("vocabulary", "revision"), [("words", 0), ("bytes", 1), ("deberta", 1)])
def test_byte_pieces_under_another_family_have_a_revision(vocabulary, revision, tiny, tmp_path):
    model = find_model(str(tiny.encoder(tmp_path / "model", "bert", vocabulary)))
    assert bertscore_tables.method_revision(model) == revision


def test_the_table_of_layers_is_the_packages():
    ours = json.loads((ROOT / "entscore" / "metrics" / "bertscore_layers.json").read_text())
    assert ours == bert_score.utils.model2layers
