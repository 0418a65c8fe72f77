"""Calling a user's function, as a metric or as a judge."""

import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from entscore.errors import InputError
from entscore.stories import Case
from entscore.support.functions import Function, name_of, source_hash
from entscore.support.text import count_of, quoted

# A function's parameters, and the fields of Story that they ask for.
_FIELDS = {"references": "references", "contexts": "context", "original_endings": "original_ending"}


class UserFunction:
    """Calls a function with the inputs that it names, and checks what comes back."""

    def __init__(self, function: Function, offered: Sequence[str] = tuple(_FIELDS)) -> None:
        self._function, self.name, self.hash = function, name_of(function), source_hash(function)
        self._inputs = self._asked_of(("predictions", *offered))
        self.needs = tuple(_FIELDS[name] for name in self._inputs if name in _FIELDS)

    def __call__(self, cases: Sequence[Case]) -> list[float]:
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
                f"{place_of(cases[0])} on. It must return a list with one number for each."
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
                return f"{len(cases):,} predictions together, from {place_of(cases[0])} on"
            cases = failing
        return place_of(cases[0])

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
                f"{self.name} returned {quoted(value)} for {place_of(case)}. "
                "Each score must be a finite number."
            )
        return number


def place_of(case: Case) -> str:
    story = case.story
    known_as = ", ".join(filter(None, dict.fromkeys([story.story_id, story.place]))) or quoted(
        story.context
    )
    return f"the story {known_as} (prediction {quoted(case.prediction, 40)})"
