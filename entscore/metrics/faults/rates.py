"""The shares of endings with a leftover, a new error and a needless edit."""

from collections.abc import Sequence
from typing import Any

from entscore.judge.verdict import Judge, Verdict
from entscore.metrics.base import Measure, Measurement, Measurer, Metric
from entscore.metrics.entailment import FIT
from entscore.metrics.faults.conflicts import LEFTOVER, NEW_ERROR, conflicting, conflicts
from entscore.metrics.faults.needless import NEEDLESS_EDIT, is_needless, restorations
from entscore.metrics.faults.thresholds import described
from entscore.stories import Case, Story
from entscore.support.notes import Notes
from entscore.support.text import split_sentences

_NEEDS = ("context", "original_ending")


def sentence_verdicts(
    case: Case, verdict: Verdict, needless: Sequence[int] = ()
) -> list[dict[str, Any]]:
    """As users get them. Without the original ending, no fault can be named."""
    case = case.with_only(_NEEDS)
    story, faults = case.story, dict.fromkeys(needless, NEEDLESS_EDIT)
    if story.original_ending:
        faults |= conflicts(story.context, story.original_ending, case.prediction, verdict)
    return [
        {"text": text, "fit": 100 * verdict.sentences[place], "fault": faults.get(place)}
        for place, text in enumerate(split_sentences(case.prediction) if verdict.sentences else [])
    ]


def needless_edits(cases: Sequence[Case], judge: Judge, notes: Notes) -> list[list[int]]:
    """The places of each ending's needless edits. A sentence that conflicts has a worse fault."""
    verdicts = judge.judge(cases, notes)
    trials = [
        (index, restored)
        for index, (case, verdict) in enumerate(zip(cases, verdicts, strict=True))
        for restored in restorations(case.story.original_ending, case.prediction)
        if set(restored.places).isdisjoint(conflicting(verdict))
    ]
    tried = judge.judge([Case(cases[index].story, text) for index, (text, _) in trials], notes)
    found: list[list[int]] = [[] for _ in cases]
    for (index, restored), verdict in zip(trials, tried, strict=True):
        if is_needless(verdicts[index].fit, verdict.fit):
            found[index] += restored.places
    return found


class _Conflicts(Measurer):
    def __init__(self, judge: Judge, kind: str) -> None:
        self._judge, self._kind = judge, kind

    def describe(self) -> dict[str, str]:
        return described("overlap", "sentence", "ending", "kept")

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        judged = zip(cases, self._judge.judge(cases, notes), strict=True)
        return [Measurement((self._kind in self._kinds(*pair), 1)) for pair in judged]

    def _kinds(self, case: Case, verdict: Verdict) -> set[str]:
        # Otherwise a system could lower its rates by writing nothing.
        if not case.prediction:
            return {NEW_ERROR}
        story = case.story
        return {*conflicts(story.context, story.original_ending, case.prediction, verdict).values()}


class _NeedlessEdits(Measurer):
    def __init__(self, judge: Judge) -> None:
        self._judge = judge

    def describe(self) -> dict[str, str]:
        return described("overlap", "sentence", "ending", "restored", "loss")

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        found = needless_edits(cases, self._judge, notes)
        return [Measurement((bool(places), 1), needless=places) for places in found]


def _rate(name: str, title: str, measurer: type[Measurer], *arguments: str) -> Metric:
    # FIT puts the judge in the signature. The score reads the first two columns alone.
    measures = (Measure(name, measurer, arguments=arguments, is_judged=True), FIT)
    return Metric(name, title, _NEEDS, measures, direction=-1, reads_sentences=True)


LEFTOVER_RATE = _rate("leftover_rate", "Leftovers", _Conflicts, LEFTOVER)
NEW_ERROR_RATE = _rate("new_error_rate", "New errors", _Conflicts, NEW_ERROR)
NEEDLESS_EDIT_RATE = _rate("needless_edit_rate", "Needless edits", _NeedlessEdits)
