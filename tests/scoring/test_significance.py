"""Paired tests at the edges: few stories, many systems, and runs."""

import numpy as np
import pytest

import entscore
from entscore.metrics.own import column_metric
from entscore.scoring.comparison import Comparison, Resampling

SCORE = column_metric("score")


def table(scores):
    return {"score": np.column_stack([scores, np.ones(len(scores))])}


@pytest.mark.parametrize("stories", [1, 2, 3, 5, 10, 20, 49, 50, 80])
def test_a_true_null_is_seldom_rejected_at_any_size(stories):
    rng, trials, rejected = np.random.default_rng(stories), 1500, 0
    for trial in range(trials):
        ease = rng.normal(size=stories)
        systems = [[table(ease + rng.beta(0.5, 1, stories))] for _ in range(2)]
        [gap] = Comparison(systems, Resampling(200, trial)).differences(0, [1], SCORE)
        rejected += gap.p < 0.05
    print(f"{stories} stories: rejected {rejected / trials:.1%}")
    assert rejected / trials <= 0.07


def simulate_runs(spread, gain, stories=200):
    """Three runs a system. Systems and runs each have stories that suit them."""
    rng, trials, rejected, covered = np.random.default_rng(0), 1000, 0, 0
    for trial in range(trials):
        ease, systems = rng.normal(size=stories), []
        for level in (0, gain):
            own = ease + level + 0.5 * rng.normal(size=stories)
            runs = own + spread * rng.normal(size=(3, 1)) + 0.5 * rng.normal(size=(3, stories))
            systems.append(list(map(table, runs)))
        comparison = Comparison(systems, Resampling(100, trial))
        [gap] = comparison.differences(0, [1], SCORE)
        rejected += gap.p < 0.05
        covered += gap.low <= gain <= gap.high
    print(f"spread {spread}, gain {gain}: rejected {rejected / trials:.1%}")
    return rejected / trials, covered / trials


@pytest.mark.parametrize("spread", [0.03, 0.1, 0.3, 1])
def test_a_true_null_is_seldom_rejected_when_runs_differ(spread):
    assert simulate_runs(spread, 0)[0] <= 0.08


def test_a_real_gain_is_found_across_runs():
    rejected, covered = simulate_runs(0.1, 0.5)
    assert rejected > 0.8
    assert covered > 0.92


def test_one_story_proves_nothing_and_few_get_a_warning(rows):
    perfect = [{**row, "prediction": row["references"][0]} for row in rows]
    result = entscore.compare({"a": rows[:1], "b": perfect[:1]}, metrics="bleu")
    assert result["systems"][1]["differences"]["bleu"]["p"] == 1
    assert "With only 1 story, intervals are too narrow" in result["warnings"][-1]


def test_small_slices_get_the_same_care(rows):
    heavy = {**rows[0], "references": ["Nothing alike."], "prediction": "Nothing."}
    light = [
        {**row, "story_id": f"{n}{row['story_id']}", "references": [row["original_ending"]]}
        for n in range(5)
        for row in rows
    ]
    other = [{**heavy, "prediction": "Nothing alike."}, *light]
    result = entscore.compare({"a": [heavy, *light], "b": other}, metrics="edit_f1", slices=True)
    gap = result["systems"][1]["slices"]["heavy (40%+)"]["differences"]["edit_f1"]
    assert (gap["value"] > 0, gap["p"]) == (True, 1)
    assert result["warnings"][-1].endswith("too narrow: heavy (40%+).")


@pytest.mark.parametrize(("count", "is_told"), [(51, False), (52, True)])
def test_too_many_systems_for_the_resamples(count, is_told, rows):
    result = entscore.compare({str(n): rows[:2] for n in range(count)}, metrics="copy_rate")
    assert any("1,020 or more" in line for line in result["warnings"]) == is_told
