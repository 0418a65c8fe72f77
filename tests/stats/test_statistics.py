import krippendorff
import numpy as np
import pytest
from nlpstats.correlations import williams_test
from scipy import stats
from scipy.special import expit
from statsmodels.stats import inter_rater, multitest

from entscore.metrics.base import ratio
from entscore.metrics.hmean import harmonic_mean
from entscore.stats import agreement, resampling
from entscore.stats.classification import fit_calibration, quality, quality_intervals
from entscore.stats.correlation import COEFFICIENTS, correlations, independent_p, williams_p
from entscore.stats.levels import ItemLevel, StoryLevel, SystemLevel

SCIPY = (stats.pearsonr, stats.spearmanr, stats.kendalltau)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def like_hmean(totals):
    return harmonic_mean(ratio(totals), ratio(totals[:, 2:]))


@pytest.mark.slow
def test_intervals_cover_and_paired_tests_keep_their_level(rng):
    trials, count = 1000, 200
    truth = like_hmean(np.array([[0.5, 1, 0.4, 1]]))[0]
    covered, rejected = 0, np.zeros(2)
    for trial in range(trials):
        lengths, ease = rng.integers(10, 50, count), rng.beta(4, 4, count)
        tables = [
            np.column_stack(
                [rng.binomial(lengths, ease), lengths, rng.beta(2, 3, count), [1] * count]
            )
            for _ in range(2)
        ]
        totals = np.array([table.sum(0) for table in tables])
        first, second = map(like_hmean, resampling.bootstrap_totals(tables, 400, trial))
        _, low, high = resampling.interval(0, first)
        covered += low <= truth <= high
        swapped = resampling.swapped_totals(tables, 400, trial)
        p_values = [
            resampling.bootstrap_p(np.diff(like_hmean(totals))[0], second - first),
            resampling.randomisation_p(like_hmean, totals, swapped),
        ]
        rejected += np.array(p_values) < 0.05
    print(f"covered {covered / trials:.1%}, rejected {rejected / trials}")
    assert 0.93 <= covered / trials <= 0.97
    assert rejected / trials == pytest.approx([0.05, 0.05], abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("level", [ItemLevel, StoryLevel])
def test_tests_keep_their_level_when_endings_share_a_story(level, rng):
    trials, stories = 600, np.repeat(np.arange(40), 4)
    rejected = np.zeros(3)
    for trial in range(trials):
        ratings, *scores = 2 * rng.normal(size=(3, 40))[:, stories] + rng.normal(size=(3, 160))
        study, scores = level(ratings, stories, 99, trial), np.array(scores)
        null = study.under_null(scores[:1], ["pearson"])[:, 0, 0]
        p_values = [
            resampling.two_sided_p(study.value(scores[:1], ["pearson"])[0, 0], null),
            resampling.two_sided_p(*study.paired(scores + ratings)),
            stats.pearsonr(scores[0], ratings).pvalue,
        ]
        rejected += np.array(p_values) <= 0.05
    print(f"rejected {rejected / trials}")
    assert rejected[:2] / trials == pytest.approx([0.05, 0.05], abs=0.02)
    assert rejected[2] / trials > 0.15


def test_holm(rng):
    p_values = [*rng.random(5) ** 3, 0.01, 0.01, 1.0]
    assert resampling.holm(p_values) == pytest.approx(
        multitest.multipletests(p_values, method="holm")[1]
    )


def test_coefficients_are_scipys(rng):
    ratings = rng.integers(1, 4, 50).astype(float)
    scores = (ratings + rng.normal(size=50)).round()
    expected = [f(scores, ratings)[0] for f in SCIPY]
    [computed] = correlations(np.array([scores, np.full(50, 0.1)]), ratings)
    assert computed[0] == pytest.approx(expected, abs=1e-12)
    assert np.isnan(computed[1]).all()


@pytest.mark.parametrize("levels", [2, 7, 1000])
def test_weighted_and_shuffled_draws_are_scipys_on_the_items_drawn(levels, rng):
    ratings = rng.integers(levels, size=(5, 400)).astype(float)
    scores, times = (ratings[0] / levels + rng.normal(size=400)).round(1), rng.poisson(1, (5, 400))
    drawn = [[f(scores.repeat(t), ratings[0].repeat(t))[0] for f in SCIPY] for t in times]
    weighted = correlations(scores[None], ratings[0], weights=times.astype(float))
    assert weighted[:, 0] == pytest.approx(np.array(drawn))
    shuffled = [[f(scores, row)[0] for f in SCIPY] for row in ratings]
    assert correlations(scores[None], ratings)[:, 0] == pytest.approx(np.array(shuffled))


@pytest.mark.parametrize(("count", "decimals"), [(5, 9), (12, 0), (60, 0), (60, 9)])
def test_p_values_for_independent_items_are_scipys(count, decimals, rng):
    scores, ratings = (rng.normal(size=count) + rng.normal(size=(2, count))).round(decimals)
    for kind, function in zip(COEFFICIENTS, SCIPY, strict=True):
        value, p = function(scores, ratings)
        assert independent_p(kind, value, scores, ratings) == pytest.approx(p)


def test_system_level_resamples_are_scipys_on_the_stories_drawn(rng):
    stories, systems = np.indices((8, 5)).reshape(2, -1)
    ratings, scores = rng.integers(3, size=40).astype(float), rng.normal(size=40)
    expected = [
        [f(times @ scores.reshape(8, 5), times @ ratings.reshape(8, 5))[0] for f in SCIPY]
        for times in next(resampling.bootstrap_weights(8, 20, 0))
    ]
    resampled = SystemLevel(ratings, stories, systems, 20, 0).resampled(scores[None])
    assert resampled[:, 0] == pytest.approx(np.array(expected), abs=1e-5)


def test_williams_test_is_nlpstats(rng):
    ratings = rng.normal(size=(4, 20))
    first, second = ratings + rng.normal(size=(4, 20)), ratings + 2 * rng.normal(size=(4, 20))
    r = np.corrcoef([first.ravel(), second.ravel(), ratings.ravel()])
    expected = williams_test(first, second, ratings, "global", "pearson").pvalue
    assert williams_p(r[0, 2], r[1, 2], r[0, 1], 80) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["interval", "nominal"])
def test_alpha_with_missing_ratings(kind, rng):
    ratings = (rng.integers(0, 3, (40, 1)) + rng.integers(0, 3, (40, 4))).astype(float)
    ratings[rng.random(ratings.shape) < 0.35] = np.nan
    expected = krippendorff.alpha(ratings.T, level_of_measurement=kind)
    totals = agreement.tallies(ratings, np.arange(40) // 4).sum(0, keepdims=True)
    alpha, _ = agreement.alpha_and_kappa(totals, nominal=kind == "nominal")
    assert alpha == pytest.approx([expected])


def test_fleiss_kappa_and_each_rater_against_the_rest(rng):
    ratings = (rng.integers(0, 3, (40, 1)) + rng.integers(0, 2, (40, 3))).astype(float)
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(ratings)[0])
    _, kappa = agreement.alpha_and_kappa(agreement.tallies(ratings, np.zeros(40, int)))
    assert kappa == pytest.approx([expected])
    first = stats.pearsonr(ratings[:, 0], ratings[:, 1:].mean(1))[0]
    assert agreement.against_the_rest(ratings, np.indices(ratings.shape)[1])[0] == pytest.approx(
        first
    )


def test_combining_raters():
    ratings = np.array([[1, 1, 4, np.nan, np.nan], [1, 1, 2, 3, 4], [3, 3, 3, 0, 0]])
    assert agreement.combine(ratings, "mean") == pytest.approx([2, 2.2, 1.8])
    assert agreement.combine(ratings, "majority").tolist() == [1, 2, 3]


def test_quality():
    figures = quality(np.array([0.95, 0.95, 0.65, 0.25, 0.25]), np.array([1, 0, 1, 1, 0], bool))
    expected = {"f1": 200 / 3, "accuracy": 60, "auc": 50, "ece": (0.9 + 0.35 + 0.5) / 5}
    assert figures == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("truth", [0.0, 0.02, 0.1])
def test_the_interval_of_calibration_error_covers_small_errors_too(truth, rng):
    intervals = []
    for _ in range(60):
        probabilities = rng.uniform(0.1, 1, (200, 4))
        labels = rng.random((200, 4)) < probabilities - truth
        draws = rng.integers(200, size=(199, 200))
        intervals.append(quality_intervals(probabilities, labels, draws)["ece"])
    values, lows, highs = np.array(intervals).T
    assert np.all((lows <= values) & (values < highs))
    assert np.mean((lows <= truth) & (truth <= highs)) >= 0.93
    assert np.mean(highs - values) < 0.04
    assert (np.mean(lows > 0) > 0.9) == (truth == 0.1)


def test_calibration_recovers_the_true_line(rng):
    logits = 3 * rng.normal(size=20_000)
    labels = rng.random(20_000) < expit(0.5 * logits - 1)
    assert fit_calibration(logits, labels) == pytest.approx((0.5, -1), abs=0.05)
