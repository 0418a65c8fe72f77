"""The built-in metrics, and choosing among them and a user's own."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from entscore.errors import InputError
from entscore.judge.loading import load_judge
from entscore.metrics import (
    bartscore,
    bertscore,
    bleu,
    copy_rate,
    delta_m1,
    delta_m2,
    edit_agreement,
    edit_f1,
    edit_rate,
    entailment,
    hmean,
    minimal_fit,
    rouge_l,
)
from entscore.metrics.base import Measure, Metric
from entscore.metrics.faults import rates
from entscore.metrics.own import function_metric
from entscore.settings import DEFAULT_METRICS, Settings
from entscore.support.functions import import_function, names_function
from entscore.support.text import quoted

BUILT_IN = [
    bleu.METRIC,
    bertscore.METRIC,
    entailment.METRIC,
    hmean.METRIC,
    rates.LEFTOVER_RATE,
    rates.NEW_ERROR_RATE,
    rates.NEEDLESS_EDIT_RATE,
    edit_f1.METRIC,
    edit_rate.METRIC,
    copy_rate.METRIC,
    rouge_l.METRIC,
    bartscore.METRIC,
    delta_m1.METRIC,
    delta_m2.METRIC,
    minimal_fit.METRIC,
    edit_agreement.METRIC,
]
# A result holds these beside the metrics' names.
_RESERVED = {"data", "input", "intervals", "test", "ratings", "signature", "per_story", "warnings"}
_RESERVED |= {"system", "story_id", "run", "runs", "stories", "slice", "note", "columns", "keys"}
_RESERVED |= {"context", "sentences", "reason", "first_entscore"}

Wanted = str | Callable[..., Any] | Metric
Choice = Wanted | Iterable[Wanted] | None


def built_in() -> dict[str, Metric]:
    return {metric.name: metric for metric in BUILT_IN}


def choose_metrics(choice: Choice) -> list[Metric]:
    """Built-in metrics in their standard order, and then the user's own."""
    known, names, own = built_in(), set(), []
    for item in listed(choice):
        if isinstance(item, Metric):
            own.append(item)
        elif callable(item) or names_function(str(item)):
            own.append(function_metric(item if callable(item) else import_function(item)))
        else:
            name = _spelt(item)
            names |= {"all": set(known), "default": set(DEFAULT_METRICS)}.get(name, {name})
    if names - set(known) or not (names or own):
        raise InputError(
            f"There is no metric {quoted(min(names - set(known), default=''))}. Choose from "
            f"{', '.join(known)}, default, all, or package.module:function."
        )
    return [*(metric for name, metric in known.items() if name in names), *own]


def named_metrics(choice: Choice) -> set[str]:
    """Those that were asked for themselves, and not as part of `default` or `all`."""
    named = [item for item in listed(choice) if _spelt(item) not in ("default", "all")]
    return {metric.name for metric in choose_metrics(named)} if named else set()


def _spelt(name: object) -> str:
    return str(name).lower().replace("-", "_")


def list_metrics(choice: str) -> list[str]:
    """The same choice in words that keep their meaning when the package gains metrics."""
    return [
        name
        for item in map(str, listed(choice))
        for name in ([item] if names_function(item) else [m.name for m in choose_metrics(item)])
    ]


def listed(choice: Choice) -> list[Wanted]:
    if choice is None or isinstance(choice, str):
        return list(("default" if choice is None else choice).replace(",", " ").split())
    return list(choice) if isinstance(choice, Iterable) else [choice]


def measures_of(metrics: Iterable[Metric]) -> list[Measure]:
    """Each once, in the order of the built-in list, on which signatures rely."""
    used = dict.fromkeys(measure for metric in metrics for measure in metric.measures)
    usual = [measure for metric in BUILT_IN for measure in metric.measures if measure in used]
    return list(dict.fromkeys([*usual, *used]))


def check_names(metrics: list[Metric]) -> None:
    measures = [measure.name for measure in measures_of(metrics)]
    names = [metric.name for metric in metrics]
    for name in names:
        if name in _RESERVED or max(names.count(name), measures.count(name)) > 1:
            raise InputError(
                f"The name {quoted(name)} is already in use in this run's results. "
                "Rename your function or column."
            )


def refuse_unused(settings: Settings, options: Collection[str]) -> None:
    """`options` are the fields of `settings` that the run reads."""

    def readers(option: str) -> list[str]:
        judge = load_judge(Settings())
        return [
            m.name
            for m in measures_of(BUILT_IN)
            if option in m.measurer(judge if m.is_judged else Settings(), *m.arguments).options
        ]

    if "judge_label" not in options:
        settings.refuse_int8()
    settings.refuse_unused(options, readers)
