"""How well a judge agrees with the labels of endings that were read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from entscore.io.labelled import DOUBTFUL, Labelled
from entscore.judge.verdict import Judge
from entscore.scoring.comparison import Resampling
from entscore.stats.arrays import Estimate, Floats, Labels
from entscore.stats.classification import auc_interval, share_interval
from entscore.support.notes import Notes

ALL = "all"


class Agreement(NamedTuple):
    """The AUCs need both kinds of label, and that of sentences a judge that reads them."""

    size: int
    figures: dict[str, Estimate]


def agreement_by_source(
    endings: Sequence[Labelled], judge: Judge, options: Resampling, notes: Notes
) -> dict[str, Agreement]:
    verdicts = judge.judge([ending.case for ending in endings], notes)
    scores = np.array([verdict.fit for verdict in verdicts])
    fits = np.array([ending.fits for ending in endings])
    sentences = [
        (index, chance, label)
        for index, (ending, verdict) in enumerate(zip(endings, verdicts, strict=True))
        for chance, label in zip(verdict.sentences, ending.sentences, strict=False)
        if label != DOUBTFUL
    ]
    owners, chances, labels = np.array(sentences).reshape(-1, 3).T
    sources = np.array([ending.source for ending in endings])
    draws = (options.resamples, options.seed)

    def agreement(chosen: Labels) -> Agreement:
        figures = {
            "fit": share_interval(fits[chosen].astype(float), *draws),
            "entscore": share_interval(scores[chosen], *draws),
        }
        own = chosen[owners.astype(int)]
        ranked: dict[str, tuple[Floats, Labels, Floats]] = {
            "auc": (scores[chosen], fits[chosen], np.arange(chosen.sum(), dtype=float)),
            "sentence_auc": (chances[own], labels[own] > DOUBTFUL, owners[own]),
        }
        for name, (values, is_yes, ending_of) in ranked.items():
            if is_yes.any() and not is_yes.all():
                figures[name] = auc_interval(values, is_yes, ending_of, *draws)
        return Agreement(int(chosen.sum()), figures)

    parts = {name: sources == name for name in sorted(set(sources.tolist()))}
    return {name: agreement(part) for name, part in {ALL: np.ones_like(fits), **parts}.items()}
