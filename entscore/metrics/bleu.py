"""BLEU, with sacrebleu's tokens and formula."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import sacrebleu
from sacrebleu.metrics.bleu import BLEU

from entscore.metrics.base import Case, Measurement, Metric
from entscore.metrics.edits import words
from entscore.stats.arrays import Floats
from entscore.stories import Story
from entscore.support.notes import Notes

COLUMNS = 10
_ORDERS = range(1, 5)


class BleuCounts:
    """Matched and total n-grams of four orders, then both lengths."""

    def describe(self) -> dict[str, str]:
        return {"tok": "13a", "case": "mixed", "smooth": "exp", "sacrebleu": sacrebleu.__version__}

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        return [
            Measurement(_counts(words(case.prediction), list(map(words, case.story.references))))
            for case in cases
        ]


def _counts(tokens: list[str], references: list[list[str]]) -> list[int]:
    """sacrebleu's statistics of a segment, without counting n-grams that only references have."""
    matched = []
    for order in _ORDERS:
        own, others = Counter(_grams(tokens, order)), [_grams(r, order) for r in references]
        shared = own.keys() & chain(*others)
        repeated = (gram for gram in shared if own[gram] > 1)
        repeats = (min(own[g], max(grams.count(g) for grams in others)) - 1 for g in repeated)
        matched.append(len(shared) + sum(repeats))
    length = len(tokens)
    closest = min(sorted(map(len, references)), key=lambda other: abs(other - length))
    return [*matched, *(max(length - order + 1, 0) for order in _ORDERS), length, closest]


def _grams(tokens: list[str], order: int) -> list[tuple[str, ...]]:
    return list(zip(*(tokens[start:] for start in range(order)), strict=False))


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
    grams = [[Counter(_grams(words(text), order)) for order in _ORDERS] for text in texts]
    totals = [[counts.total() for counts in text] for text in grams]
    rows = [
        [*((a & b).total() for a, b in zip(ours, theirs, strict=True)), *own, own[0], other[0]]
        for ours, own in zip(grams, totals, strict=True)
        for theirs, other in zip(grams, totals, strict=True)
    ]
    return sentence_bleu(np.array(rows, float)).reshape(len(texts), len(texts))


METRIC = Metric("BLEU", ("bleu",), ("references",), corpus_bleu, sentence_bleu)
