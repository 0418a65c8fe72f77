"""BARTScore: how likely a summarising model finds the reference, given the prediction."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from entscore.metrics.base import Measure, Measurement, Measurer, Metric
from entscore.models.cached import Scored, cached_scores
from entscore.models.source import ModelSource, find_model
from entscore.settings import MODEL_OPTIONS
from entscore.stats.arrays import Floats
from entscore.stories import Case, Story
from entscore.support.notes import Notes
from entscore.support.text import TextPair

if TYPE_CHECKING:
    from entscore.models.seq2seq import TargetScorer

DEFAULT_MODEL = "facebook/bart-large-cnn"
# The columns of a row: four mean log-probabilities, and the count.
TO_REFERENCES, TO_ORIGINAL, TO_COUNTERFACTUAL, REFERENCES_TO_COUNTERFACTUAL, COUNT = range(5)


class BartScore(Measurer):
    """Serves the deltas too, so that a prediction is encoded once for all its targets."""

    options = ("bartscore_model", *MODEL_OPTIONS)

    @cached_property
    def source(self) -> ModelSource:
        return find_model(os.fspath(self._settings.bartscore_model or DEFAULT_MODEL))

    @cached_property
    def model(self) -> "TargetScorer":
        from entscore.models.seq2seq import TargetScorer

        return TargetScorer(self.source, self._settings)

    def describe(self) -> dict[str, str]:
        source, precision = self.source, self._settings.float_format
        return {"model": source.label, "revision": source.version, "precision": precision}

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        rows = list(map(_columns, cases))
        pairs = sorted({pair for row in rows for column in row for pair in column})
        identity = ("bartscore", self.source.version, self._settings.float_format)
        scores = cached_scores("BARTScore", identity, pairs, self._run, self._settings, notes)
        return [
            Measurement(
                [*(fmean([scores[pair][0] for pair in column] or [0]) for column in row), 1],
                any(scores[pair][1] for column in row for pair in column),
            )
            for row in rows
        ]

    def _run(self, pairs: list[TextPair]) -> Iterator[dict[TextPair, Scored]]:
        return self.model.score(pairs)


def _columns(case: Case) -> list[list[TextPair]]:
    """(source, target) pairs. A text that no metric of this run needs is empty, and is skipped."""
    story, prediction = case.story, case.prediction
    columns = [
        [(prediction, reference) for reference in story.references],
        [(prediction, story.original_ending)],
        [(prediction, story.second_sentence)],
        [(reference, story.second_sentence) for reference in story.references],
    ]
    return [[(source, target) for source, target in pairs if target] for pairs in columns]


def _to_references(totals: Floats) -> Floats:
    return totals[:, TO_REFERENCES] / totals[:, COUNT]


LIKELIHOODS = Measure("bartscore", BartScore, COUNT + 1)
METRIC = Metric(
    "bartscore", "BARTScore", ("references",), (LIKELIHOODS,), _to_references, is_percentage=False
)
