"""The training loop: steps, checkpoints, and keeping the judge that is best on dev."""

import platform
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from scipy.special import expit

from entscore.errors import InputError
from entscore.judge.folder import (
    CHECKPOINT,
    MANIFEST,
    Manifest,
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
from entscore.support.progress import progress
from entscore.training.checkpoint import TrainingState, describe_run
from entscore.training.int8 import quantize_frozen
from entscore.training.learner import Learner
from entscore.training.recipe import Recipe
from entscore.training.schedule import Schedule
from entscore.training.starting_point import start_from
from entscore.training.teacher import Teacher


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        backbone: ModelSource,
        stories: Sequence[Story],
        dev: Sequence[Story],
        output: Path,
        tell: Callable[[str], None],
        teacher: Teacher | None = None,
        start: JudgeSpec | None = None,
    ) -> None:
        self._recipe, self._backbone, self._dev, self._output = recipe, backbone, dev, output
        self._accelerator = Accelerator(cpu=not torch.accelerator.is_available())
        self._is_writer = self._accelerator.is_main_process
        self._tell = tell if self._is_writer else lambda message: None
        self._schedule, self._teacher = Schedule(stories, recipe), teacher
        # Evenly spaced, because TimeTravel's dev file ends with a batch of much lighter edits.
        count = min(recipe.dev.stories or len(dev), len(dev))
        self._selection = [dev[index * len(dev) // count] for index in range(count)]
        torch.manual_seed(recipe.steps.seed)
        self._learner = Learner(backbone, recipe).to(self._accelerator.device).train()
        if start:
            start_from(start, self._learner, backbone, recipe.lora)
        route_linear_layers(self._learner)
        if recipe.steps.int8:
            self._quantize()
        run = describe_run(recipe, backbone, start, stories, self._selection)
        self._state = TrainingState(self._learner.trainable(), recipe.steps, run)
        self._best: Manifest | None = None
        if (output / MANIFEST).exists():
            self._best = read_manifest(output)
        if self._best or (output / CHECKPOINT).exists():
            self._state.restore(output, self._best, self._tell)
        if self._best and self._best.training["run"].get("dev stories") != run["dev stories"]:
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

    def _quantize(self) -> None:
        if self._accelerator.device.type == "cpu" and platform.machine() in ("x86_64", "AMD64"):
            quantize_frozen(self._learner.model.base_model)
        else:
            raise InputError("steps.int8 is for x86 CPUs. Set it to false on this machine.")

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
            raise InputError(f"The loss diverged at step {state.step}. Lower steps.learning_rate.")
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
        hub_name = self._backbone.revision and self._backbone.name
        self._keep(
            Manifest(
                backbone=hub_name or str(self._backbone.folder.resolve()),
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
