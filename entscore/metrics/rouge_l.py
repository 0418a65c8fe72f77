"""ROUGE-L, by the rouge-score package."""

from functools import cache, lru_cache
from statistics import fmean
from types import SimpleNamespace
from typing import Any

from entscore.metrics.base import Metric, counted
from entscore.stories import Story


@cache
def _scorer() -> Any:
    from rouge_score.rouge_scorer import RougeScorer
    from rouge_score.tokenizers import DefaultTokenizer

    # Stemming takes most of the time, and every system meets the same references.
    tokenize = lru_cache(1 << 14)(DefaultTokenizer(use_stemmer=True).tokenize)
    return RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=tokenize))


def _mean_f1(story: Story, prediction: str) -> tuple[float, float]:
    scores = (_scorer().score(reference, prediction) for reference in story.references)
    return fmean(score["rougeL"].fmeasure for score in scores), 1


F1 = counted("rouge_l", _mean_f1, stem="yes", refs="mean")
METRIC = Metric("rouge_l", "ROUGE-L", ("references",), (F1,))
