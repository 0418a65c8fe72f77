"""Systems to per-story statistics, for whichever metrics their stories allow."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from entscore.errors import InputError
from entscore.metrics import MEASURES, METRICS, measures_of, parse_metrics, statistics_of
from entscore.metrics.base import Case
from entscore.scoring.signature import Parts, Signature, describe_stories
from entscore.settings import Settings
from entscore.stats.arrays import Floats, Labels
from entscore.stories import Story, System
from entscore.support.notes import Notes
from entscore.support.text import count_of, is_blank
from entscore.support.workers import Workers

_FIELD_NAMES = {
    "references": "usable reference",
    "context": "context (premise and counterfactual)",
    "original_ending": "original ending",
}


class Entrant(NamedTuple):
    """A system as it is measured: for each story, the cases whose statistics are averaged."""

    system: System
    folds: Sequence[Sequence[Case]]
    is_tested: bool = True

    @classmethod
    def of(cls, system: System) -> "Entrant":
        pairs = zip(system.stories, system.predictions, strict=True)
        return cls(system, [[Case(story, prediction)] for story, prediction in pairs])


@dataclass(frozen=True)
class Measured:
    """Statistics by measure and scores by metric, a row for each of the system's stories."""

    system: System
    statistics: dict[str, Floats]
    story_scores: dict[str, Floats]
    was_cut: Labels
    is_tested: bool = True

    def score(self, metric: str) -> float:
        totals = statistics_of(metric, self.statistics).sum(0, keepdims=True)
        return float(METRICS[metric].score(totals)[0])


class Scorer:
    """Holds the models, each loaded on first use."""

    def __init__(
        self,
        metrics: str | Iterable[str] | None,
        settings: Settings,
        workers: Workers | None = None,
    ) -> None:
        self.metrics, self._were_named = parse_metrics(metrics), metrics is not None
        settings.refuse_unused(set(measures_of(self.metrics)))
        self.titles = {name: METRICS[name].title for name in self.metrics}
        self._workers = workers or Workers()
        self._settings = settings
        placed = replace(settings, device=self._workers.device or settings.device)
        self._measures = {n: MEASURES[n](placed) for n in measures_of(self.metrics)}

    def computable(self, stories: Sequence[Story], notes: Notes, *, insist: bool) -> list[str]:
        """The metrics that the stories allow. With `insist`, a named one may not be left out."""
        metrics = list(self.metrics)
        for field, words in _FIELD_NAMES.items():
            needing = [name for name in metrics if field in METRICS[name].needs]
            lacking = [story for story in stories if not getattr(story, field)]
            if not (needing and lacking):
                continue
            # Where some stories have it, the rest have lost it. Only the edit metrics are optional.
            is_patchy = len(lacking) < len(stories) and field != "original_ending"
            if is_patchy or (insist and self._were_named):
                raise InputError(
                    f"{lacking[0].place}: this story has no {words} ({len(lacking):,} of "
                    f"{len(stories):,} have none). Add it, or leave {', '.join(needing)} out of "
                    "--metrics."
                )
            notes.add(
                f"Left out {', '.join(needing)}: no {words} for {len(lacking):,} of "
                f"{count_of(len(stories), 'story', 'stories')}."
            )
            metrics = [name for name in metrics if name not in needing]
        if insist:
            self._settings.refuse_unused(set(measures_of(metrics)))
        if "references" in _needs(metrics):
            _note_uneven(stories, notes)
        bare = [story for story in stories if not story.premise]
        if "context" in _needs(metrics) and 0 < len(bare) < len(stories):
            notes.add(f"{bare[0].place}: no premise, in {len(bare):,} of {len(stories):,} stories.")
        return metrics

    def signature(
        self, stories: Sequence[Story], metrics: Sequence[str], other: Parts, **protocol: str
    ) -> Signature:
        decisive = {"data": {**describe_stories(stories, _needs(metrics)), **protocol}}
        decisive.update({name: self._measures[name].describe() for name in measures_of(metrics)})
        if "hmean" in metrics:
            decisive["hmean"] = {"of": "bleu+entscore"}
        return Signature(decisive, other)

    def measure(
        self, entrants: Sequence[Entrant], metrics: Sequence[str], notes: Notes
    ) -> list[Measured]:
        """Measure all systems at once, so that what they share is computed once."""
        self._check_device(metrics)
        folds = [[list(map(_blanked, story)) for story in entrant.folds] for entrant in entrants]
        distinct = {case: None for system in folds for story in system for case in story}
        # A story's cases lie together, so that its texts are encoded once and soon let go.
        cases = sorted(distinct, key=lambda case: (case.story.content, case.prediction))
        corpus, own = entrants[0].system.stories, self._workers.share(cases)
        rows, was_cut = {}, np.zeros(len(cases), bool)
        for name in measures_of(metrics):
            results = self._workers.gather(self._measures[name].measure(own, corpus, notes))
            rows[name] = np.array([result.statistics for result in results], float)
            was_cut |= np.array([result.was_cut for result in results])
        scores = {name: METRICS[name].story_score(statistics_of(name, rows)) for name in metrics}
        row_of = {case: index for index, case in enumerate(cases)}
        measured = []
        for entrant, stories in zip(entrants, folds, strict=True):
            groups = [[row_of[case] for case in story] for story in stories]
            measured.append(
                Measured(
                    entrant.system,
                    {name: _means(values, groups) for name, values in rows.items()},
                    {name: _means(values, groups) for name, values in scores.items()},
                    _means(was_cut.astype(float), groups) > 0,
                    entrant.is_tested,
                )
            )
            _note_empty_and_cut(measured[-1], notes)
        return measured

    def _check_device(self, metrics: Sequence[str]) -> None:
        """A device that is not there is refused even when the cache holds every score."""
        is_neural = {"bertscore", "entscore"} & set(measures_of(metrics))
        if is_neural and self._settings.device not in (None, "auto", "cpu"):
            from entscore.models.loading import choose_device

            choose_device(self._settings.device)


def _needs(metrics: Iterable[str]) -> set[str]:
    return {field for name in metrics for field in METRICS[name].needs}


def _blanked(case: Case) -> Case:
    return case._replace(prediction="") if is_blank(case.prediction) else case


def _means(values: Floats, groups: list[list[int]]) -> Floats:
    sizes = np.array([len(group) for group in groups])
    sums = np.add.reduceat(values[np.concatenate(groups)], sizes.cumsum() - sizes)
    return (sums.T / sizes).T


def _note_uneven(stories: Sequence[Story], notes: Notes) -> None:
    counts = Counter(len(story.references) for story in stories)
    if len(counts) > 1:
        spread = ", ".join(f"{many:,} with {count}" for count, many in counts.most_common())
        notes.add(f"Stories have uneven numbers of references ({spread}). More raise BLEU.")


def _note_empty_and_cut(measured: Measured, notes: Notes) -> None:
    system = measured.system
    if empty := sum(map(is_blank, system.predictions)):
        notes.add(f"{system.name}: {count_of(empty, 'empty prediction')} scored 0, in the mean.")
    if cut := int(measured.was_cut.sum()):
        stories = count_of(cut, "story", "stories")
        notes.add(f"{system.name}: text was cut to a model's length in {stories}.")
