"""What changes as training goes on, and how it is saved and restored."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from entscore.errors import InputError
from entscore.judge.folder import CHECKPOINT, Manifest
from entscore.judge.pairs import four_pairs
from entscore.judge.spec import JudgeSpec
from entscore.models.source import ModelSource
from entscore.stories import Story
from entscore.support.atomic import replacing
from entscore.support.hashing import SHORT, digest
from entscore.training.recipe import Recipe, Steps, with_defaults

FORMAT = 1
_MAX_GRADIENT_NORM = 1.0


def describe_run(
    recipe: Recipe,
    backbone: ModelSource,
    start: JudgeSpec | None,
    stories: Sequence[Story],
    dev: Sequence[Story],
) -> dict[str, Any]:
    """The recipe, and under "fixed" all that gives a step number its meaning."""
    settings = recipe.settings()
    return {
        "fixed": {
            "backbone": backbone.version,
            "start_from": start.manifest.weights if start and start.manifest else None,
            "lora": settings["lora"],
            "seed": recipe.steps.seed,
            "stories_per_step": recipe.steps.stories_per_step,
            "training stories": f"{len(stories)}:{_hash(stories)}",
        },
        "dev stories": f"{len(dev)}:{_hash(dev)}",
        "settings": settings,
    }


def _hash(stories: Sequence[Story]) -> str:
    pairs = [[(p.context, p.ending, p.label) for p in four_pairs(story)] for story in stories]
    return digest(pairs)[:SHORT]


class TrainingState:
    """The weights, their running average, the optimizer and the place in the data."""

    def __init__(
        self,
        weights: dict[str, nn.Parameter],
        steps: Steps,
        run: dict[str, Any],
        scaler: torch.amp.GradScaler,
    ) -> None:
        self.run = run
        self.step = self.optimizer_age = 0
        self._weights, self._steps, self._scaler = weights, steps, scaler
        self._average = {name: value.detach().clone() for name, value in weights.items()}
        self._optimizer = torch.optim.AdamW(weights.values())

    @torch.no_grad()
    def advance(self, learning_rate: float) -> None:
        self._scaler.unscale_(self._optimizer)
        nn.utils.clip_grad_norm_(self._weights.values(), _MAX_GRADIENT_NORM)
        for group in self._optimizer.param_groups:
            group.update(lr=learning_rate, weight_decay=self._steps.weight_decay)
        # In fp16, this skips an update whose gradients overflowed.
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        self.step += 1
        self.optimizer_age += 1
        # Early on the average forgets fast, so that it does not cling to the untrained weights.
        memory = min(self._steps.averaging, self.step / (self.step + 9))
        for name, value in self._weights.items():
            self._average[name].lerp_(value, 1 - memory)

    def exported(self, dtype: torch.dtype) -> dict[str, Tensor]:
        return {name: value.to("cpu", dtype, copy=True) for name, value in self._average.items()}

    @contextmanager
    def holding(self, weights: dict[str, Tensor]) -> Iterator[None]:
        """Put other weights into the model for a while."""
        own = {name: value.detach().clone() for name, value in self._weights.items()}
        _assign(self._weights, weights)
        yield
        _assign(self._weights, own)

    def save(self, folder: Path) -> None:
        saved = {
            "format": FORMAT,
            "run": self.run,
            "step": self.step,
            "optimizer_age": self.optimizer_age,
            "weights": {name: value.detach() for name, value in self._weights.items()},
            "average": self._average,
            "optimizer": self._optimizer.state_dict(),
            "scaler": self._scaler.state_dict(),
        }
        _write_checkpoint(folder / CHECKPOINT, saved)

    def restore(self, folder: Path, judge: Manifest | None, tell: Callable[[str], None]) -> None:
        """Go on from the checkpoint, or else from the judge alone with a new optimizer."""
        if judge is None or (folder / CHECKPOINT).exists():
            saved = _read_checkpoint(folder / CHECKPOINT)
        else:
            weights = safetensors.torch.load_file(folder / judge.weights)
            saved = {**judge.training, "weights": weights, "average": weights}
        changed = [k for k, v in self.run["fixed"].items() if saved["run"]["fixed"].get(k) != v]
        if changed:
            raise InputError(
                f"{folder}: this run began with other {', '.join(changed)}. "
                "Restore the recipe, or train into a new folder."
            )
        if with_defaults(saved["run"]["settings"]) != self.run["settings"]:
            tell("The recipe's settings have changed since this run was saved; the new ones apply.")
        _assign(self._weights, saved["weights"])
        _assign(self._average, saved["average"])
        self.step, self.optimizer_age = saved["step"], saved.get("optimizer_age", 0)
        if "optimizer" in saved:
            self._optimizer.load_state_dict(saved["optimizer"])
        if saved.get("scaler"):
            self._scaler.load_state_dict(saved["scaler"])
        tell(f"Resuming after step {self.step:,}.")


def _write_checkpoint(path: Path, saved: dict[str, Any]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save(saved, file)
        except RuntimeError as error:
            # After a failed write, torch fails again as it closes the archive, hiding the cause.
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


def _read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, KeyError, pickle.UnpicklingError) as error:
        raise InputError(f"{path}: damaged. Delete it to go on from the saved judge.") from error
    if saved.get("format") != FORMAT:
        raise InputError(f"{path}: the checkpoint's format is not known. Upgrade entscore.")
    return saved


@torch.no_grad()
def _assign(targets: dict[str, Any], values: dict[str, Tensor]) -> None:
    for name, target in targets.items():
        target.copy_(values[name])
