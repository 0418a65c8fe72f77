"""How well each metric agrees with human judgments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entscore.analysis.metric_figures import accuracies, coefficients
from entscore.analysis.rating_table import RatingTable
from entscore.checks.ratings import read_items
from entscore.checks.references import counts_words
from entscore.errors import InputError
from entscore.io.columns import simplify
from entscore.io.judgments.rated_items import Judgment
from entscore.io.judgments.read import RatedSet
from entscore.io.predictions.options import Reading
from entscore.scoring.comparison import Resampling
from entscore.scoring.scorer import Scorer
from entscore.settings import DEFAULT_METRICS, check_choice
from entscore.stats.arrays import Floats
from entscore.stories import System
from entscore.support.notes import Notes
from entscore.support.spelling import option

SCHEMA = 1
LEVELS = ("item", "story", "system")
COMBINATIONS = ("mean", "median", "majority")


@dataclass(frozen=True)
class Study:
    level: str = "item"
    combine: str | None = None
    tie_margin: float | None = None
    resampling: Resampling = Resampling()  # noqa: RUF009 (frozen)

    def __post_init__(self) -> None:
        check_choice(option("level"), self.level, LEVELS)
        check_choice(option("combine"), self.combine or "mean", COMBINATIONS)
        if self.tie_margin is not None and not self.tie_margin >= 0:
            raise InputError(f"{option('tie_margin')} must be 0 or more, not {self.tie_margin}.")

    def refuse_unused(self, is_paired: bool) -> None:
        if is_paired and (self.level != "item" or self.combine not in (None, "majority")):
            unused = option("level" if self.level != "item" else "combine")
            raise InputError(f"Preferences are counted by pair and by majority. Drop {unused}.")
        if not is_paired and self.tie_margin is not None:
            raise InputError(
                f"{option('tie_margin')} is for pairwise preferences, and these are ratings."
            )

    def combination(self, is_paired: bool) -> str:
        return self.combine or ("majority" if is_paired else "mean")

    def describe(self, is_paired: bool, **design: str) -> dict[str, dict[str, str]]:
        """Its part of the signature."""
        design.update(level=self.level, combine=self.combination(is_paired))
        if self.tie_margin:
            design["tie_margin"] = str(self.tie_margin)
        draws = {"resamples": str(self.resampling.resamples), "seed": str(self.resampling.seed)}
        return {"ratings": design, "intervals": draws}

    def figures(
        self, scores: dict[str, Floats], table: RatingTable, scorer: Scorer
    ) -> dict[str, Any]:
        lower = [n for n in scores if n in scorer.metrics and scorer.metrics[n].direction < 0]
        if table.is_paired:
            gains = {name: -gaps if name in lower else gaps for name, gaps in scores.items()}
            figures = accuracies(gains, table, self.tie_margin or 0, self.resampling)
        else:
            figures = coefficients(scores, lower, table, self.level, self.resampling)
        return {**figures, "lower_is_better": lower}


@dataclass(frozen=True)
class Correlation:
    """The JSON result, and by item the numbers that it was computed from."""

    result: dict[str, Any]
    scores: dict[str, Floats]
    ratings: Floats
    titles: dict[str, str]


def correlate(
    rated: RatedSet, reading: Reading, scorer: Scorer, study: Study, notes: Notes
) -> Correlation:
    reading = replace(reading, counts_words=counts_words(scorer.metrics))
    everything = read_items(rated, reading, notes)
    everything.sort(key=lambda item: (item.story.content, item.system, item.endings))
    judgments = [item for item in everything if item.is_scored]
    is_paired = len(judgments[0].endings) == 2
    study.refuse_unused(is_paired)
    stories = tuple(judgment.story for judgment in judgments)
    metrics = scorer.computable(stories, notes, insist=True)
    described = study.describe(is_paired, aspect=simplify(rated.aspect))
    signature = scorer.signature(stories, metrics, {**described, "input": reading.signature})
    scores = item_scores(judgments, scorer, metrics, notes)
    combine = study.combination(is_paired)
    table = RatingTable(judgments, combine)
    means = {} if is_paired else RatingTable(everything, combine).system_means(study.resampling)
    result = {
        "schema": SCHEMA,
        "signature": str(signature),
        "kind": "preferences" if is_paired else "ratings",
        "aspect": rated.aspect,
        "level": study.level,
        "combine": combine,
        "items": len(judgments),
        "stories": table.story_count,
        "systems": len({judgment.system for judgment in judgments}),
        **study.figures(scores, table, scorer),
        "mean_ratings": means,
        "agreement": table.agreement(),
        "columns": notes.columns,
        "warnings": notes.messages,
    }
    titles = {name: scorer.titles.get(name, name) for name in scores}
    return Correlation(without_nan(result), scores, table.combined, titles)


def item_scores(
    judgments: Sequence[Judgment], scorer: Scorer, metrics: list[str], notes: Notes
) -> dict[str, Floats]:
    """Each item's score; for a pair, the first ending's minus the second's."""
    stories = tuple(judgment.story for judgment in judgments)
    sides = zip(*(judgment.endings for judgment in judgments), strict=True)
    systems = [System("the rated endings", stories, endings) for endings in sides]
    measured = scorer.measure(systems, metrics, notes)
    tables = {name: np.array([side.story_scores[name] for side in measured]) for name in metrics}
    taken = {*scorer.titles, *DEFAULT_METRICS}
    for name in judgments[0].own_scores:
        label = f"{name} (own)" if name in taken else name
        tables[label] = np.array([judgment.own_scores[name] for judgment in judgments]).T
    if not tables:
        raise InputError("No metric can be computed from these rows. Add their stories.")
    return {name: table[0] - table[1:].sum(0) for name, table in tables.items()}


def without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_nan(item) for item in value]
    return None if isinstance(value, float) and np.isnan(value) else value
