"""The model under training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn

from entscore.errors import InputError
from entscore.judge.logodds import log_odds
from entscore.judge.pairs import Pair
from entscore.models.batching import batches
from entscore.models.host import plain_settings
from entscore.models.loading import load_model, load_tokenizer, require_weights
from entscore.models.packed import classify
from entscore.models.source import ModelSource
from entscore.models.tokens import Tokenizer, length_limit
from entscore.settings import Settings
from entscore.stats.arrays import Floats
from entscore.support.notes import Notes
from entscore.support.progress import progress
from entscore.training.judge.head import fit_head
from entscore.training.judge.loss import story_loss
from entscore.training.recipe import Lora, Recipe

# "Not a contradiction" is true of most pairs, so an NLI head starts flattened and shifted to "no".
_NLI_SCALE_AND_BIAS = (0.3, -0.8)


class Learner(nn.Module):
    def __init__(self, source: ModelSource, recipe: Recipe, notes: Notes) -> None:
        super().__init__()
        self.model, fresh = load_model("AutoModelForSequenceClassification", source)
        require_weights(source, {name for name in fresh if not _is_head(name)})
        self.labels = fit_head(self.model, source, notes)
        self.yes_labels = [i for i, n in enumerate(self.labels) if n not in ("contradiction", "no")]
        is_nli = "contradiction" in self.labels
        self.model.requires_grad_(True)
        if recipe.lora:
            _add_lora(self.model, recipe.lora, fresh)
        for module in self.model.modules():
            if isinstance(module, nn.Dropout):
                module.p = recipe.model.dropout
        self.line = nn.Parameter(torch.tensor(_NLI_SCALE_AND_BIAS if is_nli else (1.0, 0.0)))
        self.line.requires_grad_(is_nli)
        tokenizer = load_tokenizer(source)
        limit = length_limit(tokenizer, self.model.config)
        self._tokenizer = Tokenizer(tokenizer, min(limit, recipe.model.max_tokens))
        self._ranking_weight = recipe.steps.ranking_weight

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def forward(self, stories: Sequence[Sequence[Pair]]) -> Tensor:
        """The loss, summed over stories."""
        pairs = [pair for story in stories for pair in story]
        tokens = self._tokenizer.pairs([(pair.context, pair.ending) for pair in pairs])
        odds = log_odds(classify(self.model, tokens).logits, self.yes_labels)
        logits = self.line[0] * odds + self.line[1]
        parts = zip(logits.split([len(story) for story in stories]), stories, strict=True)
        return torch.stack([story_loss(*part, self._ranking_weight) for part in parts]).sum()

    @plain_settings()
    @torch.no_grad()
    def log_odds(self, pairs: Sequence[Pair]) -> Floats:
        self.eval()
        tokens = self._tokenizer.pairs([(pair.context, pair.ending) for pair in pairs])
        odds, budget = np.zeros(len(pairs)), Settings().batch_budget(self.line.device.type)
        with progress("dev", len(pairs), "pairs") as bar:
            for batch in batches([len(row.ids) for row in tokens], budget):
                logits = classify(self.model, [tokens[index] for index in batch]).logits
                odds[batch] = log_odds(logits, self.yes_labels).cpu().numpy()
                bar.update(len(batch))
        self.train()
        return odds


def _is_head(name: str) -> bool:
    return "classifier" in name or "pooler" in name


def _add_lora(model: Any, lora: Lora, fresh: set[str]) -> None:
    depth = model.config.num_hidden_layers
    top = lora.top_blocks or depth
    if top > depth:
        raise InputError(f"lora.top_blocks is {top}, but the backbone has {depth} blocks.")
    blocks = [f".layer.{index}." for index in range(depth - top, depth)]
    linears = [name for name, module in model.named_modules() if isinstance(module, nn.Linear)]
    targets = [name for name in linears if any(block in name for block in blocks)]
    if not targets:
        raise InputError(f"LoRA needs a BERT-like backbone, not {model.config.model_type}.")
    alpha: Any = lora.scale * lora.rank
    config = LoraConfig(r=lora.rank, lora_alpha=alpha, target_modules=targets)
    inject_adapter_in_model(config, model)
    model.get_submodule(linears[-1]).requires_grad_(True)
    for name in fresh:
        model.get_parameter(name).requires_grad_(True)
