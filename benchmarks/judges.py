"""The judges against their baselines. Loading models is left out on both sides."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch

import entscore
from benchmarks.common import (
    FAST,
    LARGE,
    READER,
    XL,
    Result,
    compare,
    empty_cache,
    pairs_of,
    seconds,
    stand_in,
    stories,
    take_turns,
)
from benchmarks.precisions import fast_precisions, scoring, timed_rounds
from entscore.judge.classifier import ClassifierJudge
from entscore.judge.network import load_network
from entscore.models import onednn
from entscore.models.loading import load_tokenizer
from entscore.settings import Settings
from entscore.stories import Story
from entscore.support.notes import Notes

# A shared machine's speed drifts within a minute, so the sides take turns.
_ROUNDS, _STORIES_A_ROUND = 7, 72


class Round(NamedTuple):
    """Stories a second, and then GFLOP/s."""

    large: float
    authors: float
    fast: float
    xl: float
    large_rate: float
    matrix_rate: float


@torch.no_grad()
def matrix_rate() -> float:
    """GFLOP/s, in the best of some large fp32 products."""
    left, right = torch.randn(2048, 1024), torch.randn(1024, 4096)
    result = left @ right
    best = seconds(lambda: torch.mm(left, right, out=result), 10)
    if onednn.is_worthwhile():
        best = min(best, seconds(lambda: onednn.linear(left, right.T), 10))
    return 2 * 2048 * 1024 * 4096 / best / 1e9


def authors_way(metric: ClassifierJudge) -> Callable[[Story], None]:
    """The same weights, with none of entscore's tuning."""
    network, tokenizer = load_network(metric.spec), load_tokenizer(metric.spec.model)

    def score(story: Story) -> None:
        for context in (story.context, story.initial_context):
            inputs = tokenizer(
                context, stand_in(story), padding="max_length", max_length=512, return_tensors="pt"
            )
            network(**inputs).logits.softmax(1)[0, 2].item()

    return score


def speed(metric: ClassifierJudge, some: Sequence[Story]) -> float:
    with empty_cache():
        return len(some) / seconds(lambda: metric.judge_pairs(pairs_of(some), Notes()))


def gigaflops_a_story(metric: ClassifierJudge, some: Sequence[Story]) -> float:
    config = metric.model.network.config
    tokens = sum(len(row.ids) for row in metric.model.tokenizer.pairs(pairs_of(some))) / len(some)
    # A block has 12 w**2 weights. In the last, all tokens need keys and values, and one the rest.
    squares = tokens * (12 * (config.num_hidden_layers - 1) + 2) + 10
    return float(2 * config.hidden_size**2 * squares / 1e9)


def judge() -> Iterator[Result]:
    large, fast, xl = (
        ClassifierJudge(Settings(device="cpu", judge=name)) for name in (LARGE, FAST, XL)
    )
    theirs, every = authors_way(large), stories(_ROUNDS * _STORIES_A_ROUND)

    def measure(some: Sequence[Story]) -> Round:
        authors = 1 / seconds(lambda: theirs(some[0]))
        ours, peak = speed(large, some), matrix_rate()
        rate = ours * gigaflops_a_story(large, some)
        return Round(ours, authors, speed(fast, some), speed(xl, some), rate, peak)

    measure(every[:16])
    rounds = [measure(every[start::_ROUNDS])._asdict() for start in range(_ROUNDS)]
    for work, ours, other, style, target, unit in [
        ("EntScore against the authors' way", "large", "authors", "{:.1f}x", "25x", "stories/s"),
        ("EntScore, of the matrix rate", "large_rate", "matrix_rate", "{:.0%}", "85%", "GFLOP/s"),
        (f"{FAST} against {LARGE}", "fast", "large", "{:.2f}x", "3x", "stories/s"),
        (f"{XL} against {LARGE}", "xl", "large", "{:.2f}x", "0.8x", "stories/s"),
    ]:
        figure, rates = compare([r[ours] for r in rounds], [r[other] for r in rounds], style)
        yield Result(work, figure, target, f"{rates} {unit}")


def verdicts() -> Iterator[Result]:
    """The two judges share a backbone, so only the sentences' verdicts set them apart."""
    rounds = timed_rounds(READER)
    # The gap is small beside a machine's drift, so it takes more rounds.
    rates = take_turns({judge: scoring(judge, "fp32") for judge in (READER, XL)}, rounds * 3)
    figure, both = compare(rates[XL], rates[READER], "{:.2f}x")
    work = f"The time of {READER}, with verdicts, against {XL}"
    yield Result(work, figure, "at most 1.05x", f"{both} pairs/s, {XL} first")


def reward() -> Iterator[Result]:
    """The whole call that a training loop makes, with its default judge and metric."""
    theirs, every = authors_way(ClassifierJudge(Settings(judge=LARGE))), stories(5 * 64)
    rounds = [every[start::5] for start in range(5)]

    def rewarding(precision: str) -> Callable[[Sequence[Story]], object]:
        function = entscore.reward(device="cpu", precision=precision)
        return lambda some: function(
            list(map(stand_in, some)),
            context=[story.context for story in some],
            original_ending=[story.original_ending for story in some],
        )

    ours = {precision: rewarding(precision) for precision in ("fp32", *fast_precisions())}
    rates = take_turns({**ours, "authors": lambda some: theirs(some[0])}, rounds)
    authors = [rate / len(some) for rate, some in zip(rates["authors"], rounds, strict=True)]
    for precision in ours:
        figure, both = compare(rates[precision], authors, "{:.0f}x")
        work = f"reward() in {precision} against the authors' way"
        yield Result(work, figure, "150x at the fastest", f"{both} stories/s")
