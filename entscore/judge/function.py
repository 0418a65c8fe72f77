"""A judge that is a user's function."""

from collections.abc import Sequence

from entscore.errors import InputError
from entscore.judge.verdict import Judge, Verdict
from entscore.stories import Case
from entscore.support.functions import Function
from entscore.support.notes import Notes
from entscore.models.user_function import UserFunction, place_of


class FunctionJudge(Judge):
    """Never cached, since a function can change while its source stays the same."""

    options = ("judge",)

    def __init__(self, function: Function) -> None:
        self._function = UserFunction(function, ["contexts"])

    def describe(self) -> dict[str, str]:
        return {"judge": self._function.name, "hash": self._function.hash}

    def _read(self, cases: Sequence[Case], notes: Notes) -> list[Verdict]:
        chances = self._function(cases)
        for case, chance in zip(cases, chances, strict=True):
            if not 0 <= chance <= 1:
                raise InputError(
                    f"{self._function.name} returned {chance:g} for {place_of(case)}. "
                    "A judge must return probabilities, from 0 to 1."
                )
        return list(map(Verdict, chances))
