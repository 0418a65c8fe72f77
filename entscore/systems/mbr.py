"""Minimum Bayes risk: of a story's candidates, the one with the highest expected utility."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from entscore.errors import InputError
from entscore.metrics import Wanted
from entscore.metrics.base import Metric
from entscore.scoring.scorer import Scorer
from entscore.settings import Settings
from entscore.stats.arrays import Floats
from entscore.stats.resampling import TIE
from entscore.stories import Candidates, Case, Story
from entscore.support.notes import Notes
from entscore.support.progress import progress
from entscore.support.spelling import option
from entscore.support.text import is_blank, plain_quotes, split_sentences

# The one utility that is no metric: 1 for the same text, and otherwise 0.
EXACT = "exact"


@dataclass(frozen=True)
class Pool:
    """Distinct texts with their weights. They follow the sentences in `chosen`."""

    weights: dict[str, float]
    story: Story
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
    """The candidates stand in for the references. A metric that needs none scores each alone."""

    def __init__(self, utility: Wanted, settings: Settings, notes: Notes) -> None:
        if settings.idf or settings.bertscore_references:
            raise InputError(
                f"{option('idf')} and {option('bertscore_references')} need references; "
                "mbr reads none."
            )
        self._notes = notes
        self._scorer = None if utility == EXACT else Scorer([utility], settings)
        self._names = list(self._scorer.metrics) if self._scorer else []
        if self._scorer is None:
            settings.refuse_unused(())
        elif len(self._names) > 1:
            raise InputError(f"{option('utility')} is one metric, and {utility} is several.")
        self.needs = self._scorer.needs(self._names) - {"references"} if self._scorer else set()
        self.uses_judge = bool(self._scorer and self._scorer.uses_judge(self._names))

    def describe(self) -> str:
        measures = self._scorer.describe(self._names).values() if self._scorer else ()
        settings = (f"{name}={value}" for part in measures for name, value in part.items())
        return " ".join([f"utility={''.join(self._names) or EXACT}", *settings])

    def select(self, rows: Sequence[Candidates], by_sentence: bool) -> list[str]:
        for row, field in product(rows, sorted(self.needs)):
            if not getattr(row.story, field):
                raise InputError(
                    f"{row.story.place}: the {self._names[0]} utility needs the story's "
                    f"{field.replace('_', ' ')}."
                )
        if not by_sentence:
            return self._best([Pool(weigh(row), row.story) for row in rows])
        if "original_ending" in self.needs:
            raise InputError(
                f"{self._names[0]} compares with the whole original ending, so it cannot choose "
                f"each sentence apart. Drop {option('by_sentence', True)}."
            )
        slots, chosen = [_by_sentence(weigh(row)) for row in rows], [""] * len(rows)
        for place in range(max(map(len, slots))):
            going = [index for index, sentences in enumerate(slots) if place < len(sentences)]
            pools = [Pool(slots[i][place], rows[i].story, chosen[i]) for i in going]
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
        scorer, texts = self._scorer, ["" if is_blank(t) else plain_quotes(t) for t in pool.weights]
        if scorer is None:
            return chances

        def score(metric: Metric, cases: list[Case]) -> Floats:
            statistics, _ = scorer.statistics(cases, (), [metric], self._notes)
            return metric.score_each(statistics)

        def utility(metric: Metric) -> Floats:
            if metric.expected:
                return metric.expected(utility)
            if metric.pairwise:
                return metric.pairwise(texts) @ chances
            if "references" not in metric.needs:
                return score(
                    metric, [Case(pool.story, f"{pool.chosen} {t}".strip()) for t in texts]
                )
            rivals = [replace(pool.story, references=(other,)) for other in texts]
            cases = [Case(story, text) for text in texts for story in rivals]
            return score(metric, cases).reshape(len(texts), -1) @ chances

        [metric] = scorer.metrics.values()
        return -utility(metric) if metric.direction < 0 else utility(metric)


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
