"""BLEU, with sacrebleu's tokens and formula."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import sacrebleu
from sacrebleu.metrics.bleu import BLEU

from entscore.metrics.base import Metric, counted
from entscore.metrics.words import words
from entscore.stats.arrays import Floats
from entscore.stories import Story

COLUMNS = 10
_ORDERS = range(1, 5)


def bleu_counts(story: Story, prediction: str) -> list[int]:
    """Matched and total n-grams of four orders, then both lengths."""
    return _counts(words(prediction), list(map(words, story.references)))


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
    """Each text's sentence BLEU (rows) against each text (columns), a whole matrix at a time."""
    tokens = list(map(words, texts))
    lengths = np.array([len(text) for text in tokens], float)[:, None]
    logs, smoothing = np.zeros((len(texts), len(texts))), np.ones((len(texts), len(texts)))
    for order in _ORDERS:
        matched, total = _shared_grams(tokens, order), lengths - order + 1
        if order == 1:
            shares_a_word = matched > 0
        smoothing[matched == 0] /= 2
        precision = np.where(matched > 0, matched, smoothing) / np.maximum(total, 1)
        logs += np.log(precision) * (total > 0)
    brevity = np.minimum(0, 1 - lengths.T / np.maximum(lengths, 1))
    return 100 * shares_a_word * np.exp(brevity + logs / lengths.clip(1, len(_ORDERS)))


def _shared_grams(texts: list[list[str]], order: int) -> Floats:
    """With a column for each occurrence of an n-gram, a dot product gives the clipped count."""
    from scipy.sparse import csr_array

    places: dict[object, int] = {}
    cells = [
        (row, places.setdefault((gram, occurrence), len(places)))
        for row, tokens in enumerate(texts)
        for gram, count in Counter(_grams(tokens, order)).items()
        for occurrence in range(count)
    ]
    rows, columns = np.array(cells, int).reshape(-1, 2).T
    present = csr_array((np.ones(len(cells)), (rows, columns)), (len(texts), len(places) + 1))
    return (present @ present.T).toarray()


_SETTINGS = {"tok": "13a", "case": "mixed", "smooth": "exp", "sacrebleu": sacrebleu.__version__}
COUNTS = counted("bleu", bleu_counts, COLUMNS, **_SETTINGS)
METRIC = Metric(
    "bleu", "BLEU", ("references",), (COUNTS,), corpus_bleu, sentence_bleu, pairwise=pairwise_bleu
)
