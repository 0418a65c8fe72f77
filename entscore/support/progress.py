"""Progress bars with time left, on standard error."""

import os
import sys
from typing import Any

_BAR = "{l_bar}{bar}| {n:,.0f}/{total:,.0f}{unit} [{elapsed}, {remaining} left{postfix}]"


def progress(label: str, total: int | None, unit: str, done: int = 0) -> Any:
    from tqdm import tqdm

    # A log file gets a line now and then, and none for a short job.
    live = sys.stderr.isatty()
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        unit=f" {unit}",
        bar_format=None if total is None else _BAR,
        leave=False,
        delay=0.5 if live else 30,
        mininterval=0.2 if live else 30,
        maxinterval=60,
        smoothing=0.05,
        disable=os.environ.get("RANK", "0") != "0",
    )
