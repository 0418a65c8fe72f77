"""What measuring a system gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from entscore.errors import InputError
from entscore.judge.verdict import Verdict
from entscore.metrics.base import Metric
from entscore.metrics.faults.rates import sentence_verdicts
from entscore.stats.arrays import Floats, Labels
from entscore.stories import Case, System
from entscore.support.spelling import option

# With more of its stories cut than this share, a score is no longer that of the endings.
_MOST_CUT = 0.1


@dataclass(frozen=True)
class Measured:
    """Tables of statistics, and scores by metric: a row for each of the system's stories.

    Where a story has several endings, its row is their mean, and its verdict is the first's.
    """

    system: System
    statistics: dict[str, Floats]
    story_scores: dict[str, Floats]
    was_cut: Labels
    # From a judge that reads sentences, and otherwise None.
    verdicts: Sequence[Verdict] | None = None
    # By story, the places of the needless edits, if they were looked for.
    needless: Mapping[int, Sequence[int]] = field(default_factory=dict)

    def score(self, metric: Metric) -> float:
        return float(metric.score(metric.rows(self.statistics).sum(0, keepdims=True))[0])

    @cached_property
    def sentences(self) -> list[list[dict[str, Any]]] | None:
        """For each story, each sentence's `text`, `fit` and `fault`."""
        if self.verdicts is None:
            return None
        cases = map(Case, self.system.stories, self.system.predictions)
        return [
            sentence_verdicts(case, verdict, self.needless.get(index, ()))
            for index, (case, verdict) in enumerate(zip(cases, self.verdicts, strict=True))
        ]

    @property
    def reasons(self) -> list[str] | None:
        """For each story, from a judge that gives any."""
        reasons = [verdict.reason for verdict in self.verdicts or ()]
        return reasons if any(reasons) else None


def refuse_cut(measured: Sequence[Measured]) -> None:
    for run in measured:
        if run.was_cut.mean() > _MOST_CUT:
            system, first = run.system, run.system.stories[run.was_cut.argmax()]
            raise InputError(
                f"{system.name}: {run.was_cut.sum():,} of {len(system.stories):,} stories are too "
                f"long for a model to read whole, as at {first.place}. "
                f"Take the ending out of each reply with {option('extract')}, or score the part "
                f"that is read with {option('force', True)}."
            )
