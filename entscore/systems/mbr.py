"""Minimum Bayes risk: of a story's candidates, the one with the highest expected utility."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entscore.errors import InputError
from entscore.metrics.base import Case, Measure
from entscore.metrics.bertscore import BertScore
from entscore.metrics.bleu import pairwise_bleu
from entscore.metrics.entailment import Entailment
from entscore.metrics.hmean import harmonic_mean
from entscore.settings import Settings, check_choice
from entscore.stats.arrays import Floats
from entscore.stats.resampling import TIE
from entscore.stories import Candidates, Story
from entscore.support.notes import Notes
from entscore.support.progress import progress
from entscore.support.text import is_blank, split_sentences

UTILITIES = ("bleu", "bertscore", "exact", "hmean")
_MEASURES = {"bertscore": {"bertscore"}, "hmean": {"entscore"}}


@dataclass(frozen=True)
class Pool:
    """Distinct texts with their weights. They follow `context` and the sentences in `chosen`."""

    weights: dict[str, float]
    context: str
    chosen: str = ""


def weigh(candidates: Candidates) -> dict[str, float]:
    """By counts, or by each distinct text's probability: never both."""
    if candidates.logprobs is None:
        return dict(Counter(candidates.texts))
    best: dict[str, float] = {}
    for text, logprob in zip(candidates.texts, candidates.logprobs, strict=True):
        best[text] = max(logprob, best.get(text, -np.inf))
    return {text: float(np.exp(value - max(candidates.logprobs))) for text, value in best.items()}


class Selector:
    def __init__(self, utility: str, settings: Settings, notes: Notes) -> None:
        check_choice("--utility", utility, UTILITIES)
        settings.refuse_unused(_MEASURES.get(utility, set()))
        if settings.idf or settings.bertscore_references:
            raise InputError("--idf and --bertscore-references need references; mbr reads none.")
        self._utility, self._notes = utility, notes
        self._bertscore, self._judge = BertScore(settings), Entailment(settings)

    def describe(self) -> str:
        measures: dict[str, Measure] = {"bertscore": self._bertscore, "hmean": self._judge}
        measure = measures.get(self._utility)
        parts = {"utility": self._utility, **(measure.describe() if measure else {})}
        return " ".join(f"{name}={value}" for name, value in parts.items())

    def select(self, rows: Sequence[Candidates], by_sentence: bool) -> list[str]:
        for row in rows:
            if self._utility == "hmean" and not row.story.context:
                raise InputError(f"{row.story.place}: the hmean utility needs the story's context.")
        if not by_sentence:
            return self._best([Pool(weigh(row), row.story.context) for row in rows])
        slots, chosen = [_by_sentence(weigh(row)) for row in rows], [""] * len(rows)
        for place in range(max(map(len, slots))):
            going = [index for index, sentences in enumerate(slots) if place < len(sentences)]
            pools = [Pool(slots[i][place], rows[i].story.context, chosen[i]) for i in going]
            for index, sentence in zip(going, self._best(pools), strict=True):
                chosen[index] = f"{chosen[index]} {sentence}".lstrip()
        return chosen

    def _best(self, pools: Sequence[Pool]) -> list[str]:
        """Of equally good texts, the first."""
        best = []
        with progress("mbr", len(pools), "stories") as bar:
            for pool in pools:
                values = self._expected(pool) if len(pool.weights) > 1 else np.zeros(1)
                best.append(list(pool.weights)[int(np.argmax(values >= values.max() - TIE))])
                bar.update()
        return best

    def _expected(self, pool: Pool) -> Floats:
        chances = np.array(list(pool.weights.values())) / sum(pool.weights.values())
        if self._utility == "exact":
            return chances
        texts = ["" if is_blank(text) else text for text in pool.weights]
        if self._utility == "bertscore":
            cases = [Case(Story(references=(other,)), text) for text in texts for other in texts]
            scores = [m.statistics[0] for m in self._bertscore.measure(cases, (), self._notes)]
            return np.reshape(scores, (len(texts), -1)) @ chances
        bleu = pairwise_bleu(texts) @ chances
        if self._utility == "bleu":
            return bleu
        pairs = [(pool.context, f"{pool.chosen} {text}".strip()) for text in texts]
        return harmonic_mean(bleu, 100 * np.array(self._judge.judge(pairs, self._notes))[:, 0])


def _by_sentence(weights: dict[str, float]) -> list[dict[str, float]]:
    """Each place's sentences, from the texts whose number of sentences has the most weight."""
    split = {text: split_sentences(text) for text in weights}
    lengths: dict[int, float] = {}
    for text, sentences in split.items():
        lengths[len(sentences)] = lengths.get(len(sentences), 0) + weights[text]
    slots: list[dict[str, float]] = [{} for _ in range(max(lengths, key=lambda n: lengths[n]))]
    for text, sentences in split.items():
        if len(sentences) == len(slots):
            for slot, sentence in zip(slots, sentences, strict=True):
                slot[sentence] = slot.get(sentence, 0) + weights[text]
    return slots
