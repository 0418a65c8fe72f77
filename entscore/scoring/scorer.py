"""Systems to per-story statistics, for whichever metrics their stories allow."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from entscore.errors import InputError
from entscore.metrics import Choice, check_names, choose_metrics, measures_of, refuse_unused
from entscore.metrics.base import Measure, Measurer, Metric
from entscore.metrics.own import column_metric
from entscore.scoring.signature import Parts, Signature, describe_stories
from entscore.settings import Settings
from entscore.stats.arrays import Floats, Labels
from entscore.stories import Case, Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of, is_blank
from entscore.support.workers import Workers

Role = Literal["system", "control", "copy", "human"]
_FIELD_NAMES = {
    "references": "usable reference",
    "context": "context (premise and counterfactual)",
    "original_ending": "original ending",
}


class Entrant(NamedTuple):
    """A system as it is measured: for each story, the cases whose statistics are averaged."""

    system: System
    folds: Sequence[Sequence[Case]]
    role: Role = "system"

    @classmethod
    def of(cls, system: System, role: Role = "system") -> "Entrant":
        samples = system.samples or [(prediction,) for prediction in system.predictions]
        folds = []
        for index, (story, texts) in enumerate(zip(system.stories, samples, strict=True)):
            own = tuple((column, values[index]) for column, values in system.own_scores.items())
            folds.append([Case(story, text, own) for text in texts])
        return cls(system, folds, role)


@dataclass(frozen=True)
class Measured:
    """Tables of statistics, and scores by metric: a row for each of the system's stories."""

    system: System
    statistics: dict[str, Floats]
    story_scores: dict[str, Floats]
    was_cut: Labels
    role: Role = "system"

    def score(self, metric: Metric) -> float:
        return float(metric.score(metric.rows(self.statistics).sum(0, keepdims=True))[0])


class Scorer:
    """Holds the metrics' records, and their models, each loaded on first use."""

    def __init__(
        self,
        metrics: Choice,
        settings: Settings,
        workers: Workers | None = None,
        columns: Sequence[str] = (),
    ) -> None:
        """`columns` are those of scores that come with the predictions."""
        chosen = [*choose_metrics(metrics), *map(column_metric, columns)]
        check_names(chosen)
        self.metrics = {metric.name: metric for metric in chosen}
        self.titles = {metric.name: metric.title for metric in chosen}
        self._were_named, self._settings = metrics is not None, settings
        self._workers = workers or Workers()
        placed = replace(settings, device=self._workers.device or settings.device)
        self._built = {measure: measure.build(placed) for measure in measures_of(chosen)}
        refuse_unused(settings, self._built.values())

    def records(self, metrics: Iterable[str]) -> list[Metric]:
        return [self.metrics[name] for name in metrics]

    def measurers(self, metrics: Iterable[str]) -> dict[Measure, Measurer]:
        return {measure: self._built[measure] for measure in measures_of(self.records(metrics))}

    def uses_judge(self, metrics: Iterable[str]) -> bool:
        return any("judge" in measurer.options for measurer in self.measurers(metrics).values())

    def needs(self, metrics: Iterable[str]) -> set[str]:
        return {field for metric in self.records(metrics) for field in metric.needs}

    def computable(self, stories: Sequence[Story], notes: Notes, *, insist: bool) -> list[str]:
        """The metrics that the stories allow. With `insist`, a named one may not be left out."""
        metrics = list(self.metrics)
        for field, words in _FIELD_NAMES.items():
            needing = [name for name in metrics if field in self.metrics[name].needs]
            lacking = [story for story in stories if not getattr(story, field)]
            if not (needing and lacking):
                continue
            # Where some stories have it, the rest have lost it. Only the edit metrics are optional.
            is_patchy = len(lacking) < len(stories) and field != "original_ending"
            if is_patchy or (insist and self._were_named):
                raise InputError(
                    f"{lacking[0].place}: this story has no {words} ({len(lacking):,} of "
                    f"{len(stories):,} have none). Add it, or leave {', '.join(needing)} out of "
                    f"{option('metrics')}."
                )
            notes.add(
                f"Left out {', '.join(needing)}: no {words} for {len(lacking):,} of "
                f"{count_of(len(stories), 'story', 'stories')}."
            )
            metrics = [name for name in metrics if name not in needing]
        if insist:
            refuse_unused(self._settings, self.measurers(metrics).values())
        if "references" in self.needs(metrics):
            _note_uneven(stories, notes)
        bare = [story for story in stories if not story.premise]
        if "context" in self.needs(metrics) and 0 < len(bare) < len(stories):
            notes.add(f"{bare[0].place}: no premise, in {len(bare):,} of {len(stories):,} stories.")
        return metrics

    def signature(
        self, stories: Sequence[Story], metrics: Sequence[str], other: Parts, **protocol: str
    ) -> Signature:
        data = {**describe_stories(stories, self.needs(metrics)), **protocol}
        return Signature({"data": data, **self.describe(metrics)}, other)

    def describe(self, metrics: Sequence[str]) -> Parts:
        measurers = self.measurers(metrics).items()
        formulas = {m.name: m.formula for m in self.records(metrics) if m.formula}
        return {**{measure.name: built.describe() for measure, built in measurers}, **formulas}

    def measure(
        self,
        entrants: Sequence[Entrant],
        metrics: Sequence[str],
        notes: Notes,
        known: Mapping[str, Floats] | None = None,
    ) -> list[Measured]:
        """Measure all systems at once, so that what they share is computed once.

        `known` holds the tables that need no measuring, of one entrant with one case a story.
        """
        folds = [[list(map(_blanked, story)) for story in entrant.folds] for entrant in entrants]
        cases = list({case: None for system in folds for story in system for case in story})
        records = self.records(metrics)
        rows, was_cut = self.statistics(cases, entrants[0].system.stories, records, notes, known)
        scores = {metric.name: metric.score_each(rows) for metric in records}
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
                    entrant.role,
                )
            )
            _note_empty_and_cut(measured[-1], notes)
        return measured

    def statistics(
        self,
        cases: Sequence[Case],
        corpus: Sequence[Story],
        metrics: Sequence[Metric],
        notes: Notes,
        known: Mapping[str, Floats] | None = None,
    ) -> tuple[dict[str, Floats], Labels]:
        """Each table's row for each case, and whether a model had to cut the case's text."""
        rows, was_cut = dict(known or {}), np.zeros(len(cases), bool)
        measurers = {m: self._built[m] for m in measures_of(metrics) if m.name not in rows}
        self._check_device(measurers.values())
        own = self._workers.share(cases)
        for measure, measurer in measurers.items():
            needs = {field for m in metrics if measure in m.measures for field in m.needs}
            shown = [case._replace(story=case.story.with_only(needs)) for case in own]
            distinct = list(dict.fromkeys(shown))
            found = dict(zip(distinct, measurer.measure(distinct, corpus, notes), strict=True))
            results = self._workers.gather([found[case] for case in shown])
            rows[measure.name] = np.array([result.statistics for result in results], float)
            was_cut |= np.array([result.was_cut for result in results])
        for metric in metrics:
            if metric.join:
                rows[metric.name] = metric.join(np.hstack([rows[m.name] for m in metric.measures]))
        return rows, was_cut

    def _check_device(self, measurers: Iterable[Measurer]) -> None:
        """A device that is not there is refused even when the cache holds every score."""
        is_neural = any("device" in measurer.options for measurer in measurers)
        if is_neural and self._settings.device not in (None, "auto", "cpu"):
            from entscore.models.loading import choose_device

            choose_device(self._settings.device)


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
    if empty := sum(
        map(is_blank, chain(*system.samples) if system.samples else system.predictions)
    ):
        predictions = count_of(empty, "empty prediction")
        notes.add(f"{system.name}: {predictions} kept in the mean, scored 0 by most metrics.")
    if cut := int(measured.was_cut.sum()):
        stories = count_of(cut, "story", "stories")
        notes.add(f"{system.name}: text was cut to a model's length in {stories}.")
