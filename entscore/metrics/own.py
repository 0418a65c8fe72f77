"""Users' own metrics: a plain function, or a column of scores in the predictions' file."""

from collections.abc import Hashable, Sequence

from entscore.metrics.base import Measure, Measurement, Measurer, Metric, mean
from entscore.models.user_function import UserFunction
from entscore.settings import Settings
from entscore.stories import Case, Story
from entscore.support.functions import Function
from entscore.support.notes import Notes


class _FunctionScores(Measurer):
    def __init__(self, settings: Settings, function: UserFunction) -> None:
        self._settings, self._function = settings, function

    def describe(self) -> dict[str, str]:
        return self._function.describe()

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        scores = self._function.scores(cases, self._settings, notes)
        return [Measurement((score, 1)) for score in scores]


class _ColumnScores(Measurer):
    def __init__(self, settings: Settings, column: str) -> None:
        self._column = column

    def describe(self) -> dict[str, str]:
        return {"source": "column"}

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        return [Measurement((dict(case.own_scores)[self._column], 1)) for case in cases]


def function_metric(function: Function) -> Metric:
    checked = UserFunction(function)
    return _mean_metric(checked.name, checked.needs, _FunctionScores, checked)


def column_metric(column: str) -> Metric:
    return _mean_metric(column, (), _ColumnScores, column)


def _mean_metric(
    name: str, needs: tuple[str, ...], measurer: type[Measurer], source: Hashable
) -> Metric:
    measure = Measure(name, measurer, arguments=(source,))
    return Metric(name, name, needs, (measure,), mean, is_percentage=False)
