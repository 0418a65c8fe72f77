"""The GPT-2 under training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from entscore.models.host import plain_settings
from entscore.models.loading import load_model, require_weights
from entscore.models.source import ModelSource
from entscore.rewriter.prompt import Passage
from entscore.stats.arrays import Floats
from entscore.support.progress import progress

# Few, because a scored token's logits take 200 kB.
_DEV_STORIES_AT_ONCE = 8


class RewriterNetwork(nn.Module):
    def __init__(self, source: ModelSource, dropout: float) -> None:
        super().__init__()
        self.model, missing = load_model("AutoModelForCausalLM", source)
        require_weights(source, missing)
        for module in self.model.modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout

    def forward(self, stories: Sequence[Sequence[Passage]]) -> Tensor:
        """The loss, summed over stories."""
        return self._story_losses(stories).sum()

    @plain_settings()
    @torch.no_grad()
    def losses(self, stories: Sequence[Sequence[Passage]]) -> Floats:
        self.eval()
        losses = np.zeros(len(stories))
        with progress("dev", len(stories), "stories") as bar:
            for start in range(0, len(stories), _DEV_STORIES_AT_ONCE):
                some = stories[start : start + _DEV_STORIES_AT_ONCE]
                losses[start : start + len(some)] = self._story_losses(some).cpu().numpy()
                bar.update(len(some))
        self.train()
        return losses

    def _story_losses(self, stories: Sequence[Sequence[Passage]]) -> Tensor:
        # A pass for each term, whose texts are alike in length and so need little padding.
        return torch.stack([self._term(term) for term in zip(*stories, strict=True)]).sum(0)

    def _term(self, passages: Sequence[Passage]) -> Tensor:
        """Each passage's mean cross-entropy over its scored tokens, times its weight."""
        rows = [torch.tensor(passage.ids, device=self.model.device) for passage in passages]
        # Padding comes last, where no token attends to it, so it needs no mask.
        inputs = pad_sequence([row[:-1] for row in rows], batch_first=True)
        hidden = self.model.transformer(inputs, use_cache=False).last_hidden_state
        targets = [row[p.first_scored :] for row, p in zip(rows, passages, strict=True)]
        # The output layer is a third of the work, so only the scored tokens go through it.
        states = [hidden[i, p.first_scored - 1 : len(p.ids) - 1] for i, p in enumerate(passages)]
        logits = self.model.lm_head(torch.cat(states)).float()
        losses = cross_entropy(logits, torch.cat(targets), reduction="none")
        parts = zip(losses.split(list(map(len, targets))), passages, strict=True)
        return torch.stack([part.mean() * passage.weight for part, passage in parts])
