"""What an evaluation found, and its JSON."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from entscore.metrics.base import Metric
from entscore.scoring.comparison import Difference
from entscore.scoring.scorer import Measured, Role
from entscore.scoring.signature import Signature
from entscore.stats.arrays import Estimate

SCHEMA = 1


class Contender(NamedTuple):
    """A row of the results: a system's runs. One that is tested is compared with the first."""

    runs: list[Measured]
    is_tested: bool = True

    @property
    def name(self) -> str:
        return self.runs[0].system.name

    @property
    def role(self) -> Role:
        return self.runs[0].role


@dataclass(frozen=True)
class Scores:
    """One system on some stories. `deviations` are over its runs, if it has several."""

    stories: int
    estimates: dict[str, Estimate]
    deviations: dict[str, float]
    differences: dict[str, Difference] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        scores = {name: value._asdict() for name, value in self.estimates.items()}
        for name, deviation in self.deviations.items():
            scores[name]["sd"] = deviation
        result: dict[str, Any] = {"stories": self.stories, "scores": scores}
        if self.differences:
            result["differences"] = {name: gap._asdict() for name, gap in self.differences.items()}
        return result


class Floor(NamedTuple):
    """A metric's best control, and the systems that are not significantly better."""

    best: str
    not_beaten_by: list[str]


@dataclass(frozen=True)
class Evaluation:
    metrics: list[Metric]
    systems: list[Contender]
    scores: list[Scores]
    slices: dict[str, list[Scores]]
    floors: dict[str, Floor]
    signature: Signature
    test: str
    warnings: list[str]
    columns: dict[str, dict[str, str | list[str]]]
    partial: list[str]

    @property
    def has_runs(self) -> bool:
        return any(len(system.runs) > 1 for system in self.systems)

    def as_json(self) -> dict[str, Any]:
        floors = {name: floor._asdict() for name, floor in self.floors.items()}
        return {
            "schema": SCHEMA,
            "signature": str(self.signature),
            "comparison_key": self.signature.key,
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
            for system in self.systems
            for run in system.runs
            for index, story in enumerate(run.system.stories)
        ]

    def _system_json(self, index: int) -> dict[str, Any]:
        system = self.systems[index]
        used_judge = any(run.system.used_judge for run in system.runs)
        entry = {"name": system.name, **self.scores[index].as_json()}
        entry.update(tested=system.is_tested, used_judge=used_judge)
        if len(system.runs) > 1:
            entry["runs"] = len(system.runs)
        if self.slices:
            entry["slices"] = {name: part[index].as_json() for name, part in self.slices.items()}
        return entry
