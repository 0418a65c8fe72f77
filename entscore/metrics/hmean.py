"""The harmonic mean of BLEU and EntScore."""

from collections.abc import Callable

import numpy as np

from entscore.metrics import bleu, entailment
from entscore.metrics.base import Metric, ratio
from entscore.metrics.bleu import COLUMNS, corpus_bleu, sentence_bleu
from entscore.stats.arrays import Floats


def harmonic_mean(first: Floats, second: Floats) -> Floats:
    return 2 * first * second / np.maximum(first + second, 1e-12)


def _of_corpus(totals: Floats) -> Floats:
    return harmonic_mean(corpus_bleu(totals), ratio(totals[:, COLUMNS:]))


def _of_story(rows: Floats) -> Floats:
    return harmonic_mean(sentence_bleu(rows), ratio(rows[:, COLUMNS:]))


def _expected(expected: Callable[[Metric], Floats]) -> Floats:
    return harmonic_mean(expected(bleu.METRIC), expected(entailment.METRIC))


METRIC = Metric(
    "hmean",
    "HMean",
    ("references", "context"),
    (bleu.COUNTS, entailment.FIT),
    _of_corpus,
    _of_story,
    formula={"of": "bleu+entscore"},
    expected=_expected,
)
