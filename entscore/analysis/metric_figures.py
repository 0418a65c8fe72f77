"""Scores against ratings or verdicts: each metric's figures, with intervals and tests."""

from itertools import combinations
from typing import Any

import numpy as np

from entscore.analysis.rating_table import RatingTable
from entscore.scoring.comparison import Resampling
from entscore.stats.arrays import Estimate, Floats
from entscore.stats.correlation import COEFFICIENTS, correlations, independent_p, varies, williams_p
from entscore.stats.intervals import Scale
from entscore.stats.levels import ItemLevel, StoryLevel, SystemLevel
from entscore.stats.means import mean_over_stories
from entscore.stats.resampling import two_sided_p


def coefficients(
    scores: dict[str, Floats],
    lower: list[str],
    rated: RatingTable,
    level_name: str,
    options: Resampling,
) -> dict[str, Any]:
    """Metrics that are better when `lower` keep their sign, and are compared with it reversed."""
    draws, ratings = (options.resamples, options.seed), rated.combined
    is_within = level_name == "story"
    if level_name == "system":
        level: ItemLevel = SystemLevel(ratings, rated.stories, rated.systems, *draws)
    else:
        level = (StoryLevel if is_within else ItemLevel)(ratings, rated.stories, *draws)
    table = np.array(list(scores.values()))
    values, resampled, null = level.value(table), level.resampled(table), level.under_null(table)
    points, targets = level.points(table), level.points(ratings)
    metrics: dict[str, Any] = {}
    for row, name in enumerate(scores):
        metrics[name], stories = {}, rated.story_count
        if isinstance(level, StoryLevel):
            stories = int(np.isfinite(level.by_story(table[[row]], ["pearson"])).sum())
        for column, kind in enumerate(COEFFICIENTS):
            value = values[row, column]
            estimate = level.interval(value, resampled[:, row, column], stories)
            cell: dict[str, Any] = estimate._asdict()
            cell["p"] = two_sided_p(value, null[:, row, column]) if np.isfinite(value) else np.nan
            cell["p_independent"] = (
                np.nan if is_within else independent_p(kind, value, points[row], targets)
            )
            if is_within:
                cell["stories"] = stories
            if np.isnan(value):
                cell["undefined"] = _why_undefined(points[row], targets, level_name)
            metrics[name][kind] = cell
    names, signs = list(scores), np.array([[-1 if name in lower else 1] for name in scores])
    table, points, values = signs * table, signs * points, signs * values
    ranked = [
        row for row in np.argsort(-values[:, 0], kind="stable") if np.isfinite(values[row, 0])
    ]
    comparisons = []
    for first, second in combinations(ranked, 2):
        gap, swapped = level.paired(table[[first, second]])
        between = correlations(points[[first]], points[second], ["pearson"]).item()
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


def accuracies(
    gaps: dict[str, Floats], rated: RatingTable, tie_margin: float, options: Resampling
) -> dict[str, Any]:
    verdicts, draws = rated.combined, (options.resamples, options.seed)
    decided = verdicts != 0
    results: dict[str, Any] = {}
    for name, gap in gaps.items():
        choices = np.sign(gap) * (np.abs(gap) > tie_margin)
        points = {
            "accuracy": (50 * (1 + choices * verdicts), decided),
            "accuracy_with_ties": (100.0 * (choices == verdicts), np.full(len(gap), True)),
        }
        results[name] = {}
        for kind, (earned, counts) in points.items():
            cell: dict[str, Any] = dict.fromkeys(Estimate._fields, np.nan)
            if counts.any():
                scale = Scale.of(earned[counts], (0, 100))
                estimate = mean_over_stories(earned[counts], rated.stories[counts], scale, *draws)
                cell = estimate._asdict()
            else:
                cell["undefined"] = "the raters preferred neither in every pair"
            results[name][kind] = {**cell, "pairs": int(counts.sum())}
    return {"metrics": results}
