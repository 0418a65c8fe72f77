"""BLEU, through sacrebleu."""

from collections.abc import Sequence

import numpy as np
import sacrebleu
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.helpers import extract_word_ngrams

from entscore.metrics.base import Case, Measurement, Metric
from entscore.metrics.edits import words
from entscore.notes import Notes
from entscore.stats.arrays import Floats
from entscore.stories import Story

COLUMNS = 10


class BleuCounts:
    """Matched and total n-grams of four orders, then both lengths."""

    def describe(self) -> dict[str, str]:
        return {"tok": "13a", "case": "mixed", "smooth": "exp", "sacrebleu": sacrebleu.__version__}

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        # Story by story, so that uneven numbers of references need no padding.
        bleu = BLEU(effective_order=True)
        scores = (bleu.sentence_score(case.prediction, case.story.references) for case in cases)
        return [Measurement([*s.counts, *s.totals, s.sys_len, s.ref_len]) for s in scores]


def corpus_bleu(totals: Floats, *, effective_order: bool = False) -> Floats:
    # Lengths can be means, and sacrebleu wants whole numbers. Only their ratio counts.
    lengths = np.rint(totals[:, 8:COLUMNS] * 1e6).astype(np.int64).tolist()
    scores = [
        BLEU.compute_bleu(row[:4], row[4:8], length, target, "exp", None, effective_order).score
        for row, (length, target) in zip(totals.tolist(), lengths, strict=True)
    ]
    # A perfect match comes out a rounding error above 100.
    return np.minimum(scores, 100.0)


def sentence_bleu(rows: Floats) -> Floats:
    return corpus_bleu(rows, effective_order=True)


def pairwise_bleu(texts: Sequence[str]) -> Floats:
    """Each text's sentence BLEU (rows) against each text (columns), counting its n-grams once."""
    grams = [[extract_word_ngrams(words(text), n) for n in range(1, 5)] for text in texts]
    totals = [[counts.total() for counts in text] for text in grams]
    rows = [
        [*((a & b).total() for a, b in zip(ours, theirs, strict=True)), *own, own[0], other[0]]
        for ours, own in zip(grams, totals, strict=True)
        for theirs, other in zip(grams, totals, strict=True)
    ]
    return sentence_bleu(np.array(rows, float)).reshape(len(texts), len(texts))


METRIC = Metric("BLEU", ("bleu",), ("references",), corpus_bleu, sentence_bleu)
