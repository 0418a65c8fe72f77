"""Paired tests at the edges: few stories, many systems, and runs."""

import numpy as np
import pytest
from scipy import stats

import entscore
from entscore.metrics.own import column_metric
from entscore.scoring.comparison import Comparison, Resampling

SCORE = column_metric("score")


def differences(first, second, **options):
    """Scores are trials by runs by stories. One product resamples all the trials."""
    systems = [
        [{"score": np.column_stack([run, np.ones(len(run))])} for run in runs]
        for runs in (*first, *second)
    ]
    trials = Comparison(systems, Resampling(200), **options)
    return [trials.differences(n, [n + len(first)], SCORE)[0] for n in range(len(first))]


@pytest.mark.slow
@pytest.mark.parametrize("stories", [1, 2, 5, 10, 20, 49, 50, 200])
def test_a_true_null_is_seldom_rejected_at_any_size(stories):
    rng, size = np.random.default_rng(stories), (1000, 1, stories)
    gaps = differences(*(rng.normal(size=size) + rng.beta(0.5, 1, (2, *size))))
    rejected = np.mean([gap.p < 0.05 for gap in gaps])
    print(f"{stories} stories: rejected {rejected:.1%}")
    assert rejected <= 0.08


def simulate_runs(counts, spread, gain=0, samples=1):
    """On 200 stories. Systems, runs and samples each have stories that suit them."""
    rng, trials = np.random.default_rng(0), 1000
    ease, systems = rng.normal(size=(trials, 1, 200)), []
    for runs, level in zip(counts, (0, gain), strict=True):
        own = ease + level + 0.5 * rng.normal(size=ease.shape)
        noise = 0.5 * rng.normal(size=(samples, trials, runs, 200)).mean(0)
        systems.append(own + spread * rng.normal(size=(trials, runs, 1)) + noise)
    _, low, high, p, _ = np.array(differences(*systems)).T
    rejected, covered = np.mean(p < 0.05), np.mean((low <= gain) & (gain <= high))
    print(f"{counts} runs, spread {spread}: rejected {rejected:.1%}, covered {covered:.1%}")
    return rejected, covered


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0.03, 0.3, 3])
@pytest.mark.parametrize(
    ("counts", "samples"), [((1, 2), 1), ((1, 5), 1), ((2, 3), 1), ((3, 3), 5)]
)
def test_a_true_null_is_seldom_rejected_when_runs_differ(counts, samples, spread):
    rejected, covered = simulate_runs(counts, spread, samples=samples)
    assert rejected <= 0.08
    assert covered >= 0.92


@pytest.mark.slow
def test_a_real_gain_is_found_across_runs():
    rejected, covered = simulate_runs((3, 3), 0.1, gain=0.5)
    assert rejected > 0.8
    assert covered > 0.92


def test_a_lone_run_varies_like_the_other_systems_unless_it_is_fixed():
    lone, several = np.full((1, 1, 300), 2.0), np.full((1, 3, 300), [[4.0], [5], [6]])
    [varying], [fixed] = differences(lone, several), differences(lone, several, fixed=[0])
    assert varying.p == pytest.approx(stats.ttest_ind([2], [4, 5, 6]).pvalue, rel=1e-4)
    expected = stats.ttest_1samp([2, 3, 4], 0)
    assert fixed[1:4] == pytest.approx((*expected.confidence_interval(), expected.pvalue), rel=1e-4)


def test_one_story_proves_nothing(rows):
    perfect = [{**row, "prediction": row["references"][0]} for row in rows]
    first, second = entscore.compare({"a": rows[:1], "b": perfect[:1]}, metrics="bleu")["systems"]
    score, gap = first["scores"]["bleu"], second["differences"]["bleu"]
    assert (score["low"], score["high"]) == (0, 100)
    assert (gap["low"], gap["high"], gap["p"]) == (-100, 100, 1)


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


@pytest.mark.parametrize(("count", "resamples"), [(6, 100), (7, 120)])
def test_resamples_are_raised_to_what_the_systems_need(count, resamples, rows):
    systems = {str(n): rows[:2] for n in range(count)}
    result = entscore.compare(systems, metrics="copy_rate", resamples=100)
    assert f"resamples={resamples}," in result["signature"]
