"""BLEU, with sacrebleu's tokens and formula."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
import sacrebleu

from entscore.metrics.base import Measure, Measurement, Measurer, Metric
from entscore.metrics.words import words
from entscore.stats.arrays import Floats
from entscore.stories import Case, Story
from entscore.support.notes import Notes

COLUMNS = 10
_ORDERS = range(1, 5)
_CASES_AT_ONCE = 512
Words = tuple[str, ...]


class _Counts(Measurer):
    def describe(self) -> dict[str, str]:
        return {"tok": "13a", "case": "mixed", "smooth": "exp", "sacrebleu": sacrebleu.__version__}

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        return list(map(Measurement, bleu_counts(cases).tolist()))


def bleu_counts(cases: Sequence[Case]) -> Floats:
    """sacrebleu's statistics: matched and total n-grams of four orders, then both lengths."""
    # Blocks keep the arrays small. Cases that share references go into one, to share that work.
    order = sorted(range(len(cases)), key=lambda index: cases[index].story.references)
    counts = np.empty((len(cases), COLUMNS))
    for start in range(0, len(cases), _CASES_AT_ONCE):
        block = order[start : start + _CASES_AT_ONCE]
        counts[block] = _count_block([cases[index] for index in block])
    return counts


def _count_block(cases: Sequence[Case]) -> Floats:
    sets: dict[tuple[str, ...], int] = {}
    set_of = [sets.setdefault(case.story.references, len(sets)) for case in cases]
    texts = list(map(words, chain((case.prediction for case in cases), *sets)))
    groups = set_of + [group for references, group in sets.items() for _ in references]
    lengths = np.array(list(map(len, texts[: len(cases)])), float)
    choices = [sorted(len(words(text)) for text in references) for references in sets]
    most = max(map(len, choices))
    targets = np.array([row + row[-1:] * (most - len(row)) for row in choices])[set_of]
    closest = targets[range(len(cases)), abs(targets - lengths[:, None]).argmin(1)]
    totals = np.maximum(lengths[:, None] - np.array(_ORDERS) + 1, 0)
    return np.column_stack([*_matches(texts, groups, len(cases)), totals, lengths, closest])


def _matches(texts: list[Words], groups: list[int], predictions: int) -> list[Floats]:
    """By order, each of the first texts' n-grams that are in a later text of its group, clipped."""
    ids: dict[str, int] = defaultdict(count().__next__)
    tokens = np.fromiter(map(ids.__getitem__, chain.from_iterable(texts)), np.int64)
    lengths = np.array(list(map(len, texts)))
    text_at, ends = np.repeat(np.arange(len(texts)), lengths), lengths.cumsum()
    # Where each n-gram starts, and a number that it shares only with its equals in its group.
    starts, grams = np.arange(len(tokens)), np.array(groups)[text_at]
    matches: list[Floats] = []
    for order in _ORDERS:
        is_whole = starts + order <= ends[text_at[starts]]
        starts = starts[is_whole]
        keys = grams[is_whole] * len(ids) + tokens[starts + order - 1]
        # Stable, so that an n-gram's occurrences in one text stay together.
        ranks = keys.argsort(kind="stable")
        starts, grams = starts[ranks], (np.diff(keys[ranks], prepend=-1) > 0).cumsum()
        firsts = np.flatnonzero(np.diff(grams * len(texts) + text_at[starts], prepend=-1))
        times, gram, text = (
            np.diff(firsts, append=len(starts)),
            grams[firsts],
            text_at[starts[firsts]],
        )
        allowed, is_reference = np.zeros(len(starts) + 1, np.int64), text >= predictions
        np.maximum.at(allowed, gram[is_reference], times[is_reference])
        clipped = np.bincount(text, np.minimum(times, allowed[gram]), len(texts))
        matches.append(clipped[:predictions].astype(float))
    return matches


def corpus_bleu(totals: Floats, *, effective_order: bool = False) -> Floats:
    """sacrebleu's formula, for many rows at once."""
    matched, total, length, target = totals[:, :4], totals[:, 4:8], totals[:, 8], totals[:, 9]
    # Totals from which others were subtracted can be a rounding error away from 0.
    has_match, has_grams = matched > 1e-9, total > 1e-9
    smoothed = np.where(has_match, matched, 0.5 ** (~has_match).cumsum(1))
    logs = np.log(smoothed / np.where(has_grams, total, smoothed)).sum(1)
    brevity = np.minimum(0, 1 - target / np.maximum(length, 1e-9))
    is_scored = has_match.any(1) & (effective_order | has_grams.all(1))
    scores = 100 * np.exp(brevity + logs / np.maximum(has_grams.sum(1), 1))
    return np.where(is_scored, np.minimum(scores, 100.0), 0.0)


def sentence_bleu(rows: Floats) -> Floats:
    return corpus_bleu(rows, effective_order=True)


def pairwise_bleu(texts: Sequence[str]) -> Floats:
    """Each text's sentence BLEU (rows) against each text (columns), a whole matrix at a time."""
    tokens = list(map(words, texts))
    lengths = np.array([len(text) for text in tokens], float)[:, None]
    matched = [_shared_grams(tokens, order) for order in _ORDERS]
    totals = [np.maximum(lengths - order + 1, 0) for order in _ORDERS]
    columns = np.array(np.broadcast_arrays(*matched, *totals, lengths, lengths.T))
    return sentence_bleu(columns.reshape(COLUMNS, -1).T).reshape(len(texts), len(texts))


def _shared_grams(texts: list[Words], order: int) -> Floats:
    """With a column for each occurrence of an n-gram, a dot product gives the clipped count."""
    from scipy.sparse import csr_array

    places: dict[object, int] = {}
    cells = [
        (row, places.setdefault((gram, occurrence), len(places)))
        for row, tokens in enumerate(texts)
        for gram, times in Counter(zip(*(tokens[i:] for i in range(order)), strict=False)).items()
        for occurrence in range(times)
    ]
    rows, columns = np.array(cells, int).reshape(-1, 2).T
    present = csr_array((np.ones(len(cells)), (rows, columns)), (len(texts), len(places) + 1))
    return (present @ present.T).toarray()


COUNTS = Measure("bleu", _Counts, COLUMNS)
METRIC = Metric(
    "bleu", "BLEU", ("references",), (COUNTS,), corpus_bleu, sentence_bleu, pairwise=pairwise_bleu
)
