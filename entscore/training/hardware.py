"""Where a run trains, and in which arithmetic."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import InitProcessGroupKwargs, gather_object

from entscore.models import int8
from entscore.models.attention import misreads_views
from entscore.models.loading import choose_device
from entscore.support.notes import Notes
from entscore.support.workers import PATIENCE, refuse_one_device


class Hardware:
    """Mixed precision comes from accelerate's own settings."""

    def __init__(self, device: str | None, notes: Notes) -> None:
        named = None if device in (None, "auto") else choose_device(device)
        self.accelerator = Accelerator(
            cpu=named.type == "cpu" if named else not torch.accelerator.is_available(),
            device_placement=False,
            kwargs_handlers=[InitProcessGroupKwargs(timeout=PATIENCE)],
        )
        is_shared = self.accelerator.num_processes > 1
        if is_shared:
            refuse_one_device(device)
        self.device: torch.device = named if named and not is_shared else self.accelerator.device
        # A scaler that is off passes every call through.
        self.scaler = self.accelerator.scaler or torch.amp.GradScaler("cpu", enabled=False)
        self.is_writer: bool = self.accelerator.is_main_process
        self._notes = notes
        if self.accelerator.mixed_precision != "no" and not self.accelerator.native_amp:
            notes.add(
                f"Mixed precision in {self.accelerator.mixed_precision} is not available on "
                f"{self.device.type}, so training runs in fp32."
            )

    def place(self, network: Any) -> None:
        """Make a network ready for training. Its `model` is transformers'."""
        network.to(self.device).train()
        if misreads_views(self.device):
            network.model.set_attn_implementation("eager")

    def share_out(self, measure: Callable[[Any], Iterable[Any]], items: list[Any]) -> list[Any]:
        """A result for each item. Every process measures a part, and gets them all."""
        with self.accelerator.split_between_processes(items) as share:
            return gather_object(list(measure(share)))[: len(items)]

    def allows_int8(self, key: str) -> bool:
        """If not, a note says why the recipe's `key` is ignored."""
        if not int8.runs_on(self.device):
            self._notes.add(f"{key} is ignored: it works only on x86 CPUs.")
            return False
        if self.accelerator.native_amp:
            self._notes.add(f"{key} is ignored: mixed precision is on.")
            return False
        return True
