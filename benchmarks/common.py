"""What the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from entscore.io.data import read_stories
from entscore.stories import Story
from entscore.support.atomic import write_json_lines
from entscore.support.notes import Notes
from entscore.systems.output import Output, output_row


class Result(NamedTuple):
    work: str
    figure: str
    target: str
    detail: str


def stories(count: int | None = None) -> list[Story]:
    return read_stories("test", Notes())[:count]


def stand_in(story: Story, variant: int = 0) -> str:
    """A prediction of a real one's length, which is no reference and no other variant."""
    words = story.original_ending.split()
    return " ".join([*words[: variant + 1], "then", *words[variant + 2 :]])


def write_system(path: Path, some: Sequence[Story]) -> Path:
    write_json_lines(path, (output_row(Output(s, stand_in(s)), "benchmark", False) for s in some))
    return path


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The fastest of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(ours: Sequence[float], theirs: Sequence[float], style: str) -> tuple[str, str]:
    """Of rates by round: the ratios' median and range, and each side's median."""
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    middle, low, high = (style.format(pick(ratios)) for pick in (median, min, max))
    return f"{middle} ({low} to {high})", f"{median(ours):.3g} and {median(theirs):.3g}"


def python(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True)


@contextmanager
def empty_cache() -> Iterator[Path]:
    """A scratch folder that is also the cache. The test set stays where it is."""
    from entscore.io.downloads import pull

    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(ENTSCORE_DATA=str(pull("test").parent), ENTSCORE_CACHE=folder)
        try:
            yield Path(folder)
        finally:
            os.environ.clear()
            os.environ.update(before)
