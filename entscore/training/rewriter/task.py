"""A GPT-2 that learns to write endings, as the trainer sees it."""

from collections.abc import Sequence
from random import Random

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
from entscore.training.rewriter.network import RewriterLearner
from entscore.training.state import Kept, Record, TrainingState
from entscore.training.task import Figures, Site, Trainee, Trial


class RewriterTrainee(Trainee):
    learner: RewriterLearner

    def __init__(
        self, recipe: RewriterRecipe, backbone: ModelSource, stories: Sequence[Story], site: Site
    ) -> None:
        """`stories` are all that the run will read, dev's too."""
        self._tuning = rewriter_folder.Tuning(recipe.rewriter.method, recipe.model.max_tokens)
        self._hardware, self._output = site.hardware, site.output
        if (kind := backbone.config.get("model_type")) != "gpt2":
            raise InputError(f"model.backbone: a rewriter needs a GPT-2 of any size, not {kind}.")
        self.learner = RewriterLearner(backbone, recipe.model.dropout)
        self.learner.to(site.hardware.device).train()
        if recipe.model.max_tokens > (limit := self.learner.model.config.n_positions):
            raise InputError(
                f"model.max_tokens is {recipe.model.max_tokens}, but the backbone takes {limit}."
            )
        self._tokenizer = load_tokenizer(backbone)
        self._framer = Framer(self._tokenizer, *self._tuning)
        for story in stories:
            self._framer.check_length(story)
        self.weights, self.dtype = dict(self.learner.model.named_parameters()), torch.float32
        self.fixed = {"backbone": backbone.version, **self._tuning._asdict()}

    def texts(self, story: Story) -> object:
        return [getattr(story, field) for field in METHODS[self._tuning.method].learns_from]

    def lesson(self, story: Story, rng: Random) -> Story:
        return story

    def batch(self, lessons: Sequence[Story]) -> list[list[Passage]]:
        return list(map(self._framer.passages, lessons))

    def try_out(self, stories: Sequence[Story]) -> Trial:
        losses = self._hardware.share_out(self.learner.losses, self.batch(stories))
        return Trial({"loss": float(losses.mean())}, self._keep)

    def _keep(self, weights: dict[str, Tensor], record: Record) -> Record:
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
        config = self.learner.model.config
        rewriter_folder.write_settings(self._output, self._tuning, config, self._tokenizer)

    def finish(self, state: TrainingState, best: Record, dev: Sequence[Story]) -> Record:
        return best
