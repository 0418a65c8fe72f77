"""The metrics by name."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from entscore.errors import InputError
from entscore.metrics import bertscore, bleu, edits, entailment, hmean
from entscore.metrics.base import Measure
from entscore.settings import Settings
from entscore.stats.arrays import Floats
from entscore.support.text import quoted

METRICS = {
    "bleu": bleu.METRIC,
    "bertscore": bertscore.METRIC,
    "entscore": entailment.METRIC,
    "hmean": hmean.METRIC,
    "edit_f1": edits.EDIT_F1,
    "edit_rate": edits.EDIT_RATE,
    "copy_rate": edits.COPY_RATE,
}
MEASURES: dict[str, Callable[[Settings], Measure]] = {
    "bleu": lambda settings: bleu.BleuCounts(),
    "bertscore": bertscore.BertScore,
    "entscore": entailment.Entailment,
    "edit_f1": lambda settings: edits.WordCounts(edits.agreement_counts),
    "edit_rate": lambda settings: edits.WordCounts(edits.edit_counts),
    "copy_rate": lambda settings: edits.WordCounts(edits.copy_counts),
}


def parse_metrics(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """Known metrics in their standard order, from a list or a comma-separated string."""
    if names is None:
        return tuple(METRICS)
    given = names.replace(",", " ").split() if isinstance(names, str) else list(names)
    wanted = {str(name).lower().replace("-", "_") for name in given}
    if not wanted or wanted - set(METRICS):
        unknown = quoted(min(wanted - set(METRICS), default=""))
        raise InputError(f"There is no metric {unknown}. Choose from {', '.join(METRICS)}.")
    return tuple(name for name in METRICS if name in wanted)


def measures_of(metrics: Iterable[str]) -> list[str]:
    needed = {measure for name in metrics for measure in METRICS[name].measures}
    return [name for name in MEASURES if name in needed]


def statistics_of(metric: str, measured: Mapping[str, Floats]) -> Floats:
    return np.hstack([measured[measure] for measure in METRICS[metric].measures])
