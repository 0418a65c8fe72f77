"""Matrix products in 8-bit integers on an x86 CPU, for the judges and for their training."""

import platform
from functools import cache

import torch
from torch import Tensor

from entscore.errors import InputError
from entscore.models.host import plain_settings
from entscore.models.loading import choose_device
from entscore.support.spelling import option

# In the signature and the cache's keys. Raise it with any change that moves scores in int8: here,
# in the calibration, or in the sample pairs.
METHOD = "1"
# Adding 2**23 rounds a float to an integer, which is then its lowest byte. That takes a fraction
# of the time of torch's own conversion. The 128 makes the byte unsigned.
_ZERO = 128
_ROUNDER = 2.0**23 + _ZERO


def runs_on(device: torch.device) -> bool:
    return device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")


def check_device(name: str | None) -> None:
    device = choose_device(name)
    if not runs_on(device):
        place, other = (
            (f"this one is {platform.machine()}", "fp32")
            if device.type == "cpu"
            else (f"the device is {device.type}", "fp16")
        )
        on_cpu = f" or {option('device', 'cpu')}" if runs_on(torch.device("cpu")) else ""
        raise InputError(
            f"{option('precision', 'int8')} needs an x86-64 CPU, and {place}. "
            f"Use {option('precision', other)}{on_cpu}."
        )


@cache
@plain_settings()
def weight_bits() -> int:
    """8 with VNNI. Without it, two products are added in 16 bits, which only 7-bit weights fit."""
    # Tried and not looked up, since ONEDNN_MAX_CPU_ISA can switch off what the CPU has.
    ones = torch.ones(64, 64)
    product = Int8Matrix(ones, 8).multiply(ones.clone(), torch.zeros(64))
    return 8 if torch.allclose(product, ones @ ones) else 7


class Int8Matrix:
    """A layer's weights, with one scale for each output channel."""

    def __init__(self, weight: Tensor, bits: int) -> None:
        self._scales = _largest(weight)[:, 0] / (2 ** (bits - 1) - 1)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        # A whole row and not a scalar, which torch would not vectorise.
        self._rounder = torch.full(weight.shape[1:], _ROUNDER)
        integers = (weight / self._scales[:, None]).round_().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(integers, None)

    def multiply(self, rows: Tensor, bias: Tensor) -> Tensor:
        """`rows @ weight.T + bias`. Each row has a scale of its own. It overwrites `rows`."""
        scales = _largest(rows) / 127
        rounded = torch.addcmul(self._rounder, rows, 1 / scales, out=rows)
        product = torch.ops.onednn.qlinear_pointwise(
            *(rounded.view(torch.int32).to(torch.uint8), 1.0, _ZERO),
            *(self._packed, self._scales, self._zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return torch.addcmul(bias, product, scales, out=product)


def _largest(rows: Tensor) -> Tensor:
    """Each row's largest magnitude, without a copy of the rows."""
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_min_(1e-20)
