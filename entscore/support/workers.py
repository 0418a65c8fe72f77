"""The processes that share a command's work under `accelerate launch`."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

from entscore.errors import InputError
from entscore.support.environment import unset
from entscore.support.spelling import option

T = TypeVar("T")

# One worker may finish hours before another, if its share was cached. torch waits some minutes.
PATIENCE = timedelta(days=7)
_LAUNCHER_MARK = "TORCHELASTIC_RUN_ID"
_BY_HAND = "ENTSCORE_DISTRIBUTED"
_MPI_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")
_GROUP = ("WORLD_SIZE", "RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE", *_MPI_SIZES)
# Each worker holds a whole model, whatever the user's accelerate config says.
_SHARDING = ("ACCELERATE_USE_FSDP", "ACCELERATE_USE_DEEPSPEED", "ACCELERATE_USE_MEGATRON_LM")


@contextmanager
def own_group_only(warn: Callable[[str], None]) -> Iterator[None]:
    """Hide a group that the command only inherited: its other members would never join."""
    size = os.environ.get("WORLD_SIZE") or "1"
    if os.environ.get(_BY_HAND) == "1":
        _check_group()
        hidden: tuple[str, ...] = ()
    elif _is_launchers_child():
        hidden = ()
    else:
        hidden = _GROUP
        if size != "1":
            warn(
                f"WORLD_SIZE is {size}, but no launcher started this command, so it runs alone. "
                f"If every process of the group runs it, set {_BY_HAND}=1."
            )
    with unset(*hidden, *_SHARDING):
        yield


def _is_launchers_child() -> bool:
    """`accelerate launch` and torchrun mark their workers, whose own children inherit the mark."""
    if _LAUNCHER_MARK not in os.environ:
        return False
    import psutil

    with suppress(psutil.Error):
        parents = psutil.Process(os.getppid()).environ()
        # A launcher that was itself started inside a job has the mark too, but another port.
        return any(
            parents.get(key) != os.environ.get(key) for key in (_LAUNCHER_MARK, "MASTER_PORT")
        )
    return True


def _check_group() -> None:
    for name in ("WORLD_SIZE", "RANK", "LOCAL_RANK", "MASTER_PORT"):
        if not os.environ.get(name, "").isdecimal():
            raise InputError(f"{_BY_HAND}=1 needs {name} to be set to a whole number.")
    if not os.environ.get("MASTER_ADDR"):
        raise InputError(f"{_BY_HAND}=1 needs MASTER_ADDR, the address of the first process.")


def refuse_one_device(device: str | None) -> None:
    """Under a launcher."""
    kind, _, index = (device or "").partition(":")
    if index and kind != "cpu":
        raise InputError(
            f"{option('device', device)} names one device, and each process needs its own. "
            f"Give {option('device', kind)}, and choose the devices in the launcher."
        )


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
        refuse_one_device(device)
        # Imported any later, it keeps the group in default arguments, and `disband` cannot end it.
        import torch.distributed.nn
        from accelerate import PartialState

        kind = (device or "auto").partition(":")[0]
        on_cpu = kind not in ("auto", "cuda") or not torch.cuda.is_available()
        if on_cpu and kind not in ("auto", "cpu"):
            raise InputError(
                f"{option('device', device)} cannot be used: under a launcher, the processes run "
                f"on CUDA devices if there are any, or on the CPU. Try {option('device', 'cpu')}."
            )
        return cls(PartialState(cpu=on_cpu, timeout=PATIENCE))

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
