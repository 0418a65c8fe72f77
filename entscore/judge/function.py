"""A judge that is a user's function."""

from collections.abc import Sequence

from entscore.judge.verdict import Judge, Verdict
from entscore.models.user_function import UserFunction
from entscore.settings import Settings
from entscore.stories import Case
from entscore.support.functions import Function
from entscore.support.notes import Notes


class FunctionJudge(Judge):
    options = ("judge",)

    def __init__(self, function: Function, settings: Settings) -> None:
        self._function, self._settings = UserFunction(function, is_judge=True), settings
        self.needs = tuple(dict.fromkeys(["context", *self._function.needs]))

    def describe(self) -> dict[str, str]:
        return {"judge": self._function.name, **self._function.describe()}

    def _read(self, cases: Sequence[Case], notes: Notes) -> list[Verdict]:
        return list(map(Verdict, self._function.scores(cases, self._settings, notes)))
