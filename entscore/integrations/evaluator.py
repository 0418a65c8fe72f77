"""The evaluate-style object that `entscore.load` returns."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from entscore.checks.alignment import check_transposed
from entscore.checks.predictions import check_run
from entscore.checks.references import counts_words
from entscore.errors import InputError
from entscore.io.predictions.batch import as_run, read_batch
from entscore.io.predictions.options import Reading
from entscore.metrics import Choice
from entscore.scoring.measured import refuse_cut
from entscore.scoring.scorer import Scorer
from entscore.settings import Settings
from entscore.stories import Story
from entscore.support.notes import Notes

Column = Iterable[Any] | None


class Evaluator:
    """Scores lists of endings. Its models load on first use and stay loaded."""

    def __init__(
        self, metrics: Choice, reading: Reading, numbers_only: bool, settings: Settings
    ) -> None:
        self._scorer = Scorer(metrics, settings)
        self._arguments = metrics, reading, numbers_only, settings
        self._reading = replace(reading, counts_words=counts_words(self._scorer.metrics))
        self._numbers_only = numbers_only
        self._added: list[tuple[Story, str]] = []
        self._added_notes = Notes()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy keeps what was added, and loads its own models."""
        return (
            Evaluator,
            self._arguments,
            {"_added": self._added, "_added_notes": self._added_notes},
        )

    def _read(self, notes: Notes, **inputs: Column) -> list[tuple[Story, str]]:
        batch = read_batch(notes, **inputs)
        check_transposed(batch, self._reading, notes)
        return batch

    def add_batch(
        self,
        *,
        predictions: Iterable[Any],
        references: Column = None,
        contexts: Column = None,
        original_endings: Column = None,
        initials: Column = None,
    ) -> None:
        """Keep stories for the next `compute`. A batch that is refused adds nothing."""
        self._added += self._read(
            self._added_notes,
            predictions=predictions,
            references=references,
            contexts=contexts,
            original_endings=original_endings,
            initials=initials,
        )

    def compute(
        self,
        *,
        predictions: Column = None,
        references: Column = None,
        contexts: Column = None,
        original_endings: Column = None,
        initials: Column = None,
    ) -> dict[str, Any]:
        """Score what was added and what is given here, each item as a story of its own.

        Returns each metric's corpus score, `signature`, `keys`, `failures`, `per_story` and
        `warnings`. A metric that lacks its input is left out. After an error, what was added
        is still there.
        """
        notes, batch = Notes(), self._added
        notes.messages += self._added_notes.messages
        inputs = {
            "predictions": predictions,
            "references": references,
            "contexts": contexts,
            "original_endings": original_endings,
            "initials": initials,
        }
        if any(values is not None for values in inputs.values()):
            batch = batch + self._read(notes, **inputs)
        if not batch:
            raise InputError("There is nothing to score. Give predictions, or call add_batch.")
        system = check_run(as_run(batch), self._reading, notes)
        metrics = self._scorer.computable(system.stories, notes, insist=False)
        signature = self._scorer.signature(
            system.stories, metrics, {"input": self._reading.signature}
        )
        [measured] = self._scorer.measure([system], metrics, notes)
        if not self._reading.force:
            refuse_cut([measured])
        self._added, self._added_notes = [], Notes()
        scores = {metric.name: measured.score(metric) for metric in self._scorer.records(metrics)}
        if self._numbers_only:
            return scores
        per_story: dict[str, Any] = {
            name: own.tolist() for name, own in measured.story_scores.items()
        }
        verdicts = {"sentences": measured.sentences, "reason": measured.reasons}
        return {
            **scores,
            "signature": str(signature),
            "keys": dict(signature.keys),
            "failures": dict(system.failures),
            "per_story": per_story | {name: own for name, own in verdicts.items() if own},
            "warnings": notes.messages,
        }
