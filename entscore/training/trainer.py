"""The training loop: steps, checkpoints, and keeping the judge that is best on dev."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from accelerate.utils import gather_object
from scipy.special import expit

from entscore.errors import InputError
from entscore.judge.folder import (
    CHECKPOINT,
    MANIFEST,
    Manifest,
    backbone_name,
    keep_backbone,
    read_manifest,
    write_manifest,
    write_weights,
)
from entscore.judge.pairs import four_pairs
from entscore.judge.spec import JudgeSpec
from entscore.models.onednn import route_linear_layers
from entscore.models.source import ModelSource
from entscore.stats.classification import fit_calibration, quality
from entscore.stories import Story
from entscore.support.hashing import derive_seed
from entscore.support.notes import Notes
from entscore.support.progress import progress
from entscore.training.checkpoint import TrainingState, describe_run
from entscore.training.hardware import Hardware
from entscore.training.int8 import quantize_frozen
from entscore.training.learner import Learner
from entscore.training.recipe import Recipe
from entscore.training.schedule import Schedule
from entscore.training.starting_point import start_from
from entscore.training.teacher import Teacher


class Materials(NamedTuple):
    """What a recipe names, once found."""

    backbone: ModelSource
    start: JudgeSpec | None
    teacher: Teacher | None
    stories: Sequence[Story]
    dev: Sequence[Story]


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        materials: Materials,
        hardware: Hardware,
        output: Path,
        notes: Notes,
        tell: Callable[[str], None],
    ) -> None:
        backbone, start, self._teacher, stories, dev = materials
        self._recipe, self._backbone, self._dev, self._output = recipe, backbone, dev, output
        self._accelerator, self._tell = hardware.accelerator, tell
        self._is_writer = self._accelerator.is_main_process
        self._schedule = Schedule(stories, recipe)
        # Evenly spaced, because TimeTravel's dev file ends with a batch of much lighter edits.
        count = min(recipe.dev.stories or len(dev), len(dev))
        self._selection = [dev[index * len(dev) // count] for index in range(count)]
        torch.manual_seed(recipe.steps.seed)
        self._learner = Learner(backbone, recipe, notes).to(hardware.device).train()
        if start:
            start_from(start, self._learner, backbone, recipe.lora)
        route_linear_layers(self._learner)
        if recipe.steps.int8 and hardware.allows_int8():
            quantize_frozen(self._learner.model.base_model)
        run = describe_run(recipe, backbone, start, stories, self._selection)
        self._state = TrainingState(self._learner.trainable(), recipe.steps, run, hardware.scaler)
        self._best: Manifest | None = None
        self._resume()
        if self._is_writer:
            keep_backbone(output, backbone)

    def _resume(self) -> None:
        if (self._output / MANIFEST).exists():
            self._best = read_manifest(self._output)
            if "run" not in self._best.training:
                raise InputError(
                    f"{self._output}: this judge does not record its training, so it cannot be "
                    "resumed. Name it as model.start_from, and train into a new folder."
                )
        if self._best or (self._output / CHECKPOINT).exists():
            self._state.restore(self._output, self._best, self._tell)
        checked_on = self._state.run["dev stories"]
        if self._best and self._best.training["run"].get("dev stories") != checked_on:
            self._remeasure(self._best)

    def run(self, max_steps: int | None = None) -> Manifest:
        """Train to the end of the recipe, or for `max_steps` more steps. Returns the best judge."""
        state, total = self._state, self._schedule.total_steps
        stop = total if max_steps is None else min(total, state.step + max_steps)
        dev_every = self._recipe.dev.every or self._schedule.steps_per_epoch
        model = self._accelerator.prepare(self._learner)
        self._accelerator.wait_for_everyone()
        with progress("train", total, "steps", state.step) as bar:
            while state.step < stop:
                loss = self._step(model)
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                bar.update()
                # The judge is written first: a kill in between repeats a dev check, never skips it.
                dev_is_due = state.step % dev_every == 0 or state.step == stop
                if dev_is_due:
                    self._keep_if_best()
                save_is_due = dev_is_due or state.step % self._recipe.steps.checkpoint_every == 0
                if save_is_due and self._is_writer:
                    state.save(self._output)
        if self._best is None:
            self._keep_if_best()
        assert self._best is not None
        if state.step >= total and self._recipe.dev.calibrate:
            self._calibrate_on_all_dev(self._best)
        return self._best

    def _step(self, model: Any) -> float:
        state, accelerator = self._state, self._accelerator
        rank, processes = accelerator.process_index, accelerator.num_processes
        lessons = self._schedule.lessons(state.step)
        share = lessons[rank::processes]
        # Processes average their gradients, and one with no story must still take part.
        own, weight = (share, processes / len(lessons)) if share else (lessons[:1], 0.0)
        pairs = self._teacher.soften(own) if self._teacher else [lesson.pairs for lesson in own]
        torch.manual_seed(derive_seed(self._recipe.steps.seed, state.step, rank))
        loss = model(pairs) * weight
        if not loss.isfinite():
            other = ", or use bf16 in place of fp16" * (accelerator.scaler is not None)
            raise InputError(
                f"The loss diverged at step {state.step}. Lower steps.learning_rate{other}."
            )
        accelerator.backward(loss)
        state.advance(self._schedule.learning_rate(state.step, state.optimizer_age))
        return float(loss.detach())

    def _measure(self, stories: Sequence[Story]) -> tuple[float, float, dict[str, float]]:
        """The scale and bias to ship with the weights now in the model, and their dev figures."""
        pairs = [pair for story in stories for pair in four_pairs(story)]
        with self._accelerator.split_between_processes(pairs) as share:
            odds = np.array(gather_object(self._learner.log_odds(share).tolist())[: len(pairs)])
        labels = np.array([pair.label for pair in pairs])
        scale, bias = self._learner.line.tolist()
        if self._recipe.dev.calibrate:
            scale, bias = fit_calibration(odds, labels)
        return scale, bias, quality(expit(scale * odds + bias), labels)

    def _keep_if_best(self) -> None:
        state, lora, by = self._state, self._recipe.lora, self._recipe.dev.select_by
        weights = state.exported(torch.float16 if lora else torch.float32)
        with state.holding(weights):
            scale, bias, figures = self._measure(self._selection)
        is_best = self._best is None or figures[by] > self._best.training["dev"][by]
        self._tell(f"step {state.step:,}: dev {show_figures(figures)}{' (best so far)' * is_best}")
        if not is_best:
            return
        content = safetensors.torch.save(weights)
        self._keep(
            Manifest(
                backbone=backbone_name(self._output, self._backbone),
                revision=self._backbone.revision,
                labels=self._learner.labels,
                yes_labels=self._learner.yes_labels,
                scale=scale,
                bias=bias,
                lora_scale=lora.scale if lora else None,
                weights=write_weights(self._output, content) if self._is_writer else "",
                training={
                    "step": state.step,
                    "total_steps": self._schedule.total_steps,
                    "stories_seen": self._schedule.stories_seen(state.step),
                    "dev": figures,
                    "calibration_stories": len(self._selection) * self._recipe.dev.calibrate,
                    "run": state.run,
                },
            )
        )

    def _remeasure(self, best: Manifest) -> None:
        """A score on other dev stories cannot be compared with the coming ones."""
        with self._state.holding(safetensors.torch.load_file(self._output / best.weights)):
            scale, bias, figures = self._measure(self._selection)
        self._tell(f"The saved judge, on the new dev stories: {show_figures(figures)}")
        training = {
            **best.training,
            "dev": figures,
            "calibration_stories": len(self._selection) * self._recipe.dev.calibrate,
            "run": {**best.training["run"], "dev stories": self._state.run["dev stories"]},
        }
        self._keep(replace(best, scale=scale, bias=bias, training=training))

    def _calibrate_on_all_dev(self, best: Manifest) -> None:
        if best.training["calibration_stories"] == len(self._dev):
            return
        self._accelerator.wait_for_everyone()
        best = read_manifest(self._output)
        with self._state.holding(safetensors.torch.load_file(self._output / best.weights)):
            scale, bias, figures = self._measure(self._dev)
        self._tell(f"calibrated on all {len(self._dev):,} dev stories: {show_figures(figures)}")
        training = {**best.training, "calibration_stories": len(self._dev), "all_dev": figures}
        self._keep(replace(best, scale=scale, bias=bias, training=training))

    def _keep(self, manifest: Manifest) -> None:
        self._best = manifest
        if self._is_writer:
            write_manifest(self._output, manifest)


def show_figures(figures: dict[str, float]) -> str:
    return "F1 {f1:.1f}, accuracy {accuracy:.1f}, AUC {auc:.1f}, ECE {ece:.3f}".format(**figures)
