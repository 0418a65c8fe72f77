"""The processes that share a command's work under `accelerate launch`."""

import os
import sys
from collections.abc import Sequence
from typing import Any, TypeVar

T = TypeVar("T")


class Workers:
    """One process on its own, unless built by `launched`."""

    def __init__(self, state: Any = None) -> None:
        self.count: int = state.num_processes if state else 1
        self.index: int = state.process_index if state else 0
        self.device: str | None = str(state.device) if state else None

    @classmethod
    def launched(cls, device: str | None) -> "Workers":
        if int(os.environ.get("WORLD_SIZE", "1")) == 1:
            return cls()
        # Imported any later, it keeps the group in default arguments, and `disband` cannot end it.
        import torch.distributed.nn
        from accelerate import PartialState

        return cls(PartialState(cpu=device == "cpu" or not torch.cuda.is_available()))

    @property
    def is_writer(self) -> bool:
        return self.index == 0

    def share(self, items: Sequence[T]) -> Sequence[T]:
        """This process's part: the parts of all, joined in order, are the whole."""
        return items[
            len(items) * self.index // self.count : len(items) * (self.index + 1) // self.count
        ]

    def gather(self, items: list[T]) -> list[T]:
        """Every process's items. It raises if one has died, so that no partial result follows."""
        if self.count == 1:
            return items
        from accelerate.utils import gather_object

        return gather_object(items)


def disband() -> None:
    """Close the process group, if any: a thread of it that outlives Python aborts the process."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        distributed.destroy_process_group()
