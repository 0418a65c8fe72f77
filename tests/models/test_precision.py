"""Half precision leaves in fp32 what transformers leaves there."""

import pytest
import torch
import transformers

from entscore.models.encoder import Encoder
from entscore.models.loading import load_model, load_whole_model, place
from entscore.models.source import find_model
from entscore.settings import Settings

BF16 = Settings(device="cpu", precision="bf16")


@pytest.fixture(scope="module")
def llama(generators, tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    tokenizer = transformers.AutoTokenizer.from_pretrained(generators[0])
    tokenizer.save_pretrained(folder)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **shape)
    transformers.LlamaForCausalLM(config).bfloat16().save_pretrained(folder)
    return find_model(str(folder))


def test_rotary_frequencies_stay_in_fp32(llama):
    networks = [
        load_whole_model("AutoModel", llama, BF16),
        place(load_model("AutoModel", llama)[0], BF16),
        Encoder(llama, 1, BF16)._network,
    ]
    for network in networks:
        assert (network.dtype, network.rotary_emb.inv_freq.dtype) == (torch.bfloat16, torch.float32)


def test_a_bf16_checkpoint_never_passes_through_fp32(llama, monkeypatch):
    monkeypatch.delattr("entscore.models.loading._round_weights")
    assert load_whole_model("AutoModelForCausalLM", llama, BF16).dtype == torch.bfloat16


@pytest.mark.parametrize(("precision", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.half)])
@pytest.mark.parametrize("family", ["roberta", "deberta"])
def test_the_named_judges_families_are_rounded_whole(
    family, precision, dtype, tiny, judge, tmp_path
):
    source = find_model(str(tiny.deberta(tmp_path / "judge") if family == "deberta" else judge))
    ours, whole = (load_model("AutoModelForSequenceClassification", source)[0] for _ in range(2))
    place(ours, Settings(device="cpu", precision=precision))
    whole.to(dtype)
    torch.testing.assert_close(
        [*ours.parameters(), *ours.buffers()],
        [*whole.parameters(), *whole.buffers()],
        atol=0,
        rtol=0,
    )


def test_only_models_with_fp32_parts_get_new_cache_keys(llama, bert):
    assert llama.precision_marks("bf16")
    assert llama.precision_marks("fp32") == find_model(str(bert)).precision_marks("bf16") == []
