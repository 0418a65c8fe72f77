"""The evaluate-style object that `entscore.load` returns."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from entscore.checks.predictions import check_system
from entscore.errors import InputError
from entscore.io.predictions.batch import read_batch
from entscore.metrics import Choice
from entscore.scoring.scorer import Entrant, Scorer
from entscore.settings import Settings
from entscore.stories import Story, System
from entscore.support.notes import Notes

_INPUTS = ("predictions", "references", "contexts", "original_endings")
Column = Iterable[Any] | None


class Evaluator:
    """Scores lists of endings. Its models load on first use and stay loaded."""

    def __init__(
        self, metrics: Choice, clean: bool, numbers_only: bool, settings: Settings
    ) -> None:
        self._scorer = Scorer(metrics, settings)
        self._clean, self._numbers_only = clean, numbers_only
        self._added: list[tuple[Story, str]] = []
        self._added_notes = Notes()

    def add_batch(
        self,
        *,
        predictions: Iterable[Any],
        references: Column = None,
        contexts: Column = None,
        original_endings: Column = None,
    ) -> None:
        """Keep stories for the next `compute`. A batch that is refused adds nothing."""
        self._added += read_batch(
            self._added_notes,
            predictions=predictions,
            references=references,
            contexts=contexts,
            original_endings=original_endings,
        )

    def compute(
        self,
        *,
        predictions: Column = None,
        references: Column = None,
        contexts: Column = None,
        original_endings: Column = None,
    ) -> dict[str, Any]:
        """Score what was added and what is given here, each item as a story of its own.

        Returns each metric's corpus score, `signature`, `per_story` and `warnings`. A metric that
        lacks its input is left out. After an error, what was added is still there.
        """
        notes, batch = Notes(), self._added
        notes.messages += self._added_notes.messages
        inputs = dict(
            zip(_INPUTS, (predictions, references, contexts, original_endings), strict=True)
        )
        if any(values is not None for values in inputs.values()):
            batch = batch + read_batch(notes, **inputs)
        if not batch:
            raise InputError("There is nothing to score. Give predictions, or call add_batch.")
        stories = tuple(replace(story, place=f"item {i}") for i, (story, _) in enumerate(batch))
        system = System("predictions", stories, tuple(prediction for _, prediction in batch))
        system = check_system(system, self._clean, notes)
        metrics = self._scorer.computable(stories, notes, insist=False)
        other = {"input": {"clean": "yes"}} if self._clean else {}
        signature = self._scorer.signature(stories, metrics, other)
        [measured] = self._scorer.measure([Entrant.of(system)], metrics, notes)
        self._added, self._added_notes = [], Notes()
        scores = {metric.name: measured.score(metric) for metric in self._scorer.records(metrics)}
        if self._numbers_only:
            return scores
        return {
            **scores,
            "signature": str(signature),
            "per_story": {name: scores.tolist() for name, scores in measured.story_scores.items()},
            "warnings": notes.messages,
        }
