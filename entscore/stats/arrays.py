"""Types shared by the statistics."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Labels = NDArray[np.bool_]


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float
