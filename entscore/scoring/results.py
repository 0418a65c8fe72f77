"""What an evaluation found, and its JSON."""

from collections import Counter
from dataclasses import dataclass, field
from math import isnan
from typing import Any, NamedTuple

from entscore.metrics.base import Metric
from entscore.scoring.comparison import Difference
from entscore.scoring.measured import Measured
from entscore.scoring.signature import Signature
from entscore.stats.arrays import Estimate
from entscore.stories import Role

SCHEMA = 1


class ResultRow(NamedTuple):
    """A row of the results: a system's runs. One that is tested is compared with the first."""

    runs: list[Measured]
    is_tested: bool = True

    @property
    def name(self) -> str:
        return self.runs[0].system.name

    @property
    def role(self) -> Role:
        return self.runs[0].system.role

    @property
    def failures(self) -> dict[str, int]:
        """Over all its runs, the replies that were refused, cut off or no bare ending."""
        return dict(sum((Counter(run.system.failures) for run in self.runs), Counter()))


@dataclass(frozen=True)
class Scores:
    """One system on some stories. `deviations` are over its runs, if it has several."""

    stories: int
    estimates: dict[str, Estimate]
    deviations: dict[str, float]
    differences: dict[str, Difference] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        scores = {name: _known(value) for name, value in self.estimates.items()}
        for name, deviation in self.deviations.items():
            scores[name]["sd"] = deviation
        result: dict[str, Any] = {"stories": self.stories, "scores": scores}
        if self.differences:
            result["differences"] = {name: _known(gap) for name, gap in self.differences.items()}
        return result


def _known(figures: Estimate | Difference) -> dict[str, float | None]:
    """One story gives no interval on an unknown scale, and JSON has no NaN."""
    return {name: None if isnan(value) else value for name, value in figures._asdict().items()}


class Floor(NamedTuple):
    """A metric's best control, and the systems that are not significantly better."""

    best: str
    not_beaten_by: list[str]


@dataclass(frozen=True)
class Evaluation:
    metrics: list[Metric]
    systems: list[ResultRow]
    scores: list[Scores]
    slices: dict[str, list[Scores]]
    floors: dict[str, Floor]
    signature: Signature
    test: str
    warnings: list[str]
    columns: dict[str, dict[str, str | list[str]]]
    partial: list[str]
    # The column whose values name the slices, unless they are by the humans' edits.
    slice_by: str | None = None

    @property
    def has_runs(self) -> bool:
        return any(len(system.runs) > 1 for system in self.systems)

    def as_json(self) -> dict[str, Any]:
        floors = {name: floor._asdict() for name, floor in self.floors.items()}
        return {
            "schema": SCHEMA,
            "signature": str(self.signature),
            "comparison_key": self.signature.key,
            "keys": dict(self.signature.keys),
            "systems": [self._system_json(index) for index in range(len(self.systems))],
            **({"controls": floors} if floors else {}),
            "columns": self.columns,
            "warnings": self.warnings,
        }

    def per_story(self) -> list[dict[str, Any]]:
        return [
            {"system": system.name}
            | ({"run": run.system.run} if len(system.runs) > 1 else {})
            | {"story_id": story.key}
            | {name: float(scores[index]) for name, scores in run.story_scores.items()}
            | _verdict_json(run, index)
            for system in self.systems
            for run in system.runs
            for index, story in enumerate(run.system.stories)
        ]

    def _system_json(self, index: int) -> dict[str, Any]:
        system = self.systems[index]
        used_judge = any(run.system.used_judge for run in system.runs)
        entry = {"name": system.name, **self.scores[index].as_json()}
        entry.update(tested=system.is_tested, used_judge=used_judge, failures=system.failures)
        if len(system.runs) > 1:
            entry["runs"] = len(system.runs)
        if self.slices:
            entry["slices"] = {name: part[index].as_json() for name, part in self.slices.items()}
        return entry


def _verdict_json(run: Measured, index: int) -> dict[str, Any]:
    """With these, a row is a labelled ending that a judge can be trained on."""
    if run.verdicts is None or run.sentences is None:
        return {}
    system, verdict = run.system, run.verdicts[index]
    fields: dict[str, Any] = {
        "context": system.stories[index].context,
        "sentences": run.sentences[index],
    }
    if system.role == "human" or (system.samples and len(system.samples[index]) > 1):
        # The row's scores are means over several endings, and its sentences are the first's.
        fields["first_entscore"] = 100 * verdict.fit
    return {**fields, "reason": verdict.reason} if verdict.reason else fields
