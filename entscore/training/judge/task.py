"""A judge, as the trainer sees it."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from scipy.special import expit
from torch import Tensor

from entscore.errors import InputError
from entscore.judge.folder import (
    MANIFEST,
    Manifest,
    backbone_name,
    keep_backbone,
    read_manifest,
    write_manifest,
    write_weights,
)
from entscore.judge.pairs import Pair, four_pairs
from entscore.judge.spec import JudgeSpec
from entscore.models.onednn import route_linear_layers
from entscore.models.source import ModelSource
from entscore.stats.classification import fit_calibration, quality
from entscore.stories import Story
from entscore.training.judge.examples import Lesson, training_pairs
from entscore.training.judge.int8 import quantize_frozen
from entscore.training.judge.network import Learner
from entscore.training.judge.starting_point import start_from
from entscore.training.judge.teacher import Teacher
from entscore.training.recipe import Recipe
from entscore.training.state import Kept, Record, TrainingState
from entscore.training.task import Figures, Site, Trainee, Trial


class Materials(NamedTuple):
    """What a judge's recipe names, once found."""

    backbone: ModelSource
    start: JudgeSpec | None
    teacher: Teacher | None
    stories: Sequence[Story]


class JudgeTrainee(Trainee):
    learner: Learner

    def __init__(self, recipe: Recipe, materials: Materials, site: Site) -> None:
        self._backbone, start, self._teacher, self._pool = materials
        self._recipe, self._hardware = recipe, site.hardware
        self._output, self._tell = site.output, site.tell
        torch.manual_seed(recipe.steps.seed)
        self.learner = Learner(self._backbone, recipe, site.notes).to(site.hardware.device).train()
        if start:
            start_from(start, self.learner, self._backbone, recipe.lora)
        route_linear_layers(self.learner)
        if recipe.steps.int8 and site.hardware.allows_int8("steps.int8"):
            quantize_frozen(self.learner.model.base_model)
        self.weights = self.learner.trainable()
        self.dtype = torch.float16 if recipe.lora else torch.float32
        self.fixed = {
            "backbone": self._backbone.version,
            "start_from": start.manifest.weights if start and start.manifest else None,
            "lora": recipe.settings()["lora"],
        }

    def texts(self, story: Story) -> object:
        return [(pair.context, pair.ending, pair.label) for pair in four_pairs(story)]

    def lesson(self, story: Story, rng: Random) -> Lesson:
        return Lesson(story, training_pairs(story, self._pool, self._recipe.generated, rng))

    def batch(self, lessons: Sequence[Lesson]) -> list[list[Pair]]:
        if self._teacher:
            return self._teacher.soften(lessons)
        return [lesson.pairs for lesson in lessons]

    def try_out(self, stories: Sequence[Story]) -> Trial:
        scale, bias, figures = self._measure(stories)
        lora, calibrated_on = self._recipe.lora, len(stories) * self._recipe.dev.calibrate

        def keep(weights: dict[str, Tensor], record: Record) -> Record:
            record = {**record, "calibration_stories": calibrated_on}
            if self._hardware.is_writer:
                manifest = Manifest(
                    backbone=backbone_name(self._output, self._backbone),
                    revision=self._backbone.revision,
                    labels=self.learner.labels,
                    yes_labels=self.learner.yes_labels,
                    scale=scale,
                    bias=bias,
                    lora_scale=lora.scale if lora else None,
                    weights=write_weights(self._output, safetensors.torch.save(weights)),
                    training=record,
                )
                write_manifest(self._output, manifest)
            return record

        return Trial(figures, keep)

    def _measure(self, stories: Sequence[Story]) -> tuple[float, float, Figures]:
        """The scale and bias to ship with the weights now in the model, and their dev figures."""
        pairs = [pair for story in stories for pair in four_pairs(story)]
        odds = self._hardware.share_out(self.learner.log_odds, pairs)
        labels = np.array([pair.label for pair in pairs])
        scale, bias = self.learner.line.tolist()
        if self._recipe.dev.calibrate:
            scale, bias = fit_calibration(odds, labels)
        return scale, bias, quality(expit(scale * odds + bias), labels)

    def merit(self, figures: Figures) -> float:
        return figures[self._recipe.dev.select_by]

    def show(self, figures: Figures) -> str:
        template = "F1 {f1:.1f}, accuracy {accuracy:.1f}, AUC {auc:.1f}, ECE {ece:.3f}"
        return template.format(**figures)

    def find_kept(self) -> Kept | None:
        if not (self._output / MANIFEST).exists():
            return None
        manifest = read_manifest(self._output)
        if "run" not in manifest.training:
            raise InputError(
                f"{self._output}: this judge does not record its training, so it cannot be "
                "resumed. Name it as model.start_from, and train into a new folder."
            )
        return Kept(self._output / manifest.weights, manifest.training)

    def furnish(self) -> None:
        keep_backbone(self._output, self._backbone)

    def finish(self, state: TrainingState, best: Record, dev: Sequence[Story]) -> Record:
        """Calibrate on all of dev."""
        if not self._recipe.dev.calibrate or best["calibration_stories"] == len(dev):
            return best
        self._hardware.accelerator.wait_for_everyone()
        manifest = read_manifest(self._output)
        with state.holding(safetensors.torch.load_file(self._output / manifest.weights)):
            scale, bias, figures = self._measure(dev)
        self._tell(f"calibrated on all {len(dev):,} dev stories: {self.show(figures)}")
        record = {**manifest.training, "calibration_stories": len(dev), "all_dev": figures}
        if self._hardware.is_writer:
            write_manifest(self._output, replace(manifest, scale=scale, bias=bias, training=record))
        return record
