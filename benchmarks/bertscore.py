"""BERTScore against the bert-score package. Loading models is left out on both sides."""

from collections.abc import Iterator

import bert_score

from benchmarks.common import Result, empty_cache, seconds, stand_in, stories
from entscore.metrics.base import Case
from entscore.metrics.bertscore import BertScore
from entscore.notes import Notes
from entscore.settings import Settings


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
