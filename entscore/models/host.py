"""Keeping the torch settings of a calling program out of our results, and ours out of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from transformers.integrations import deepspeed

from entscore.support.environment import unset

_DEVICE_TYPES = ("cpu", "cuda", "mps", "xpu")


@contextmanager
def isolated() -> Iterator[None]:
    """Inference, with torch as a fresh process has it. It also decorates a plain function.

    A generator must leave the block before it yields, or its consumer would run inside.
    """
    with plain_settings(), torch.inference_mode():
        yield


@contextmanager
def isolated_loading() -> Iterator[None]:
    """Every process loads whole weights, and the caller's random numbers stay as they were."""
    # Under a caller's FSDP or ZeRO-3, transformers leaves weights for other processes to fill.
    sharding = deepspeed._hf_deepspeed_config_weak_ref
    deepspeed.unset_hf_deepspeed_config()
    try:
        with plain_settings(), unset("ACCELERATE_USE_FSDP"), torch.random.fork_rng(devices=[]):
            yield
    finally:
        deepspeed._hf_deepspeed_config_weak_ref = sharding


@contextmanager
def plain_settings() -> Iterator[None]:
    """No autocast, no TF32, and new tensors in float32 on the CPU."""
    with ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, _DEVICE_TYPES):
            stack.enter_context(torch.autocast(kind, enabled=False))
        # A device context slows every operation, so it is entered only to undo another.
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        stack.enter_context(_full_float32())
        yield


@contextmanager
def _full_float32() -> Iterator[None]:
    """torch has an old switch and new ones for this, and raises where they disagree."""
    backends: Any = torch.backends
    switches = [backends.cuda.matmul, backends.mkldnn.matmul, backends.mkldnn.conv]
    # cuDNN's convolutions use TF32 unless they are told not to.
    if torch.cuda.is_initialized():
        switches.append(backends.cudnn.conv)
    saved = [switch.fp32_precision for switch in switches]
    for switch in switches:
        switch.fp32_precision = "ieee"
    old_switch = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(old_switch)
        for switch, precision in zip(switches, saved, strict=True):
            # "none" follows the general setting, and a switch that did so must go on doing so.
            switch.fp32_precision = "none"
            if switch.fp32_precision != precision:
                switch.fp32_precision = precision
