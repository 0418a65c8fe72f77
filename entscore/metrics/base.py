"""What every metric is made of: rows of statistics, and a function from their sum to a score."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from entscore.errors import InputError
from entscore.stats.arrays import Floats
from entscore.stories import Story
from entscore.support.notes import Notes


class Case(NamedTuple):
    story: Story
    prediction: str


class Measurement(NamedTuple):
    statistics: Sequence[float]
    was_cut: bool = False


class Measure(Protocol):
    """Turns cases into statistics. `corpus` is all the run's stories, of which cases may be few."""

    def describe(self) -> dict[str, str]: ...

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]: ...


@dataclass(frozen=True)
class Metric:
    """Its statistics are those of its measures, side by side. Both functions map rows to scores."""

    title: str
    measures: tuple[str, ...]
    needs: tuple[str, ...]
    score: Callable[[Floats], Floats]
    story_score: Callable[[Floats], Floats]


def ratio(totals: Floats) -> Floats:
    """The first column over the second, in per cent."""
    return 100 * totals[:, 0] / np.maximum(totals[:, 1], 1e-12)


def pack_score(value: float, was_cut: bool) -> bytes:
    if not math.isfinite(value):
        raise InputError("The model gave a score that is not a number. Try --precision fp32.")
    return struct.pack("<d?", value, was_cut)


def unpack_score(packed: bytes) -> tuple[float, bool]:
    return struct.unpack("<d?", packed)
