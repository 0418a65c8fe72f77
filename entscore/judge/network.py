"""The judge's network: its backbone, with the trained weights merged in."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from entscore.errors import InputError
from entscore.judge.logodds import log_odds
from entscore.judge.sample_pairs import PAIRS
from entscore.judge.spec import JudgeSpec, has_authors_layout
from entscore.models.batching import batches
from entscore.models.cached import Scored
from entscore.models.calibration import quantize
from entscore.models.host import isolated, plain_settings
from entscore.models.loading import load_model, load_tokenizer, place, require_weights
from entscore.models.packed import Tokens, classify
from entscore.models.source import find_model
from entscore.models.tokens import Tokenizer, length_limit
from entscore.settings import Settings
from entscore.support.text import TextPair, split_sentences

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
        self._sentence_head = _load_sentence_head(spec, self.network.device)
        if settings.precision == "int8":
            samples = self.tokenizer.pairs(PAIRS)
            quantize(self.network, lambda: classify(self.network, samples).logits)

    def score(self, pairs: Sequence[TextPair]) -> Iterator[dict[int, Scored]]:
        """Batch by batch, by index: the probability that each ending fits, and its sentences."""
        for start in range(0, len(pairs), _WINDOW):
            window = pairs[start : start + _WINDOW]
            tokens = self.tokenizer.pairs(window, with_spans=self._sentence_head is not None)
            for batch in batches([len(row.ids) for row in tokens], self._budget):
                scores = self._score([tokens[i] for i in batch], [window[i][1] for i in batch])
                yield {start + index: scored for index, scored in zip(batch, scores, strict=True)}

    @isolated()
    def _score(self, batch: list[Tokens], endings: list[str]) -> list[Scored]:
        logits, spans = classify(self.network, batch)
        fits = _calibrated(log_odds(logits, self._spec.yes_labels), self._spec.calibration)
        scores = [Scored(fit, tokens.was_cut) for fit, tokens in zip(fits, batch, strict=True)]
        if not (self._sentence_head and self._spec.sentence_calibration):
            return scores
        odds = torch.nn.functional.linear(spans, *self._sentence_head)[:, 0]
        chances = iter(_calibrated(odds, self._spec.sentence_calibration))
        for index, (tokens, ending) in enumerate(zip(batch, endings, strict=True)):
            # A sentence that was cut off was not read, and takes the ending's probability.
            unread = [fits[index]] * (len(split_sentences(ending)) - len(tokens.spans))
            parts = (*islice(chances, len(tokens.spans)), *unread)
            scores[index] = scores[index]._replace(parts=parts)
        return scores


def _calibrated(odds: torch.Tensor, calibration: tuple[float, float]) -> list[float]:
    scale, bias = calibration
    return (scale * odds.cpu().double() + bias).sigmoid().tolist()


def _load_sentence_head(spec: JudgeSpec, device: torch.device) -> list[torch.Tensor] | None:
    """Its weight and its bias."""
    if not (spec.folder and spec.manifest and spec.sentence_calibration):
        return None
    trained = load_file(spec.folder / spec.manifest.weights)
    names = [f"sentence_head.{part}" for part in ("weight", "bias")]
    if not trained.keys() >= set(names):
        raise InputError(f"{spec.folder}: sentence_calibration is set, with no sentence head.")
    return [trained[name].to(device, torch.float32) for name in names]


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
