"""BERTScore against the bert-score package. Loading models is left out on both sides."""

from collections.abc import Iterator

import bert_score

from benchmarks.common import Result, compare, empty_cache, seconds, stand_in, stories
from entscore.metrics.bertscore import BertScore
from entscore.settings import Settings
from entscore.stories import Case
from entscore.support.notes import Notes

_ROUNDS = 3


def bertscore() -> Iterator[Result]:
    some, metric = stories(200), BertScore(Settings(device="cpu", bertscore_references="max"))
    package = bert_score.BERTScorer(
        model_type=str(metric.source.folder), num_layers=9, device="cpu"
    )
    next(metric.encoder.encode([story.context for story in some]))
    references = [list(story.references) for story in some]
    predictions = [stand_in(story) for story in some]

    def speed(variant: int) -> float:
        cases = [Case(story, stand_in(story, variant)) for story in some]
        return len(some) / seconds(lambda: metric.measure(cases, some, Notes()))

    theirs, first, second = [], [], []
    for _ in range(_ROUNDS):
        theirs.append(len(some) / seconds(lambda: package.score(predictions, references)))
        with empty_cache():
            first.append(speed(0))
            second.append(speed(1))
    for work, ours, target in [("nothing cached", first, "1.3x"), ("a new system", second, "4x")]:
        figure, rates = compare(ours, theirs, "{:.2f}x")
        yield Result(f"BERTScore, {work}, against bert-score", figure, target, f"{rates} stories/s")
