"""ROUGE-L, by the rouge-score package."""

import re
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

    stemmed = DefaultTokenizer(use_stemmer=True).tokenize

    # Stemming takes most of the time, so it is done once a word.
    @lru_cache(1 << 16)
    def of_word(word: str) -> list[str]:
        # The package drops a word with no Latin letter or digit.
        return stemmed(word) or re.findall(r"[^\W\d_]+", word.lower())

    def tokenize(text: str) -> list[str]:
        return [token for word in text.split() for token in of_word(word)]

    return RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=tokenize))


def _mean_f1(story: Story, prediction: str) -> tuple[float, float]:
    scores = (_scorer().score(reference, prediction) for reference in story.references)
    return fmean(score["rougeL"].fmeasure for score in scores), 1


F1 = counted("rouge_l", _mean_f1, stem="yes", refs="mean")
METRIC = Metric("rouge_l", "ROUGE-L", ("references",), (F1,))
