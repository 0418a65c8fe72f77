"""The judge's network under training."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn

from entscore.errors import InputError
from entscore.io.labelled import Labelled
from entscore.judge.logodds import log_odds
from entscore.models.batching import batches
from entscore.models.host import plain_settings
from entscore.models.loading import load_model, load_tokenizer, require_weights
from entscore.models.packed import Tokens, classify
from entscore.models.source import ModelSource
from entscore.models.tokens import Tokenizer, length_limit
from entscore.settings import Settings
from entscore.support.notes import Notes
from entscore.support.progress import progress
from entscore.training.judge.examples import Example, Pair
from entscore.training.judge.head import fit_head
from entscore.training.judge.loss import example_loss
from entscore.training.recipe import Lora, Recipe

# "Not a contradiction" is true of most pairs, so an NLI head starts flattened and shifted to "no".
_NLI_SCALE_AND_BIAS = (0.3, -0.8)


class JudgeNetwork(nn.Module):
    def __init__(
        self, source: ModelSource, recipe: Recipe, reads_sentences: bool, notes: Notes
    ) -> None:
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
        self.sentence_head = None
        if reads_sentences:
            self.sentence_head = nn.Linear(self.model.config.hidden_size, 1)
            for weight in self.sentence_head.parameters():
                nn.init.zeros_(weight)
        tokenizer = load_tokenizer(source)
        limit = length_limit(tokenizer, self.model.config)
        self._tokenizer = Tokenizer(tokenizer, min(limit, recipe.model.max_tokens))
        self._ranking_weight = recipe.steps.ranking_weight

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def forward(self, examples: Sequence[Example]) -> Tensor:
        """The loss, summed over examples."""
        odds, sentences = self._read(self._tokens([p for one in examples for p in one.pairs]))
        logits = (self.line[0] * odds + self.line[1]).split([len(one.pairs) for one in examples])
        rest = iter(sentences)
        losses = [
            example_loss(one, own, list(islice(rest, len(own))), self._ranking_weight)
            for one, own in zip(examples, logits, strict=True)
        ]
        # Processes share a gradient for every weight, though a batch may label no sentence.
        return torch.stack(losses).sum() + 0 * torch.cat([*sentences]).sum()

    @plain_settings()
    @torch.no_grad()
    def log_odds(self, endings: Sequence[Labelled]) -> list[tuple[float, list[float]]]:
        """Each ending's, and those of its sentences, before any calibration."""
        self.eval()
        tokens, found = self._tokens(endings), {}
        budget = Settings().batch_budget(self.line.device.type)
        with progress("dev", len(endings), "pairs") as bar:
            for batch in batches([len(row.ids) for row in tokens], budget):
                odds, sentences = self._read([tokens[index] for index in batch])
                for index, own, parts in zip(batch, odds.tolist(), sentences, strict=True):
                    found[index] = own, parts.tolist()
                bar.update(len(batch))
        self.train()
        return [found[index] for index in range(len(endings))]

    def _tokens(self, pairs: Sequence[Pair | Labelled]) -> list[Tokens]:
        texts = [(pair.context, pair.ending) for pair in pairs]
        return self._tokenizer.pairs(texts, with_spans=self.sentence_head is not None)

    def _read(self, batch: Sequence[Tokens]) -> tuple[Tensor, Sequence[Tensor]]:
        logits, spans = classify(self.model, batch)
        sentences = self.sentence_head(spans)[:, 0] if self.sentence_head else spans[:, 0]
        sizes = [len(tokens.spans) for tokens in batch]
        return log_odds(logits, self.yes_labels), sentences.float().split(sizes)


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
