"""A metric as a reward function for TRL."""

from collections.abc import Mapping, Sequence
from typing import Any

from entscore.checks.predictions import check_system
from entscore.errors import InputError
from entscore.io.predictions.batch import read_batch
from entscore.metrics import Wanted
from entscore.metrics.entailment import FIT
from entscore.scoring.scorer import Entrant, Scorer
from entscore.settings import Settings
from entscore.stories import System
from entscore.support.notes import Notes

DEFAULT_JUDGE = "base-v2"
# For each field that a metric can need: its name in a batch, and the columns that may hold it.
_COLUMNS = {
    "context": ("contexts", ("context", "contexts")),
    "original_ending": ("original_endings", ("original_ending", "original_endings")),
    "references": ("references", ("references", "edited_endings")),
}


class Reward:
    def __init__(self, metric: Wanted, clean: bool, settings: dict[str, Any]) -> None:
        [(self._name, record), *others] = Scorer([metric], Settings()).metrics.items()
        if others or not (record.is_percentage and record.higher_is_better):
            raise InputError(
                f"{metric if others else self._name} cannot be a reward, which is one score from "
                "0 to 100 where higher is better. Try minimal_fit, entscore or hmean."
            )
        judge = {"judge": DEFAULT_JUDGE} if FIT in record.measures else {}
        # Sampled endings seldom recur, so by default they do not fill the cache.
        self._scorer = Scorer([record], Settings(**{"cache": False, **judge, **settings}))
        self._clean = clean
        # TRL logs a reward under this name.
        self.__name__ = self._name

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float]:
        inputs = dict(_find(field, columns) for field in self._scorer.needs([self._name]))
        # A policy writes odd endings at every step, and a warning for each would flood the log.
        notes = Notes(lambda message: None)
        batch = read_batch(notes, predictions=list(map(_text, completions)), **inputs)
        if not batch:
            return []
        stories, endings = zip(*batch, strict=True)
        metrics = self._scorer.computable(stories, notes, insist=True)
        system = System("completions", stories, endings)
        entrant = Entrant.of(check_system(system, True, notes) if self._clean else system)
        [measured] = self._scorer.measure([entrant], metrics, notes)
        return (measured.story_scores[self._name] / 100).clip(0, 1).tolist()


def _find(field: str, columns: Mapping[str, Any]) -> tuple[str, Any]:
    name, candidates = _COLUMNS[field]
    if field == "context" and {"premise", "counterfactual"} <= columns.keys():
        parts = zip(columns["premise"], columns["counterfactual"], strict=True)
        return name, [second and f"{premise or ''} {second}" for premise, second in parts]
    for candidate in candidates:
        if candidate in columns:
            return name, columns[candidate]
    raise InputError(
        f"The reward needs the data set's column '{field}'. entscore.load_data gives it; "
        "keep it by leaving remove_unused_columns off."
    )


def _text(completion: Any) -> Any:
    """A chat completion is a list of messages, and a message's content may be a list of parts."""
    if not (isinstance(completion, list) and all(isinstance(m, Mapping) for m in completion)):
        return completion
    replies = [m.get("content") for m in completion if m.get("role", "assistant") == "assistant"]
    content = (replies[-1] if replies else None) or ""
    return content if isinstance(content, str) else " ".join(p.get("text", "") for p in content)
