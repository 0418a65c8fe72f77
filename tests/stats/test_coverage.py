"""Seeded simulations of the 95% intervals. Run with -s to see the rates of docs/statistics.md."""

import numpy as np
import pytest
from scipy.stats import binom

from entscore.metrics.base import Measure, Metric
from entscore.metrics.own import column_metric
from entscore.scoring.comparison import Comparison, Resampling
from entscore.stats import agreement
from entscore.stats.intervals import coefficient_interval
from entscore.stats.levels import ItemLevel, StoryLevel
from entscore.stats.resampling import bootstrap_totals

pytestmark = pytest.mark.slow

TRIALS, DRAWS = 1000, 399
PER_CENT, OWN = Metric("score", "", (), (Measure("score", None),)), column_metric("score")
# Each kind of score: its metric, its true value, and a draw of stories.
SCORES = {
    "bell": (PER_CENT, 60, lambda rng, size: rng.beta(3, 2, size)),
    "two peaks": (PER_CENT, 50, lambda rng, size: rng.beta(0.2, 0.2, size)),
    "mostly high": (PER_CENT, 90, lambda rng, size: rng.beta(0.9, 0.1, size)),
    "own, bell": (OWN, 0, lambda rng, size: rng.normal(size=size)),
    "own, skewed": (OWN, 1, lambda rng, size: rng.exponential(size=size)),
}


def comparison(scores):
    """Every trial is a system of one comparison, so that one product resamples them all."""
    rows = np.stack([scores, np.ones_like(scores)], axis=-1)
    return Comparison([[{"score": own}] for own in rows], Resampling(DRAWS))


def coverage(intervals, truth, what):
    _, low, high = np.array(intervals).T[:3]
    share = np.mean((low <= truth) & (truth <= high))
    print(f"{what}: covered {share:.1%}")
    return share


def estimates(scores, metric):
    trials = comparison(scores)
    return [trials.estimate(trial, metric) for trial in range(len(scores))]


@pytest.mark.parametrize("stories", [10, 20, 50, 200])
@pytest.mark.parametrize("kind", SCORES)
def test_a_score_is_covered(kind, stories):
    metric, truth, draw = SCORES[kind]
    intervals = estimates(draw(np.random.default_rng(0), (TRIALS, stories)), metric)
    assert 0.92 <= coverage(intervals, truth, f"{kind} on {stories}") < 1


@pytest.mark.parametrize("stories", [2, 5])
@pytest.mark.parametrize("kind", ["bell", "two peaks", "mostly high", "own, bell"])
def test_a_score_is_covered_under_ten_stories(kind, stories):
    metric, truth, draw = SCORES[kind]
    intervals = estimates(draw(np.random.default_rng(0), (TRIALS, stories)), metric)
    assert coverage(intervals, truth, f"{kind} on {stories}") >= 0.92


@pytest.mark.parametrize("stories", [1, 5, 10, 20, 50, 100, 400])
def test_every_rate_is_covered(stories):
    # An interval depends on the count alone, so coverage is a sum over the counts.
    counts, rates = np.arange(stories + 1), np.linspace(0.001, 0.999, 999)[:, None]
    _, low, high = np.array(estimates(1.0 * (counts[:-1] < counts[:, None]), PER_CENT)).T / 100
    shares = (binom.pmf(counts, stories, rates) * ((low <= rates) & (rates <= high))).sum(1)
    print(f"rates on {stories}: covered {shares.min():.1%} at worst, {shares[19]:.1%} at 2%")
    assert shares.min() >= 0.92


@pytest.mark.parametrize(("metric", "top"), [(PER_CENT, 100), (OWN, 1)])
def test_a_rate_that_was_never_seen_gets_clopper_and_pearsons_bound(metric, top):
    [never] = estimates(np.zeros((1, 100)), metric)
    assert never == pytest.approx((0, 0, 0.0362 * top), rel=0.05)


@pytest.mark.parametrize("stories", [5, 10, 20, 50])
@pytest.mark.parametrize("kind", ["bell", "mostly equal", "rate"])
def test_a_difference_is_covered(kind, stories):
    rng, size = np.random.default_rng(0), (TRIALS, stories)
    first, second, truth = rng.beta(2, 3, size), rng.beta(3, 2, size), 20
    if kind == "mostly equal":
        second, truth = np.where(rng.random(size) < 0.3, second, first), 6
    if kind == "rate":
        first, second, truth = 1.0 * (rng.random(size) < 0.2), 1.0 * (rng.random(size) < 0.4), 20
    trials = comparison(np.vstack([first, second]))
    gaps = [trials.differences(n, [n + TRIALS], PER_CENT)[0] for n in range(TRIALS)]
    # Systems that differ on no story are taken to be one, and get [0, 0].
    differing = [
        gap for gap, differs in zip(gaps, (first != second).any(1), strict=True) if differs
    ]
    assert coverage(differing, truth, f"difference, {kind} on {stories}") >= 0.92


@pytest.mark.parametrize("stories", [5, 10, 20, 50])
@pytest.mark.parametrize("level", [ItemLevel, StoryLevel])
def test_a_correlation_is_covered_when_endings_share_a_story(level, stories):
    rng, numbers, intervals = np.random.default_rng(0), np.repeat(np.arange(stories), 3), []
    for trial in range(TRIALS):
        shared = rng.normal(size=(2, stories))[:, numbers]
        ratings, noise = shared + rng.normal(size=shared.shape)
        study, scores = level(ratings, numbers, 199, trial), (ratings + noise)[None]
        value, resampled = study.value(scores, ["pearson"]), study.resampled(scores, ["pearson"])
        intervals.append(study.interval(value.item(), resampled.ravel(), stories))
    # Pearson's r of three items is biased towards 0, and that is what the story level averages.
    truth = 0.5**0.5 if level is ItemLevel else np.mean(intervals, axis=0)[0]
    assert coverage(intervals, truth, f"{level.__name__} on {stories}") >= 0.92


@pytest.mark.parametrize("stories", [5, 10, 20, 50])
def test_alpha_is_covered(stories):
    rng, numbers, intervals = np.random.default_rng(0), np.repeat(np.arange(stories), 2), []
    for trial in range(TRIALS):
        ratings = rng.integers(2, size=(2 * stories, 1)) + rng.binomial(1, 0.5, (2 * stories, 3))
        rows = agreement.tallies(ratings.astype(float), numbers)
        totals = np.vstack([rows.sum(0), *bootstrap_totals([rows], 199, trial)])
        alpha, _ = agreement.alpha_and_kappa(totals)
        intervals.append(coefficient_interval(alpha[0], alpha[1:], stories))
    assert coverage(intervals, 0.5, f"alpha on {stories}") >= 0.92
