"""Whole commands, and the statistics."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.common import (
    Result,
    compare,
    empty_cache,
    pairs_of,
    python,
    run_measured,
    seconds,
    stand_in,
    stories,
    write_system,
)
from entscore.judge.loading import load_judge
from entscore.metrics import choose_metrics
from entscore.metrics.bertscore import DEFAULT_MODEL
from entscore.models.source import find_model
from entscore.scoring.comparison import TESTS, Resampling
from entscore.scoring.protocol import compare_on, summarise
from entscore.scoring.results import ResultRow
from entscore.scoring.scorer import Scorer
from entscore.settings import Settings
from entscore.stories import System
from entscore.support.notes import Notes


def startup() -> Iterator[Result]:
    ours = seconds(lambda: python("-m", "entscore", "--help"), 5)
    theirs = seconds(lambda: python("-c", "import torch"), 3)
    yield Result(
        "--help against importing torch",
        f"{theirs / ours:.1f}x",
        "4x",
        f"{ours:.2f} and {theirs:.2f} s",
    )


def bleu() -> Iterator[Result]:
    with empty_cache() as folder:
        columns = zip(*((stand_in(story), *story.references) for story in stories()), strict=True)
        paths = [folder / f"{index}.txt" for index in range(4)]
        for path, texts in zip(paths, columns, strict=True):
            path.write_text("\n".join(texts) + "\n", encoding="utf-8")
        ours = ["entscore", "eval", paths[0], "--metrics", "bleu"]
        theirs = ["sacrebleu", *paths[1:], "-i", paths[0], "--confidence"]
        count, our_rates, their_rates = len(stories()), [], []
        for _ in range(7):
            our_rates.append(count / seconds(lambda: python("-m", *ours)))
            their_rates.append(count / seconds(lambda: python("-m", *theirs)))
    figure, rates = compare(our_rates, their_rates, "{:.2f}x")
    work = "--metrics bleu against sacrebleu --confidence"
    yield Result(work, figure, "2x", f"{rates} stories/s")


def statistics() -> Iterator[Result]:
    some, rng = tuple(stories()), np.random.default_rng(0)
    systems = [System(str(n), some, tuple(stand_in(story, n) for story in some)) for n in range(10)]
    plain = ["bleu", "edit_f1", "edit_rate", "copy_rate"]
    measured = Scorer(plain, Settings()).measure(systems, plain, Notes())
    # Resampling costs the same whatever the neural scores are, so random ones stand in.
    for system in measured:
        for name in ("bertscore", "entscore"):
            system.statistics[name] = np.column_stack([rng.random(len(some)), np.ones(len(some))])
    rows = [ResultRow([system]) for system in measured]
    metrics = choose_metrics([*plain, "bertscore", "entscore", "hmean"])

    def run(test: str) -> None:
        comparison = compare_on(rows, range(len(some)), Resampling(test=test))
        summarise(comparison, rows, metrics)

    for test in TESTS:
        taken = seconds(partial(run, test), 3)
        work = f"Intervals and {test} tests, 10 systems"
        yield Result(work, f"{taken:.2f} s", "2 s", f"{len(metrics)} metrics")


def _judge_alone() -> float:
    """The default judge's seconds on the test set, once it is loaded."""
    judge, pairs = load_judge(Settings(cache=False)), pairs_of(stories())
    judge.judge_pairs(pairs[:4], Notes())
    return seconds(lambda: judge.judge_pairs(pairs, Notes()))


def default_eval() -> Iterator[Result]:
    # Downloads are kept out of the timed command.
    find_model(DEFAULT_MODEL)
    alone = _judge_alone()
    with empty_cache() as folder:
        path = write_system(folder / "preds.jsonl", stories())
        (first, peak), (again, _) = (run_measured("eval", path) for _ in range(2))
        # The first scores variants of the ending, which an evaluation does not.
        explain = ("explain", path, "--story", stories()[0].key)
        (unread, _), (explained, _) = (run_measured(*explain) for _ in range(2))
    yield Result(
        "A first default eval, against its judge's pass alone",
        f"{first / alone:.2f}x the time",
        "at most 1.4x",
        f"{first:.0f} and {alone:.0f} s",
    )
    yield Result(
        "The same evaluation again",
        f"{first / again:.0f}x",
        "100x",
        f"{again:.1f} and {first:.0f} s",
    )
    yield Result("A first explain, which loads the judge", f"{unread:.1f} s", "", "")
    yield Result("explain, from the cache", f"{explained:.1f} s", "2 s", "")
    yield Result("Peak memory, both default models", f"{peak / 1e9:.2f} GB", "3.5 GB", "")
