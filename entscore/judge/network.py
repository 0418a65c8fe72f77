"""The judge's network: its backbone, with the trained weights merged in."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from entscore.errors import InputError
from entscore.judge.logodds import log_odds
from entscore.judge.sample_pairs import PAIRS
from entscore.judge.spec import JudgeSpec, has_authors_layout
from entscore.models.batching import batches
from entscore.models.calibration import quantize
from entscore.models.host import isolated, plain_settings
from entscore.models.loading import load_model, load_tokenizer, place, require_weights
from entscore.models.packed import classify
from entscore.models.source import find_model
from entscore.models.tokens import Tokenizer, length_limit
from entscore.settings import Settings

# Pairs are tokenised this many at a time, so that memory does not grow with the data.
_WINDOW = 2048


class JudgeModel:
    def __init__(self, spec: JudgeSpec, settings: Settings) -> None:
        self.network = place(load_network(spec), settings)
        self._spec, self._budget = spec, settings.judge_budget(self.network.device.type)
        # The authors' folders may hold weights alone. Both sizes of RoBERTa share a vocabulary.
        borrows = has_authors_layout(spec.model) and not spec.model.has_tokenizer
        tokenizer = load_tokenizer(find_model("roberta-base") if borrows else spec.model)
        self.tokenizer = Tokenizer(tokenizer, length_limit(tokenizer, self.network.config))
        if settings.precision == "int8":
            quantize(self.network, lambda: classify(self.network, self.tokenizer.pairs(PAIRS)))

    def score(self, pairs: Sequence[tuple[str, str]]) -> Iterator[dict[int, tuple[float, bool]]]:
        """Batch by batch: each pair's probability of "yes" and whether it was cut, by index."""
        scale, bias = self._spec.calibration
        for start in range(0, len(pairs), _WINDOW):
            tokens = self.tokenizer.pairs(pairs[start : start + _WINDOW])
            for batch in batches([len(row.ids) for row in tokens], self._budget):
                with isolated():
                    logits = classify(self.network, [tokens[index] for index in batch])
                    odds = log_odds(logits, self._spec.yes_labels).cpu().double()
                    chances = (scale * odds + bias).sigmoid().tolist()
                yield {
                    start + index: (chance, tokens[index].was_cut)
                    for index, chance in zip(batch, chances, strict=True)
                }


def load_network(spec: JudgeSpec) -> Any:
    kind, manifest = "AutoModelForSequenceClassification", spec.manifest
    if manifest is None or spec.folder is None:
        network, missing = load_model(kind, spec.model)
        require_weights(spec.model, missing)
        return network
    network, missing = load_model(kind, spec.model, id2label=dict(enumerate(manifest.labels)))
    try:
        trained = load_file(spec.folder / manifest.weights)
        merged = _merge(network, trained, manifest.lora_scale or 0.0)
    except (SafetensorError, AttributeError, KeyError, RuntimeError) as error:
        raise InputError(f"{spec.folder}: weights do not fit {spec.model.name}: {error}") from error
    require_weights(spec.model, missing - merged)
    return network


@plain_settings()
@torch.no_grad()
def _merge(network: Any, trained: dict[str, torch.Tensor], lora_scale: float) -> set[str]:
    """Add each LoRA product to its layer, and replace whole weights. Returns the latter's names."""
    replaced = set()
    for key, value in trained.items():
        name = key.removeprefix("model.")
        layer, is_lora, _ = name.partition(".lora_A.")
        if is_lora:
            second = trained[key.replace(".lora_A.", ".lora_B.")].float()
            network.get_submodule(layer).weight.addmm_(second, value.float(), alpha=lora_scale)
        elif key.startswith("model.") and ".lora_B." not in name:
            network.get_parameter(name).copy_(value)
            replaced.add(name)
    return replaced
