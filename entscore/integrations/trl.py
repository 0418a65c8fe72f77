"""A metric as a reward function for TRL."""

from collections.abc import Mapping, Sequence
from typing import Any

from entscore.checks.bare import clean_reply
from entscore.checks.references import with_bare_references
from entscore.errors import InputError
from entscore.io.nested import chat_reply
from entscore.io.predictions.batch import read_batch
from entscore.io.predictions.options import Reading
from entscore.judge.llm import LlmJudge
from entscore.metrics import Wanted
from entscore.scoring.scorer import Scorer
from entscore.settings import Settings
from entscore.stories import Story, System
from entscore.support.notes import Notes, ignore
from entscore.support.text import is_blank, visible

DEFAULT_JUDGE = "reader-fast"
# For each field that a metric can need: its name in a batch, and the columns that may hold it.
_COLUMNS = {
    "context": ("contexts", ("context", "contexts")),
    "initial": ("initials", ("initial", "initials")),
    "original_ending": ("original_endings", ("original_ending", "original_endings")),
    "references": ("references", ("references", "edited_endings")),
}


class Reward:
    def __init__(self, metric: Wanted, reading: Reading, settings: dict[str, Any]) -> None:
        usual = Scorer([metric], Settings())
        [(self._name, record), *others] = usual.metrics.items()
        if others or not (record.is_percentage and record.direction > 0):
            raise InputError(
                f"{metric if others else self._name} cannot be a reward, which is one score from "
                "0 to 100 where higher is better. Try minimal_fit, entscore or hmean."
            )
        judge = {"judge": DEFAULT_JUDGE} if usual.uses_judge([self._name]) else {}
        # Sampled endings seldom recur, so by default they do not fill the cache.
        self._scorer = Scorer([metric], Settings(**{"cache": False, **judge, **settings}))
        if judge and isinstance(self._scorer.judge, LlmJudge):
            self._scorer.judge.on_no_grade = Notes().add
        self._arguments, self._reading = (metric, reading, settings), reading
        # TRL logs a reward under this name.
        self.__name__ = self._name

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy loads its own models."""
        return Reward, self._arguments

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float]:
        inputs = dict(filter(None, (_find(field, columns) for field in _COLUMNS)))
        for field in sorted(self._scorer.needs([self._name])):
            if _COLUMNS[field][0] not in inputs:
                raise InputError(
                    f"The reward needs the data set's column '{field}'. entscore.load_data gives "
                    "it; keep it by leaving remove_unused_columns off."
                )
        # A policy writes odd endings at every step, and a warning for each would flood the log.
        notes = Notes(ignore)
        stories = [
            story for story, _ in read_batch(notes, predictions=[""] * len(completions), **inputs)
        ]
        if not stories:
            return []
        if self._reading.clean:
            stories = list(map(with_bare_references, stories))
        endings = tuple(map(self._ending, completions, stories))
        metrics = self._scorer.computable(stories, notes, insist=True)
        [measured] = self._scorer.measure(
            [System("completions", tuple(stories), endings)], metrics, notes
        )
        rewards = (measured.story_scores[self._name] / 100).clip(0, 1).tolist()
        return [
            0.0 if is_blank(text) else paid for text, paid in zip(endings, rewards, strict=True)
        ]

    def _ending(self, completion: Any, story: Story) -> str:
        reading = self._reading
        cleaned = clean_reply(_text(completion), story, reading.extract, reading.clean)
        return "" if cleaned.flaw and reading.clean and not reading.force else cleaned.ending


def _find(field: str, columns: Mapping[str, Any]) -> tuple[str, Any] | None:
    name, candidates = _COLUMNS[field]
    if field == "context" and {"premise", "counterfactual"} <= columns.keys():
        parts = zip(columns["premise"], columns["counterfactual"], strict=True)
        return name, [second and f"{premise or ''} {second}" for premise, second in parts]
    return next(((name, columns[column]) for column in candidates if column in columns), None)


def _text(completion: Any) -> str:
    """A completion is a text, its sentences, or chat messages. Anything else is no answer."""
    text = chat_reply([completion] if isinstance(completion, dict) else completion)
    if isinstance(text, list) and all(isinstance(part, str) for part in text):
        text = " ".join(text)
    return visible(text.encode(errors="replace").decode()) if isinstance(text, str) else ""
