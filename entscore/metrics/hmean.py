"""The harmonic mean of BLEU and EntScore."""

import numpy as np

from entscore.metrics import bleu, entailment
from entscore.metrics.base import Metric, ratio
from entscore.metrics.bleu import COLUMNS, corpus_bleu, sentence_bleu
from entscore.stats.arrays import Floats


def harmonic_mean(first: Floats, second: Floats) -> Floats:
    return 2 * first * second / np.maximum(first + second, 1e-12)


METRIC = Metric(
    "hmean",
    "HMean",
    ("references", "context"),
    (bleu.COUNTS, entailment.FIT),
    lambda totals: harmonic_mean(corpus_bleu(totals), ratio(totals[:, COLUMNS:])),
    lambda rows: harmonic_mean(sentence_bleu(rows), ratio(rows[:, COLUMNS:])),
    formula={"of": "bleu+entscore"},
    expected=lambda of: harmonic_mean(of(bleu.METRIC), of(entailment.METRIC)),
)
