"""Calling a user's function, as a metric or as a judge."""

import inspect
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from entscore.errors import InputError
from entscore.models.cached import Scored, cached_scores
from entscore.settings import Settings
from entscore.stories import Case
from entscore.support.functions import Function, name_of, origin_of, version_of
from entscore.support.hashing import SHORT, digest
from entscore.support.notes import Notes
from entscore.support.text import TextPair, count_of, quoted

# In a signature, the mark of a function that declares no version, and so has no comparison key.
UNVERSIONED = "unversioned"
# A function's parameters, and the fields of Story that they ask for.
_FIELDS = {
    "references": "references",
    "contexts": "context",
    "initials": "initial",
    "original_endings": "original_ending",
}
# A function with a version is called on this many cases at a time, and each call's scores are kept.
_BATCH = 256


class UserFunction:
    """Calls a function with the inputs that it names, and checks what comes back."""

    def __init__(self, function: Function, *, is_judge: bool = False) -> None:
        self._function, self._is_judge, self.name = function, is_judge, name_of(function)
        offered = [name for name in _FIELDS if not (is_judge and name == "references")]
        self._inputs = self._asked_of(("predictions", *offered))
        self.needs = tuple(_FIELDS[name] for name in self._inputs if name in _FIELDS)

    def describe(self) -> dict[str, str]:
        version = version_of(self._function)
        if version is None:
            return {UNVERSIONED: "yes"}
        identity = [self.name, version, sorted(self._inputs)]
        return {"version": version, "hash": digest(identity)[:SHORT]}

    def scores(self, cases: Sequence[Case], settings: Settings, notes: Notes) -> list[float]:
        described = self.describe()
        if UNVERSIONED in described:
            return self._checked(cases)
        shown = sorted(self.needs)
        pairs = [
            (digest([getattr(c.story, field) for field in shown]), c.prediction) for c in cases
        ]
        case_of = dict(zip(pairs, cases, strict=True))

        def compute(pending: list[TextPair]) -> Iterator[dict[TextPair, Scored]]:
            for start in range(0, len(pending), _BATCH):
                batch = pending[start : start + _BATCH]
                values = self._checked([case_of[pair] for pair in batch])
                yield {pair: Scored(v, False) for pair, v in zip(batch, values, strict=True)}

        identity = ("function", origin_of(self._function), described["hash"], self._is_judge)
        found = cached_scores(self.name, identity, pairs, compute, settings, notes)
        return [found[pair].value for pair in pairs]

    def _checked(self, cases: Sequence[Case]) -> list[float]:
        if not cases:
            return []
        try:
            result = self._call(cases)
        except Exception as error:  # A user's code can raise anything.
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"{self.name} failed on {self._culprit(cases)}: {cause}") from error
        if not isinstance(result, list) or len(result) != len(cases):
            given = count_of(len(result), "value") if isinstance(result, list) else quoted(result)
            raise InputError(
                f"{self.name} returned {given} for {count_of(len(cases), 'prediction')}, from "
                f"{_place_of(cases[0])} on. It must return a list with one number for each."
            )
        return [self._number(value, case) for value, case in zip(result, cases, strict=True)]

    def _asked_of(self, offered: Sequence[str]) -> list[str]:
        try:
            parameters = inspect.signature(self._function).parameters.values()
        except ValueError as error:
            raise InputError(f"{self.name} has no named parameters. Wrap it in a def.") from error
        by_name = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        asked = [p.name for p in by_name if p.name in offered]
        unknown = [p.name for p in by_name if p.name not in offered and p.default is p.empty]
        if unknown or "predictions" not in asked:
            trouble = f"asks for '{unknown[0]}'" if unknown else "has no parameter 'predictions'"
            raise InputError(f"{self.name} {trouble}. It can be given {', '.join(offered)}.")
        return asked

    def _call(self, cases: Sequence[Case]) -> Any:
        inputs = {
            "predictions": [case.prediction for case in cases],
            "references": [list(case.story.references) for case in cases],
            "contexts": [case.story.context for case in cases],
            "initials": [case.story.initial for case in cases],
            "original_endings": [case.story.original_ending for case in cases],
        }
        result = self._function(**{name: inputs[name] for name in self._inputs})
        result = result.tolist() if hasattr(result, "tolist") else result
        is_list = isinstance(result, Iterable) and not isinstance(result, str | Mapping | set)
        return list(result) if is_list else result

    def _culprit(self, cases: Sequence[Case]) -> str:
        """Halves the batch for as long as a half fails too."""
        while len(cases) > 1:
            halves = (cases[: len(cases) // 2], cases[len(cases) // 2 :])
            failing = next(filter(self._fails, halves), None)
            if failing is None:
                return f"{len(cases):,} predictions together, from {_place_of(cases[0])} on"
            cases = failing
        return _place_of(cases[0])

    def _fails(self, cases: Sequence[Case]) -> bool:
        try:
            self._call(cases)
        except Exception:
            return True
        return False

    def _number(self, value: Any, case: Case) -> float:
        try:
            number = math.nan if isinstance(value, str | bytes) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise InputError(
                f"{self.name} returned {quoted(value)} for {_place_of(case)}. "
                "Each score must be a finite number."
            )
        if self._is_judge and not 0 <= number <= 1:
            raise InputError(
                f"{self.name} returned {number:g} for {_place_of(case)}. "
                "A judge must return probabilities, from 0 to 1."
            )
        return number


def _place_of(case: Case) -> str:
    story = case.story
    known_as = ", ".join(filter(None, dict.fromkeys([story.story_id, story.place]))) or quoted(
        story.context
    )
    return f"the story {known_as} (prediction {quoted(case.prediction, 40)})"
