"""The training loop: steps, checkpoints, and keeping the model that is best on dev."""

from collections.abc import Sequence
from typing import Any

import safetensors.torch
import torch

from entscore.errors import InputError
from entscore.judge.folder import CHECKPOINT
from entscore.stories import Story
from entscore.support.hashing import SHORT, derive_seed, digest
from entscore.support.progress import progress
from entscore.training.recipe import AnyRecipe
from entscore.training.schedule import Schedule
from entscore.training.state import Kept, Record, TrainingState
from entscore.training.task import Site, Trainee


class Trainer:
    def __init__(
        self,
        recipe: AnyRecipe,
        trainee: Trainee,
        stories: Sequence[Story],
        dev: Sequence[Story],
        site: Site,
    ) -> None:
        self._recipe, self._trainee, self._dev = recipe, trainee, dev
        self._accelerator, self._is_writer = site.hardware.accelerator, site.hardware.is_writer
        self._output, self._tell = site.output, site.tell
        self._schedule = Schedule(stories, recipe.steps, trainee.lesson)
        # Evenly spaced, because TimeTravel's dev file ends with a batch of much lighter edits.
        count = min(recipe.dev.stories or len(dev), len(dev))
        self._selection = [dev[index * len(dev) // count] for index in range(count)]
        run = self._describe_run(stories)
        self._state = TrainingState(trainee.weights, recipe.steps, run, site.hardware.scaler)
        kept = trainee.find_kept()
        self._best = kept.training if kept else None
        if kept or (self._output / CHECKPOINT).exists():
            self._state.restore(self._output, kept, self._tell)
        if self._is_writer:
            trainee.furnish()
        if kept and kept.training["run"].get("dev stories") != run["dev stories"]:
            self._remeasure(kept)

    def _describe_run(self, stories: Sequence[Story]) -> Record:
        """The recipe, and under "fixed" all that gives a step number its meaning."""

        def named(some: Sequence[Story]) -> str:
            return f"{len(some)}:{digest(list(map(self._trainee.texts, some)))[:SHORT]}"

        return {
            "fixed": {
                **self._trainee.fixed,
                "seed": self._recipe.steps.seed,
                "stories_per_step": self._recipe.steps.stories_per_step,
                "training stories": named(stories),
            },
            "dev stories": named(self._selection),
            "settings": self._recipe.settings(),
        }

    def run(self, max_steps: int | None = None) -> Record:
        """Train to the recipe's end, or for `max_steps` more steps. Returns the best's record."""
        state, total = self._state, self._schedule.total_steps
        stop = total if max_steps is None else min(total, state.step + max_steps)
        dev_every = self._recipe.dev.every or self._schedule.steps_per_epoch
        model = self._accelerator.prepare(self._trainee.learner)
        self._accelerator.wait_for_everyone()
        with progress("train", total, "steps", state.step) as bar:
            while state.step < stop:
                loss = self._step(model)
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                bar.update()
                # The model is written first: a kill in between repeats a dev check, never skips it.
                dev_is_due = state.step % dev_every == 0 or state.step == stop
                if dev_is_due:
                    self._keep_if_best()
                save_is_due = dev_is_due or state.step % self._recipe.steps.checkpoint_every == 0
                if save_is_due and self._is_writer:
                    state.save(self._output)
        if self._best is None:
            self._keep_if_best()
        assert self._best is not None
        if state.step >= total:
            self._best = self._trainee.finish(state, self._best, self._dev)
        return self._best

    def _step(self, model: Any) -> float:
        state, accelerator = self._state, self._accelerator
        rank, processes = accelerator.process_index, accelerator.num_processes
        lessons = self._schedule.lessons(state.step)
        share = lessons[rank::processes]
        # Processes average their gradients, and one with no story must still take part.
        own, weight = (share, processes / len(lessons)) if share else (lessons[:1], 0.0)
        batch = self._trainee.batch(own)
        torch.manual_seed(derive_seed(self._recipe.steps.seed, state.step, rank))
        loss = model(batch) * weight
        if not loss.isfinite():
            other = ", or use bf16 in place of fp16" * (accelerator.scaler is not None)
            raise InputError(
                f"The loss diverged at step {state.step}. Lower steps.learning_rate{other}."
            )
        accelerator.backward(loss)
        state.advance(self._schedule.learning_rate(state.step, state.optimizer_age))
        return float(loss.detach())

    def _keep_if_best(self) -> None:
        state, trainee, best = self._state, self._trainee, self._best
        weights = state.exported(trainee.dtype)
        with state.holding(weights):
            figures, keep = trainee.try_out(self._selection)
        is_best = best is None or trainee.merit(figures) > trainee.merit(best["dev"])
        self._tell(f"step {state.step:,}: dev {trainee.show(figures)}{' (best so far)' * is_best}")
        if is_best:
            record = {
                "step": state.step,
                "total_steps": self._schedule.total_steps,
                "stories_seen": self._schedule.stories_seen(state.step),
                "dev": figures,
                "run": state.run,
            }
            self._best = keep(weights, record)

    def _remeasure(self, kept: Kept) -> None:
        """A score on other dev stories cannot be compared with the coming ones."""
        weights = safetensors.torch.load_file(kept.weights)
        with self._state.holding(weights):
            figures, keep = self._trainee.try_out(self._selection)
        self._tell(f"The saved model, on the new dev stories: {self._trainee.show(figures)}")
        run = {**kept.training["run"], "dev stories": self._state.run["dev stories"]}
        self._best = keep(weights, {**kept.training, "dev": figures, "run": run})
