"""Which columns and rows of a ratings file are raters, and files too large for a square table."""

import tracemalloc

import numpy as np
import pandas
import pytest
from helpers import ROOT

import entscore
from entscore.analysis.rating_table import RatingTable
from entscore.io.judgments.rated_items import Judgment
from entscore.stats.levels import ItemLevel
from entscore.stories import Story

CASES = ROOT / "tests" / "cases"
# The mean of these two is the `fit` of fit_only.csv.
ANN, BO = np.array([3, 1, 2, 2, 3, 1, 2, 1]), np.array([2, 1, 3, 1, 3, 2, 3, 1])
OTHER = np.array([2, 3, 3, 2, 2, 3, 3, 3])
PROBABILITY = np.array([0.2, 0.9, 0.5, 0.4, 0.3, 0.8, 0.6, 0.7])
RIGHT = pytest.approx(0.617, abs=0.0005)


def table(**columns):
    return pandas.read_csv(CASES / "fit_only.csv").drop(columns="fit").assign(**columns)


def correlate(source, **options):
    return entscore.correlate(source, aspect="fit", metrics="bleu", resamples=100, **options)


def pearson(result):
    return result["metrics"]["bleu"]["pearson"]["value"]


@pytest.mark.parametrize(
    ("name", "read", "told"),
    [
        ("fit_only.csv", {"ratings": "fit"}, "ratings=fit"),
        ("fit_with_count.csv", {"ratings": ["fit_1", "fit_2"]}, "'fit_n': not named like"),
        ("fit_and_judge.csv", {"ratings": "fit", "scores": "judge_fit"}, "scores=judge_fit"),
        ("rater_twice.csv", {"ratings": "fit", "rater": "rater"}, "Left out 8 repeats"),
    ],
)
def test_only_raters_count_and_the_columns_are_reported(name, read, told, cli):
    flags = ["--aspect", "fit", "--metrics", "bleu", "--resamples", 100, "--format", "json"]
    run = cli("correlate", CASES / name, *flags)
    assert pearson(run.json) == RIGHT
    assert list(run.json["metrics"]) == ["bleu", *["judge_fit"] * ("scores" in read)]
    columns = run.json["columns"][str(CASES / name)]
    assert columns.items() >= {"prediction": "prediction", **read}.items()
    assert told in run.err


@pytest.mark.parametrize(
    ("columns", "own"),
    [
        ({"fit_1": ANN, "fit_2": BO, "judge_fit": OTHER}, ["judge_fit"]),
        ({"rater1": ANN, "rater2": BO, "judge_fit": OTHER}, ["judge_fit"]),
        ({"fit_ann": ANN, "fit_bo": BO, "fit_n": OTHER, "gpt4_fit": OTHER}, ["gpt4_fit"]),
        ({"human_fit": (ANN + BO) / 2, "judge_fit": OTHER}, ["judge_fit"]),
        ({"fit": (ANN + BO) / 2, "fit_n": OTHER}, []),
        ({"fit": ANN + BO, "fit_1": ANN, "fit_2": BO}, []),
        ({"fit": PROBABILITY, "fit_1": ANN, "fit_2": BO}, []),
        ({"fit": (ANN + BO) / 2, "rater1": "ann", "rater2": "bo"}, []),
        ({"fit_j": ANN, "fit_n": BO}, []),
        ({"fit_1": ANN, "fit_2": BO, "fit_3": PROBABILITY}, []),
        ({"fit_0": 30 * OTHER, "fit_1": ANN, "fit_2": BO}, []),
        ({"fit_1": ANN, "fit_2": BO, "fit_3": 3 * OTHER}, []),
    ],
    ids=lambda value: ",".join(value),
)
def test_a_column_that_breaks_the_pattern_or_the_scale_is_no_rater(columns, own):
    result = correlate(table(**columns))
    assert (pearson(result), list(result["metrics"])) == (RIGHT, ["bleu", *own])


@pytest.mark.parametrize("third", [np.ones(8), np.full(8, 3), ANN + 0.5, [None] * 8])
def test_a_harsh_lenient_finer_or_absent_rater_stays_one(third):
    result = correlate(table(fit_1=ANN, fit_2=BO, fit_3=third))
    assert result["columns"]["rows"]["ratings"] == ["fit_1", "fit_2", "fit_3"]


@pytest.mark.parametrize(
    ("columns", "raters"),
    [
        ({"fit_1": ANN, "fit_2": BO, "judge1_fit": OTHER, "judge2_fit": OTHER}, ["fit_1", "fit_2"]),
        ({"fit_a": ANN, "fit_b": BO, "fit_n": OTHER}, ["fit_a", "fit_b"]),
        ({"fit": ANN, "fit_2": BO}, ["fit", "fit_2"]),
        ({"fit": OTHER, "rater1": ANN, "rater2": BO}, ["rater1", "rater2"]),
        ({"fit_1": (ANN + BO) / 2, "fit_2": PROBABILITY}, ["fit_1"]),
    ],
    ids=lambda value: ",".join(value),
)
def test_two_readings_are_listed_and_naming_the_raters_settles_it(columns, raters):
    with pytest.raises(entscore.InputError, match=r"could be .* or .* with `raters`") as refusal:
        correlate(table(**columns))
    assert f"({', '.join(map(repr, raters))})" in str(refusal.value)
    assert pearson(correlate(table(**columns), raters=raters)) == RIGHT


def test_a_rater_counts_once_however_the_repeat_is_written():
    ann, bo = table(rater="Ann", fit=ANN), table(rater="bo", fit=BO)
    result = correlate(
        pandas.concat([ann, bo, ann.assign(rater=" ann."), bo.assign(rater="\uff42o")])
    )
    assert pearson(result) == RIGHT
    assert list(result["agreement"]["against_the_rest"]) == ["Ann", "bo"]
    wide = table(fit_1=ANN, fit_2=BO)
    assert correlate(pandas.concat([wide, wide]))["agreement"] == correlate(wide)["agreement"]


def test_two_ratings_of_one_item_by_one_rater_are_refused_with_both_rows():
    both = pandas.concat([table(rater="ann", fit=ANN), table(rater="ann", fit=BO)])
    with pytest.raises(entscore.InputError, match=r"rows\[8\]: 'ann' .* at rows\[0\]"):
        correlate(both)
    nameless = correlate(both.drop(columns="rater"))
    assert pearson(nameless) == RIGHT
    assert "count as different raters'" in nameless["warnings"][0]


def test_a_judge_column_of_scores_names_no_rater():
    result = correlate(pandas.concat([table(judge=PROBABILITY, fit=fit) for fit in (ANN, BO)]))
    assert (pearson(result), list(result["metrics"])) == (RIGHT, ["bleu", "judge"])


def test_id_columns_are_no_metrics_unless_named():
    ids = dict.fromkeys(["item", "Item No.", "HITId", "response_id", "batch"], range(8))
    rows = table(fit=ANN, valid=OTHER, flesch_index=BO, **ids)
    assert list(correlate(rows)["metrics"]) == ["bleu", "valid", "flesch_index"]
    assert list(correlate(rows, scores=["item"])["metrics"]) == ["bleu", "item"]


def test_each_systems_mean_rating(cli):
    result = correlate(CASES / "fit_only.csv")
    means = {name: (cell["value"], cell["items"]) for name, cell in result["mean_ratings"].items()}
    assert means == {"alpha": (2.625, 4), "beta": (1.25, 4)}
    run = cli("correlate", CASES / "fit_only.csv", "--aspect", "fit", "--metrics", "bleu")
    assert "1.25 [1.00, 2." in run.out


def test_continuous_ratings_from_a_crowd_take_little_memory():
    count, rng = 3000, np.random.default_rng(0)
    items = [
        Judgment(Story(story_id=str(n)), "", ("",), {f"{n % 500 + k}": r for k, r in ratings}, {})
        for n, ratings in enumerate(map(enumerate, rng.random((count, 3))))
    ]
    tracemalloc.start()
    rated = RatingTable(items, "mean")
    figures = rated.agreement()
    ItemLevel(rated.combined, rated.stories, 1000, 0).paired(rng.random((2, count)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert abs(figures["krippendorff_alpha"]) < 0.05
    # A table of items by distinct ratings would take 216 MB, and each of draws by items 24 MB.
    assert peak < 40e6
