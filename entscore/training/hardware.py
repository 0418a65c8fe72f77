"""Where a run trains, and in which arithmetic."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import InitProcessGroupKwargs, gather_object

from entscore.errors import InputError
from entscore.models import int8
from entscore.models.loading import choose_device
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.workers import PATIENCE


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
        if is_shared and named and named.type != "cpu" and named.index is not None:
            raise InputError(
                f"{option('device', device)} names one device, and each process needs its own. "
                f"Give {option('device', named.type)}, and choose the devices in the launcher."
            )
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
