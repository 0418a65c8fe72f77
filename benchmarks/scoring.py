"""The neural metrics against their baselines. Loading models is left out on both sides."""

from collections.abc import Iterator

import bert_score
import torch

from benchmarks.common import Result, empty_cache, seconds, stand_in, stories
from entscore.metrics.base import Case
from entscore.metrics.bertscore import BertScore
from entscore.metrics.entailment import Entailment
from entscore.models import onednn
from entscore.models.loading import load_tokenizer
from entscore.notes import Notes
from entscore.settings import Settings


@torch.no_grad()
def matrix_rate() -> float:
    """Floating-point operations a second, in the best of some large fp32 products."""
    left, right = torch.randn(2048, 1024), torch.randn(1024, 4096)
    result = left @ right
    best = seconds(lambda: torch.mm(left, right, out=result), 10)
    if onednn.is_worthwhile():
        best = min(best, seconds(lambda: onednn.linear(left, right.T), 10))
    return 2 * 2048 * 1024 * 4096 / best


def judge() -> Iterator[Result]:
    some, metric = stories(160), Entailment(Settings(device="cpu"))
    pairs = [(story.context, stand_in(story)) for story in some]
    network, tokenizer = metric.model.network, load_tokenizer(metric.spec.model)
    metric.model.score(pairs[:16]).__next__()
    with empty_cache():
        ours = len(pairs) / seconds(lambda: metric.judge(pairs, Notes()))
    peak = matrix_rate()

    def authors_way() -> None:
        for story in some[:3]:
            for context in (story.context, story.initial_context):
                inputs = tokenizer(
                    context,
                    stand_in(story),
                    padding="max_length",
                    max_length=512,
                    return_tensors="pt",
                )
                network(**inputs).logits.softmax(1)[0, 2].item()

    network.requires_grad_(True)
    theirs = 3 / seconds(authors_way)
    yield Result(
        "EntScore against the authors' way",
        f"{ours / theirs:.1f}x",
        "25x",
        f"{ours:.2f} and {theirs:.3f} stories/s",
    )
    width, depth = network.config.hidden_size, network.config.num_hidden_layers
    tokens = sum(len(row.ids) for row in metric.model.tokenizer.pairs(pairs)) / len(pairs)
    # A block has 12 w**2 weights. In the last, all tokens need keys and values, and one the rest.
    rate = ours * 2 * width**2 * (tokens * (12 * (depth - 1) + 2) + 10)
    yield Result(
        "EntScore against the fp32 matrix rate",
        f"{rate / peak:.0%}",
        "85%",
        f"{rate / 1e9:.0f} and {peak / 1e9:.0f} GFLOP/s",
    )


def bertscore() -> Iterator[Result]:
    some, metric = stories(200), BertScore(Settings(device="cpu", bertscore_references="max"))
    package = bert_score.BERTScorer(
        model_type=str(metric.source.folder), num_layers=9, device="cpu"
    )
    next(metric.encoder.encode([story.context for story in some]))
    references = [list(story.references) for story in some]
    theirs = seconds(lambda: package.score([stand_in(story) for story in some], references))
    with empty_cache():
        for variant, (work, target) in enumerate(
            [("nothing cached", "1.3x"), ("a new system", "4x")]
        ):
            cases = [Case(story, stand_in(story, variant)) for story in some]
            ours = seconds(lambda: metric.measure(cases, some, Notes()))  # noqa: B023 (called at once)
            rates = f"{len(some) / ours:.1f} and {len(some) / theirs:.1f} stories/s"
            yield Result(
                f"BERTScore, {work}, against bert-score", f"{theirs / ours:.2f}x", target, rates
            )
