"""A GPT-2 that learns to write endings, as the loop sees it."""

from collections.abc import Sequence
from random import Random
from statistics import fmean

import torch
from torch import Tensor

from entscore.errors import InputError
from entscore.models.loading import load_tokenizer
from entscore.models.source import ModelSource
from entscore.rewriter import folder as rewriter_folder
from entscore.rewriter.methods import METHODS
from entscore.rewriter.prompt import Framer, Passage
from entscore.stories import Story
from entscore.training.recipe import RewriterRecipe
from entscore.training.rewriter.network import RewriterNetwork
from entscore.training.state import Kept, Record, TrainingState
from entscore.training.stories import Corpus
from entscore.training.task import Figures, Site, Task


class RewriterTask(Task):
    network: RewriterNetwork

    def __init__(
        self, recipe: RewriterRecipe, backbone: ModelSource, corpus: Corpus, site: Site
    ) -> None:
        rewriter_folder.check_output(site.output, backbone)
        self.corpus = corpus
        self._tuning = rewriter_folder.Tuning(recipe.rewriter.method, recipe.model.max_tokens)
        self._hardware, self._output = site.hardware, site.output
        if (kind := backbone.config.get("model_type")) != "gpt2":
            raise InputError(f"model.backbone: a rewriter needs a GPT-2 of any size, not {kind}.")
        self.network = RewriterNetwork(backbone, recipe.model.dropout)
        site.hardware.place(self.network)
        if recipe.model.max_tokens > (limit := self.network.model.config.n_positions):
            raise InputError(
                f"model.max_tokens is {recipe.model.max_tokens}, but the backbone takes {limit}."
            )
        self._tokenizer = load_tokenizer(backbone)
        self._framer = Framer(self._tokenizer, *self._tuning)
        for story in [*corpus.train, *corpus.dev]:
            self._framer.check_length(story)
        self.weights, self.dtype = dict(self.network.model.named_parameters()), torch.float32
        self.fixed = {"backbone": backbone.version, **self._tuning._asdict()}

    def texts(self, story: Story) -> object:
        return [getattr(story, field) for field in METHODS[self._tuning.method].learns_from]

    def batch(self, draws: Sequence[tuple[Story, Random]]) -> list[list[Passage]]:
        return [self._framer.passages(story) for story, _ in draws]

    def measure(self, stories: Sequence[Story]) -> Figures:
        passages = list(map(self._framer.passages, stories))
        return {"loss": fmean(self._hardware.share_out(self.network.losses, passages))}

    def keep(self, weights: dict[str, Tensor], record: Record) -> Record:
        if self._hardware.is_writer:
            rewriter_folder.write_model(self._output, weights, record)
        return record

    def merit(self, figures: Figures) -> float:
        return -figures["loss"]

    def show(self, figures: Figures) -> str:
        return f"loss {figures['loss']:.4f}"

    def find_kept(self) -> Kept | None:
        path = self._output / rewriter_folder.WEIGHTS
        return Kept(path, rewriter_folder.read_record(self._output)) if path.exists() else None

    def furnish(self) -> None:
        config = self.network.model.config
        rewriter_folder.write_settings(self._output, self._tuning, config, self._tokenizer)

    def finish(self, state: TrainingState, best: Record) -> Record:
        return best
