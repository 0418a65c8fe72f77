"""entscore as a module of Hugging Face evaluate, which copies this one file and imports it."""

import inspect
import json
import sys
from collections.abc import Iterable
from typing import Any

import datasets
import evaluate

import entscore
import entscore.io.predictions.batch
import entscore.support.notes

_SIDES = ("references", "contexts", "original_endings", "initials")
_USAGE = """
Args:
    predictions: one rewritten ending a story.
    references, contexts, original_endings, initials: optional, one item a story.
Returns:
    What `entscore.load().compute` returns. Options go to `evaluate.load`, as to `entscore.load`.
"""


class EntscoreMetric(evaluate.Metric):
    def __init__(self, config_name: str | None = None, **arguments: Any) -> None:
        # evaluate swallows options that it does not know, so those are ours to apply or refuse.
        theirs = {"hash", *inspect.signature(evaluate.EvaluationModule.__init__).parameters}
        options = {name: arguments.pop(name) for name in arguments.keys() - theirs}
        self._metric = entscore.load(options.pop("metrics", config_name), **options)
        super().__init__(config_name=config_name, **arguments)

    def _info(self) -> Any:
        # evaluate coerces mixed strings and lists, so each story travels through it as JSON text.
        return evaluate.MetricInfo(
            description="BLEU, BERTScore, EntScore and HMean for counterfactual story rewriting.",
            citation="Chen et al. 2022, Unsupervised Editing for Counterfactual Stories",
            inputs_description=_USAGE,
            features=datasets.Features({"predictions": datasets.Value("string")}),
        )

    def _feature_names(self) -> list[str]:
        # `combine` forwards only the inputs named here, and fails on one that it was not given.
        # Ours are optional, and only its own frame shows which of them it has.
        caller = sys._getframe(1).f_locals
        if not isinstance(caller.get("self"), evaluate.CombinedEvaluations):
            return super()._feature_names()
        ours = ("predictions", *_SIDES)
        return [name for name in caller["batch"] if f"{name.removesuffix('s')}s" in ours]

    def add_batch(self, *, predictions: Iterable[Any] | None = None, **sides: Any) -> None:
        """Keep stories for the next `compute`."""
        _check_names(sides)
        batch = entscore.io.predictions.batch.read_batch(
            entscore.support.notes.Notes(), predictions=predictions, **sides
        )
        rows = [[text, s.references, s.context, s.original_ending, s.initial] for s, text in batch]
        super().add_batch(predictions=[json.dumps(row) for row in rows])

    def add(self, *, prediction: Any = None, reference: Any = None, **sides: Any) -> None:
        """Keep one story. Its other inputs go by their singular or their plural names."""
        lists = {f"{name.removesuffix('s')}s": [value] for name, value in sides.items()}
        lists.setdefault("references", [reference])
        self.add_batch(predictions=lists.pop("predictions", [prediction]), **lists)

    def compute(self, *, predictions: Iterable[Any] | None = None, **sides: Any) -> Any:
        """Score what was added and what is given here."""
        _check_names(sides)
        if predictions is not None or any(values is not None for values in sides.values()):
            self.add_batch(predictions=predictions, **sides)
        return super().compute()

    def _compute(self, predictions: list[str]) -> dict[str, Any]:
        rows = [json.loads(row) for row in predictions]
        names = ("predictions", *_SIDES)
        return self._metric.compute(**{n: [row[i] for row in rows] for i, n in enumerate(names)})


def _check_names(sides: dict[str, Any]) -> None:
    for name in sides.keys() - set(_SIDES):
        raise TypeError(f"'{name}' is not an input of entscore. Options go to evaluate.load.")
