"""What the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from entscore.io.data import read_stories
from entscore.stories import Story
from entscore.support.atomic import write_json_lines
from entscore.support.notes import Notes
from entscore.support.text import TextPair
from entscore.systems.output import Output, output_row

# LARGE has the paper's backbone. READER is XL's backbone, with a verdict on each sentence.
LARGE, XL, READER, FAST = "large", "xl", "reader", "reader-fast"
# A small parent, because a child's peak memory starts from that of the process it was forked from.
_PEAK_MEMORY = """
import resource, subprocess, sys
run = subprocess.run([sys.executable, *sys.argv[2:]], capture_output=True)
assert run.returncode == int(sys.argv[1]), run.stderr
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else 1024 * peak)
"""


class Result(NamedTuple):
    work: str
    figure: str
    target: str
    detail: str


def stories(count: int | None = None) -> list[Story]:
    return read_stories("test", Notes())[:count]


def copies_of(some: Sequence[Story], copies: int) -> list[Story]:
    """Each with texts of its own, so that no work is shared between them."""
    return [
        replace(
            story,
            story_id=f"{copy}-{story.story_id}",
            premise=f"On day {copy}, {story.premise}",
            original_ending=f"On day {copy}, {story.original_ending}",
            references=tuple(f"On day {copy}, {text}" for text in story.references),
        )
        for copy in range(copies)
        for story in some
    ]


def stand_in(story: Story, variant: int = 0) -> str:
    """A prediction of a real one's length, which is no reference and no other variant."""
    words = story.original_ending.split()
    return " ".join([*words[: variant + 1], "then", *words[variant + 2 :]])


def pairs_of(some: Sequence[Story]) -> list[TextPair]:
    return [(story.context, stand_in(story)) for story in some]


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


def take_turns(
    sides: Mapping[str, Callable[[Any], object]], rounds: Sequence[Sequence[object]]
) -> dict[str, list[float]]:
    """Each side's items a second, by round. A shared machine's speed drifts within a minute."""
    rates: dict[str, list[float]] = {name: [] for name in sides}
    for work in sides.values():
        work(rounds[0][:4])
    for items, (name, work) in product(rounds, sides.items()):
        rates[name].append(len(items) / seconds(partial(work, items)))
    return rates


def compare(ours: Sequence[float], theirs: Sequence[float], style: str) -> tuple[str, str]:
    """Of rates by round: the ratios' median and range, and each side's median."""
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    middle, low, high = (style.format(pick(ratios)) for pick in (median, min, max))
    return f"{middle} ({low} to {high})", f"{median(ours):.3g} and {median(theirs):.3g}"


def python(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True)


def run_measured(*arguments: object, code: int = 0, module: str = "entscore") -> tuple[float, int]:
    """The seconds and the peak bytes of a command, which must exit with `code`."""
    peaks: list[str] = []
    taken = seconds(
        lambda: peaks.append(python("-c", _PEAK_MEMORY, code, "-m", module, *arguments).stdout)
    )
    return taken, int(peaks[0])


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
