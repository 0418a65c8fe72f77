"""What changes as training goes on, and how it is saved and restored."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from entscore.errors import InputError
from entscore.judge.folder import CHECKPOINT
from entscore.support.atomic import replacing
from entscore.training.recipe import CommonSteps, with_defaults

FORMAT = 1
# What is stored about a run, or about its best step, as JSON.
Record = dict[str, Any]


class Kept(NamedTuple):
    """The best model so far, in the output folder."""

    weights: Path
    training: Record


class TrainingState:
    """The weights, their running average, the optimizer and the place in the data."""

    def __init__(
        self,
        weights: dict[str, nn.Parameter],
        steps: CommonSteps,
        run: Record,
        scaler: torch.amp.GradScaler,
    ) -> None:
        self.run = run
        self.step = self.optimizer_age = 0
        self._weights, self._steps, self._scaler = weights, steps, scaler
        # With no averaging, the average is the weights themselves, and takes no memory or disk.
        self._average = {
            name: value.detach().clone() if steps.averaging else value.detach()
            for name, value in weights.items()
        }
        self.optimizer = torch.optim.AdamW(weights.values(), fused=steps.fused)

    @torch.no_grad()
    def count_step(self) -> None:
        """After an update of the weights."""
        self.step += 1
        self.optimizer_age += 1
        if not self._steps.averaging:
            return
        # Early on the average forgets fast, so that it does not cling to the untrained weights.
        memory = min(self._steps.averaging, self.step / (self.step + 9))
        for name, value in self._weights.items():
            self._average[name].lerp_(value, 1 - memory)

    def exported(self, dtype: torch.dtype) -> dict[str, Tensor]:
        """The average, uncopied where it can be, so good only until the next step."""
        return {name: value.to("cpu", dtype) for name, value in self._average.items()}

    @contextmanager
    def holding(self, weights: dict[str, Tensor]) -> Iterator[None]:
        """Put other weights into the model for a while."""
        differing = {
            name: value
            for name, value in self._weights.items()
            if value.data_ptr() != weights[name].data_ptr()
        }
        own = {name: value.detach().clone() for name, value in differing.items()}
        _assign(differing, weights)
        yield
        _assign(differing, own)

    def save(self, folder: Path) -> None:
        saved = {
            "format": FORMAT,
            "run": self.run,
            "step": self.step,
            "optimizer_age": self.optimizer_age,
            "weights": {name: value.detach() for name, value in self._weights.items()},
            "average": self._average,
            "optimizer": self.optimizer.state_dict(),
            "scaler": self._scaler.state_dict(),
        }
        _write_checkpoint(folder / CHECKPOINT, saved)

    def restore(self, folder: Path, kept: Kept | None, tell: Callable[[str], None]) -> None:
        """Go on from the checkpoint, or else from the kept model alone with a new optimizer."""
        if (folder / CHECKPOINT).exists():
            saved = _read_checkpoint(folder / CHECKPOINT)
        elif kept is None:
            return
        else:
            weights = safetensors.torch.load_file(kept.weights)
            saved = {**kept.training, "weights": weights, "average": weights}
        changed = [k for k, v in self.run["fixed"].items() if saved["run"]["fixed"].get(k) != v]
        if changed:
            raise InputError(
                f"{folder}: this run began with other {', '.join(changed)}. "
                "Restore the recipe, or train into a new folder."
            )
        if with_defaults(saved["run"]["settings"]) != self.run["settings"]:
            tell("The recipe's settings have changed since this run was saved; the new ones apply.")
        # In this order, because the two may share their memory.
        _assign(self._average, saved["average"])
        _assign(self._weights, saved["weights"])
        self.step, self.optimizer_age = saved["step"], saved.get("optimizer_age", 0)
        if "optimizer" in saved:
            self.optimizer.load_state_dict(saved["optimizer"])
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
        raise InputError(f"{path}: damaged. Delete it to go on from the saved model.") from error
    if saved.get("format") != FORMAT:
        raise InputError(f"{path}: the checkpoint's format is not known. Upgrade entscore.")
    return saved


@torch.no_grad()
def _assign(targets: dict[str, Any], values: dict[str, Tensor]) -> None:
    for name, target in targets.items():
        target.copy_(values[name])
