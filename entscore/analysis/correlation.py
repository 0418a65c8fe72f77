"""How well each metric agrees with human judgments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from entscore.errors import InputError
from entscore.io.columns import simplify
from entscore.io.judgments.rated_items import Judgment
from entscore.io.judgments.read import RatedSet, read_judgments
from entscore.metrics.base import ratio
from entscore.scoring.comparison import Resampling
from entscore.scoring.scorer import Entrant, Scorer
from entscore.settings import Settings, check_choice
from entscore.stats import agreement
from entscore.stats.arrays import Floats, Integers
from entscore.stats.correlation import COEFFICIENTS, correlations, independent_p, varies, williams_p
from entscore.stats.levels import ItemLevel, StoryLevel, SystemLevel
from entscore.stats.resampling import bootstrap_totals, interval, two_sided_p
from entscore.stories import Story, System
from entscore.support.notes import Notes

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
        check_choice("--level", self.level, LEVELS)
        check_choice("--combine", self.combine or "mean", COMBINATIONS)
        if self.tie_margin is not None and not self.tie_margin >= 0:
            raise InputError(f"--tie-margin must be 0 or more, not {self.tie_margin}.")


@dataclass(frozen=True)
class Correlation:
    """The JSON result, and by item the numbers that it was computed from."""

    result: dict[str, Any]
    scores: dict[str, Floats]
    ratings: Floats
    titles: dict[str, str]


def correlate(rated: RatedSet, scorer: Scorer, study: Study, notes: Notes) -> Correlation:
    judgments = read_judgments(rated, notes)
    judgments.sort(key=lambda item: (item.story.content, item.system, item.endings))
    is_paired = len(judgments[0].endings) == 2
    _refuse_unused(study, is_paired)
    stories = tuple(judgment.story for judgment in judgments)
    metrics = scorer.computable(stories, notes, insist=True)
    options = study.resampling
    draws = {"resamples": str(options.resamples), "seed": str(options.seed)}
    combine = study.combine or ("majority" if is_paired else "mean")
    design = {"aspect": simplify(rated.aspect), "level": study.level, "combine": combine}
    if study.tie_margin:
        design["tie_margin"] = str(study.tie_margin)
    signature = scorer.signature(stories, metrics, {"ratings": design, "intervals": draws})
    scores = _scores(judgments, scorer, metrics, notes)
    raters = sorted({rater for judgment in judgments for rater in judgment.ratings})
    table = np.array([[item.ratings.get(rater, np.nan) for rater in raters] for item in judgments])
    groups = _story_numbers(stories)
    if is_paired:
        ratings = _verdicts(table)
        figures = {"metrics": _accuracies(scores, ratings, groups, study)}
    else:
        ratings = agreement.combine(table, combine)
        figures = _correlations(scores, ratings, groups, judgments, study)
    result = {
        "schema": SCHEMA,
        "signature": str(signature),
        "kind": "preferences" if is_paired else "ratings",
        "aspect": rated.aspect,
        "level": study.level,
        "combine": combine,
        "items": len(judgments),
        "stories": len(set(groups)),
        "systems": len({judgment.system for judgment in judgments}),
        **figures,
        "agreement": {
            "krippendorff_alpha": agreement.krippendorff_alpha(table, nominal=is_paired),
            "fleiss_kappa": agreement.fleiss_kappa(table),
            "against_the_rest": dict(zip(raters, agreement.against_the_rest(table), strict=True)),
        },
        "warnings": notes.messages,
    }
    titles = {name: scorer.titles.get(name, name) for name in scores}
    return Correlation(_without_nan(result), scores, ratings, titles)


def _refuse_unused(study: Study, is_paired: bool) -> None:
    if is_paired and (study.level != "item" or study.combine not in (None, "majority")):
        raise InputError(
            "Preferences are counted by pair and by majority. Drop --level, --combine."
        )
    if not is_paired and study.tie_margin is not None:
        raise InputError("--tie-margin is for pairwise preferences, and these are ratings.")


def _scores(
    judgments: Sequence[Judgment], scorer: Scorer, metrics: list[str], notes: Notes
) -> dict[str, Floats]:
    """Each item's score; for a pair, the first ending's minus the second's."""
    stories = tuple(judgment.story for judgment in judgments)
    sides = zip(*(judgment.endings for judgment in judgments), strict=True)
    entrants = [Entrant.of(System("the rated endings", stories, endings)) for endings in sides]
    measured = scorer.measure(entrants, metrics, notes)
    tables = {name: np.array([side.story_scores[name] for side in measured]) for name in metrics}
    taken = {*scorer.titles, *Scorer(None, Settings()).titles}
    for name in judgments[0].own_scores:
        label = f"{name} (own)" if name in taken else name
        tables[label] = np.array([judgment.own_scores[name] for judgment in judgments]).T
    if not tables:
        raise InputError("No metric can be computed from these rows. Add their stories.")
    return {name: table[0] - table[1:].sum(0) for name, table in tables.items()}


def _story_numbers(stories: Sequence[Story]) -> Integers:
    """Items of the same text are one story's, even under ids that only number the rows."""
    keys: dict[object, str] = {}
    return _numbered(
        [keys.setdefault((s.context or s.key, s.original_ending), s.key) for s in stories]
    )


def _numbered(labels: Sequence[str]) -> Integers:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def _correlations(
    scores: dict[str, Floats],
    ratings: Floats,
    groups: Integers,
    judgments: Sequence[Judgment],
    study: Study,
) -> dict[str, Any]:
    draws = (study.resampling.resamples, study.resampling.seed)
    if study.level == "system":
        systems = _numbered([judgment.system for judgment in judgments])
        level: ItemLevel = SystemLevel(ratings, groups, systems, *draws)
    else:
        level = (StoryLevel if study.level == "story" else ItemLevel)(ratings, groups, *draws)
    table, is_within = np.array(list(scores.values())), study.level == "story"
    values, resampled, null = level.value(table), level.resampled(table), level.under_null(table)
    points, targets = level.points(table), level.points(ratings)
    metrics: dict[str, Any] = {}
    for row, name in enumerate(scores):
        metrics[name] = {}
        for column, kind in enumerate(COEFFICIENTS):
            value = values[row, column]
            cell: dict[str, Any] = interval(value, resampled[:, row, column])._asdict()
            cell["p"] = two_sided_p(value, null[:, row, column]) if np.isfinite(value) else np.nan
            cell["p_independent"] = (
                np.nan if is_within else independent_p(kind, points[row], targets)
            )
            if isinstance(level, StoryLevel):
                cell["stories"] = int(np.isfinite(level.by_story(table[[row]], ["pearson"])).sum())
            if np.isnan(value):
                cell["undefined"] = _why_undefined(points[row], targets, study.level)
            metrics[name][kind] = cell
    names = list(scores)
    ranked = [
        row for row in np.argsort(-values[:, 0], kind="stable") if np.isfinite(values[row, 0])
    ]
    comparisons = []
    for first, second in combinations(ranked, 2):
        gap, swapped = level.paired(table[[first, second]])
        between = correlations(points[[first]], points[second], ["pearson"])[0, 0]
        williams = williams_p(values[first, 0], values[second, 0], between, len(targets))
        comparisons.append(
            {
                "first": names[first],
                "second": names[second],
                "difference": gap,
                "p": two_sided_p(gap, swapped) if np.isfinite(gap) else np.nan,
                "p_williams": np.nan if is_within else williams,
            }
        )
    return {"metrics": metrics, "comparisons": comparisons}


def _why_undefined(scores: Floats, ratings: Floats, level: str) -> str:
    if len(ratings) < 2:
        return f"there is only one {'system' if level == 'system' else 'item'}"
    if not varies(ratings):
        return "the ratings are constant"
    if not varies(scores):
        return "the scores are constant"
    return "in no story do both the scores and the ratings vary"


def _verdicts(votes: Floats) -> Floats:
    """The choice of more than half of the raters, and "both" where there is none."""
    return np.trunc(np.nanmedian(votes, axis=1))


def _accuracies(
    gaps: dict[str, Floats], verdicts: Floats, groups: Integers, study: Study
) -> dict[str, Any]:
    options, decided = study.resampling, verdicts != 0
    results: dict[str, Any] = {}
    for name, gap in gaps.items():
        choices = np.sign(gap) * (np.abs(gap) > (study.tie_margin or 0))
        counted = {
            "accuracy": (decided * (1 + choices * verdicts) / 2, decided * 1.0),
            "accuracy_with_ties": ((choices == verdicts) * 1.0, np.ones(len(gap))),
        }
        results[name] = {}
        for kind, columns in counted.items():
            rows = np.column_stack([np.bincount(groups, c) for c in columns]).astype(float)
            [totals] = bootstrap_totals([rows], options.resamples, options.seed)
            pairs = int(rows[:, 1].sum())
            value = ratio(rows.sum(0, keepdims=True))[0] if pairs else np.nan
            cell = interval(value, ratio(totals[totals[:, 1] > 0]))._asdict()
            reason = {} if pairs else {"undefined": "the raters preferred neither in every pair"}
            results[name][kind] = {**cell, "pairs": pairs, **reason}
    return results


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and np.isnan(value) else value
