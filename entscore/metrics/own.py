"""Users' own metrics: a plain function, or a column of scores in the predictions' file."""

from collections.abc import Sequence

from entscore.metrics.base import Measure, Measurement, Measurer, Metric, mean
from entscore.stories import Case, Story
from entscore.support.functions import Function
from entscore.support.notes import Notes
from entscore.models.user_function import UserFunction


class _FunctionScores(Measurer):
    def __init__(self, function: UserFunction) -> None:
        self._function = function

    def describe(self) -> dict[str, str]:
        return {"source": self._function.hash}

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        return [Measurement((value, 1)) for value in self._function(cases)]


class _ColumnScores(Measurer):
    def __init__(self, column: str) -> None:
        self._column = column

    def describe(self) -> dict[str, str]:
        return {"source": "column"}

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        return [Measurement((dict(case.own_scores)[self._column], 1)) for case in cases]


def function_metric(function: Function) -> Metric:
    checked = UserFunction(function)
    return mean_metric(checked.name, checked.needs, _FunctionScores(checked))


def column_metric(column: str) -> Metric:
    return mean_metric(column, (), _ColumnScores(column))


def mean_metric(name: str, needs: tuple[str, ...], measurer: Measurer) -> Metric:
    measure = Measure(name, lambda settings: measurer)
    return Metric(name, name, needs, (measure,), mean, is_percentage=False)
