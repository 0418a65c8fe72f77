"""Systems to per-story statistics, for whichever metrics their stories allow."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from entscore.errors import InputError
from entscore.judge.loading import load_judge
from entscore.judge.verdict import Judge
from entscore.metrics import (
    Choice,
    check_names,
    choose_metrics,
    listed,
    measures_of,
    named_metrics,
    refuse_unused,
)
from entscore.metrics.base import Measure, Measurement, Measurer, Metric
from entscore.metrics.own import column_metric
from entscore.scoring.folds import cases_by_story
from entscore.scoring.measured import Measured
from entscore.scoring.shared_judge import SharedJudge
from entscore.scoring.signature import Parts, Signature, comparison_key, describe_stories
from entscore.settings import Settings
from entscore.stats.arrays import Floats, Integers
from entscore.stories import Case, Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of, is_blank, plain_quotes
from entscore.support.workers import Workers

_FIELD_NAMES = {
    "references": "usable reference",
    "context": "context (premise and counterfactual)",
    "initial": "initial sentence",
    "original_ending": "original ending",
}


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
        wanted = listed(metrics)
        chosen = [*choose_metrics(wanted), *map(column_metric, columns)]
        check_names(chosen)
        self.metrics = {metric.name: metric for metric in chosen}
        self.titles = {metric.name: metric.title for metric in chosen}
        self._named, self._columns = named_metrics(wanted), columns
        self._settings, self._workers = settings, workers or Workers()
        self._placed = replace(settings, device=self._workers.device or settings.device)
        self._built = {
            m: m.measurer(self._judge if m.is_judged else self._placed, *m.arguments)
            for m in measures_of(chosen)
        }
        refuse_unused(settings, self._options(self.metrics))

    @cached_property
    def _judge(self) -> SharedJudge:
        return SharedJudge(load_judge(self._placed))

    @property
    def judge(self) -> Judge:
        return self._judge.inner

    def records(self, metrics: Iterable[str]) -> list[Metric]:
        return [self.metrics[name] for name in metrics]

    def measurers(self, metrics: Iterable[str]) -> dict[Measure, Measurer]:
        return {measure: self._built[measure] for measure in measures_of(self.records(metrics))}

    def uses_judge(self, metrics: Iterable[str]) -> bool:
        return any(measure.is_judged for measure in self.measurers(metrics))

    def needs(self, metrics: Collection[str]) -> set[str]:
        """The fields of Story that these metrics read, or their judge."""
        own = {field for metric in self.records(metrics) for field in metric.needs}
        return own | {*self.judge.needs} if self.uses_judge(metrics) else own

    def computable(self, stories: Sequence[Story], notes: Notes, *, insist: bool) -> list[str]:
        """The metrics that the stories and the judge allow.

        With `insist`, a named one may not be left out. A named rate of faults never may.
        """
        metrics = list(self.metrics)
        for field, words in _FIELD_NAMES.items():
            needing = [name for name in metrics if field in self.needs([name])]
            lacking = [story for story in stories if not getattr(story, field)] if needing else []
            if not lacking:
                continue
            faults = {name for name in needing if self.metrics[name].reads_sentences}
            # Where some stories have it, the rest have lost it. Only the edit metrics are optional.
            is_patchy = len(lacking) < len(stories) and field != "original_ending"
            if is_patchy or self._named & (set(needing) if insist else faults):
                raise InputError(
                    f"{lacking[0].place}: this story has no {words} ({len(lacking):,} of "
                    f"{len(stories):,} have none). Add it, or leave {', '.join(needing)} out of "
                    f"{option('metrics')}."
                )
            if others := [name for name in needing if name not in faults]:
                notes.add(
                    f"Left out {', '.join(others)}: no {words} for {len(lacking):,} of "
                    f"{count_of(len(stories), 'story', 'stories')}."
                )
            metrics = [name for name in metrics if name not in needing]
        beyond = self._beyond_the_judge(self.records(metrics), self._named)
        metrics = [name for name in metrics if name not in beyond]
        if insist:
            refuse_unused(self._settings, self._options(metrics))
        _note_uneven(stories, self.needs(metrics), notes)
        return metrics

    def signature(
        self, stories: Sequence[Story], metrics: Sequence[str], other: Parts, **protocol: str
    ) -> Signature:
        """`protocol` says how the references were used."""
        needs = {name: frozenset(self.needs([name])) for name in metrics}
        whole = frozenset(self.needs(metrics))
        data = {fields: describe_stories(stories, fields) for fields in {whole, *needs.values()}}

        def own_key(name: str) -> str | None:
            # A metric that reads no part of a story is still tied to the stories.
            fields = needs[name]
            read = data[fields] if fields else describe_stories(stories, {"context", "references"})
            used = protocol if "references" in fields else {}
            return comparison_key({"data": {**read, **used}, **self.describe([name])})

        # Nothing is known of how a column's scores were made.
        keys = {name: None if name in self._columns else own_key(name) for name in metrics}
        return Signature(
            {"data": {**data[whole], **protocol}, **self.describe(metrics)}, other, keys
        )

    def describe(self, metrics: Sequence[str]) -> Parts:
        measurers = self.measurers(metrics).items()
        formulas = {m.name: m.formula for m in self.records(metrics) if m.formula}
        return {**{measure.name: built.describe() for measure, built in measurers}, **formulas}

    def measure(
        self,
        systems: Sequence[System],
        metrics: Sequence[str],
        notes: Notes,
        known: Mapping[str, Floats] | None = None,
        *,
        leave_one_out: bool = False,
    ) -> list[Measured]:
        """Measure all systems at once, so that what they share is computed once.

        `known` holds the tables that need no measuring, of one system with one case a story.
        """
        folds = [cases_by_story(system, leave_one_out) for system in systems]
        cases = [case for stories in folds for story in stories for case in story]
        records = self.records(metrics)
        rows, found = self.statistics(cases, systems[0].stories, records, notes, known)
        scores = {metric.name: metric.score_each(rows) for metric in records}
        was_cut = np.zeros(len(cases))
        for table in found.values():
            was_cut += [one.was_cut for one in table]
        judged = [found[m] for m in found if m.is_judged and self.judge.reads_sentences]
        measured, start = [], 0
        for system, stories in zip(systems, folds, strict=True):
            bounds = start + np.cumsum([0, *map(len, stories)])
            firsts, start = bounds[:-1], bounds[-1]
            verdicts = [v for table in judged for i in firsts if (v := table[i].verdict)]
            needless = {
                story: places
                for table in judged
                for story, i in enumerate(firsts)
                if (places := table[i].needless)
            }
            measured.append(
                Measured(
                    system,
                    {name: _means(values, bounds) for name, values in rows.items()},
                    {name: _means(values, bounds) for name, values in scores.items()},
                    _means(was_cut, bounds) > 0,
                    verdicts or None,
                    needless,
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
    ) -> tuple[dict[str, Floats], dict[Measure, list[Measurement]]]:
        """Each table's row for each case, and the measurements that they were made from."""
        rows, found = dict(known or {}), {}
        measures = [measure for measure in measures_of(metrics) if measure.name not in rows]
        self._beyond_the_judge(metrics, {metric.name for metric in metrics})
        self._check_device(measures)
        own = self._workers.share(cases)
        try:
            # The judge takes most memory as it loads, so it loads before any other model.
            for measure in sorted(measures, key=lambda measure: not measure.is_judged):
                needs = {field for m in metrics if measure in m.measures for field in m.needs}
                needs.update(self.judge.needs if measure.is_judged else ())
                distinct, places = _distinct(own, needs)
                results = self._built[measure].measure(distinct, corpus, notes)
                found[measure] = self._workers.gather([results[place] for place in places])
                rows[measure.name] = np.array([one.statistics for one in found[measure]], float)
        finally:
            if any(measure.is_judged for measure in measures):
                self._judge.forget()
        for metric in metrics:
            if metric.join:
                rows[metric.name] = metric.join(np.hstack([rows[m.name] for m in metric.measures]))
        return rows, found

    def _beyond_the_judge(self, metrics: Iterable[Metric], required: set[str]) -> list[str]:
        """The metrics that need sentence verdicts, if the judge gives none."""
        beyond = [m.name for m in metrics if m.reads_sentences and not self.judge.reads_sentences]
        if refused := [name for name in beyond if name in required]:
            raise InputError(
                f"The judge '{self.judge.describe()['judge']}' gives no verdict on each sentence, "
                f"which {', '.join(refused)} needs. Choose a judge that does, such as reader, "
                f"with {option('judge')}."
            )
        return beyond

    def _options(self, metrics: Iterable[str]) -> set[str]:
        return {name for built in self.measurers(metrics).values() for name in built.options}

    def _check_device(self, measures: Iterable[Measure]) -> None:
        """A device that is not there is refused even when the cache holds every score."""
        is_neural = any("device" in self._built[measure].options for measure in measures)
        if is_neural and self._settings.device not in (None, "auto", "cpu"):
            from entscore.models.loading import choose_device

            choose_device(self._settings.device)


def _distinct(cases: Sequence[Case], needs: set[str]) -> tuple[list[Case], list[int]]:
    """Each case once, with only the fields in `needs`, and where each of `cases` is among them."""
    stories = {id(case.story): case.story for case in cases}
    shown: dict[Story, int] = {}
    # Stories are slow to hash, so they are numbered first.
    numbers = {key: shown.setdefault(s.with_only(needs), len(shown)) for key, s in stories.items()}
    seen: dict[tuple[int, str, tuple[tuple[str, float], ...]], int] = {}
    places = [
        seen.setdefault((numbers[id(story)], plain_quotes(prediction), own), len(seen))
        for story, prediction, own in cases
    ]
    numbered = list(shown)
    return [Case(numbered[number], prediction, own) for number, prediction, own in seen], places


def _means(values: Floats, bounds: Integers) -> Floats:
    """The mean of the rows from each bound to the next."""
    return (np.add.reduceat(values[: bounds[-1]], bounds[:-1]).T / np.diff(bounds)).T


def _note_uneven(stories: Sequence[Story], needs: set[str], notes: Notes) -> None:
    counts = Counter(len(story.references) for story in stories)
    if "references" in needs and len(counts) > 1:
        spread = ", ".join(f"{many:,} with {count}" for count, many in counts.most_common())
        notes.add(f"Stories have uneven numbers of references ({spread}). More raise BLEU.")
    bare = [story for story in stories if not story.premise]
    if "context" in needs and 0 < len(bare) < len(stories):
        notes.add(f"{bare[0].place}: no premise, in {len(bare):,} of {len(stories):,} stories.")


def _note_empty_and_cut(measured: Measured, notes: Notes) -> None:
    system = measured.system
    endings = chain(*system.samples) if system.samples else system.predictions
    if empty := sum(map(is_blank, endings)):
        predictions = count_of(empty, "empty prediction")
        notes.add(f"{system.name}: {predictions} kept in the mean, scored 0 by most metrics.")
    if cut := int(measured.was_cut.sum()):
        stories = count_of(cut, "story", "stories")
        notes.add(f"{system.name}: text was cut to a model's length in {stories}.")
