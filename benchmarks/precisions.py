"""What the judges gain in speed, and lose in exactness, below fp32."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.common import (
    FAST,
    LARGE,
    READER,
    Result,
    compare,
    pairs_of,
    python,
    stories,
    take_turns,
)
from entscore.io.data import read_stories
from entscore.judge.classifier import ClassifierJudge
from entscore.judge.spec import find_judge
from entscore.models import calibration, int8
from entscore.models.loading import load_tokenizer
from entscore.models.processor import cpu_has
from entscore.settings import Settings
from entscore.stats.arrays import Floats
from entscore.support.notes import Notes
from entscore.support.text import TextPair

# Pairs to their scores, from 0 to 100.
Scoring = Callable[[Sequence[TextPair]], Floats]
_JUDGES = (LARGE, READER, FAST)
_ROUNDS, _PAIRS_A_ROUND = 5, 32
# These hold oneDNN, torch and MKL to the instructions of an older CPU.
_WITHOUT_AMX = {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI"}
_AVX2_ALONE = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def fast_precisions() -> list[str]:
    """Those that this CPU has instructions for."""
    runs = {"bf16": cpu_has("avx512_bf16", "bf16"), "int8": int8.runs_on(torch.device("cpu"))}
    return [name for name in runs if runs[name]]


def scoring(judge: str, precision: str) -> Scoring:
    """A judge that gives sentence verdicts computes them too."""
    model = ClassifierJudge(Settings(judge=judge, device="cpu", precision=precision)).model

    def score(pairs: Sequence[TextPair]) -> Floats:
        scored = {index: value for batch in model.score(pairs) for index, value in batch.items()}
        return 100 * np.array([scored[index].value for index in range(len(pairs))])

    return score


def timed_rounds(judge: str) -> list[list[TextPair]]:
    """Each of one length or nearly, as are the batches of a whole test set once it is sorted."""
    tokenizer = load_tokenizer(find_judge(judge).model)
    pairs = sorted(pairs_of(stories()), key=lambda pair: len(tokenizer(*pair).input_ids))
    starts = ((2 * index + 1) * len(pairs) // (2 * _ROUNDS) for index in range(_ROUNDS))
    return [pairs[start : start + _PAIRS_A_ROUND] for start in starts]


def dev_pairs(count: int) -> list[TextPair]:
    """A human ending and the copied one, for each of some evenly spaced stories."""
    dev = read_stories("dev", Notes())
    some = [dev[index * len(dev) // count] for index in range(count)]
    return [(s.context, ending) for s in some for ending in (s.references[0], s.original_ending)]


def errors(work: str, moves: Floats, target: str = "") -> Result:
    """`moves` are of the pairs of `dev_pairs`."""
    human, copied = moves.reshape(-1, 2).mean(0)
    figure = (
        f"means {human:+.2f} (human) and {copied:+.2f} (copied), a story {abs(moves).mean():.2f}"
    )
    return Result(work, figure, target, f"{abs(moves).max():.2f} at worst")


def _between_batches(score: Scoring) -> Floats:
    """Each story's two pairs by themselves, against all of them together."""
    pairs = dev_pairs(20)
    alone = [score(pairs[start : start + 2]) for start in range(0, len(pairs), 2)]
    return np.concatenate(alone) - score(pairs)


def _speeds(precisions: Sequence[str]) -> Iterator[Result]:
    for judge in _JUDGES:
        sides = {name: scoring(judge, name) for name in ("fp32", *precisions)}
        rates = take_turns(sides, timed_rounds(judge))
        for name in precisions:
            figure, both = compare(rates[name], rates["fp32"], "{:.2f}x")
            target = ("2x" if int8.weight_bits() == 8 else "1.4x") if name == "int8" else ""
            yield Result(f"{judge} in {name} against fp32", figure, target, f"{both} pairs/s")
            yield errors(f"{judge} in {name}, between batches", _between_batches(sides[name]))


def _has_vnni() -> bool:
    return "int8" in fast_precisions() and int8.weight_bits() == 8


def _on_older_cpu(kind: str, limits: dict[str, str]) -> Iterator[Result]:
    # The libraries read their limits once, so this takes a new process.
    with patch.dict(os.environ, limits):
        rows = json.loads(python("-m", __name__, "int8").stdout)
    return (Result(f"{work}, {kind}", *rest) for work, *rest in rows)


def precision() -> Iterator[Result]:
    yield from _speeds(fast_precisions())
    if cpu_has("amx_int8"):
        yield from _on_older_cpu("with VNNI and no AMX", _WITHOUT_AMX)
    if _has_vnni():
        yield from _on_older_cpu("with AVX2 alone", _AVX2_ALONE)


def rounding() -> Iterator[Result]:
    pairs, target = dev_pairs(500), "0.3 and 1.2"
    for judge in _JUDGES:
        exact = scoring(judge, "fp32")(pairs)
        for name in fast_precisions():
            moves = scoring(judge, name)(pairs) - exact
            yield errors(f"{judge} in {name}", moves, target if name == "int8" else "")
        if _has_vnni():
            with patch.object(calibration, "weight_bits", lambda: 7):
                score = scoring(judge, "int8")
            yield errors(f"{judge} in int8, as without VNNI", score(pairs) - exact, target)


if __name__ == "__main__":
    print(json.dumps(list(_speeds(sys.argv[1:]))))
