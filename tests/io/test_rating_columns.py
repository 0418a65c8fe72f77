"""Which columns and rows of a ratings file are raters, and files too large for a square table."""

import tracemalloc
from contextlib import nullcontext

import numpy as np
import pandas
import pytest
from helpers import ROOT, read_lines

import entscore
from entscore.analysis.rating_table import RatingTable
from entscore.io.judgments.rated_items import Judgment
from entscore.stats.levels import ItemLevel
from entscore.stories import Story

CASES, EXPORTS = ROOT / "tests" / "cases", ROOT / "tests" / "analysis" / "cases"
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
        ("fit_with_count.csv", {"ratings": ["fit_1", "fit_2"]}, "'fit_n': not read"),
        ("fit_and_judge.csv", {"ratings": "fit", "scores": "judge_fit"}, "scores=judge_fit"),
        ("rater_twice.csv", {"ratings": "fit", "rater": "rater"}, "Left out 8 repeats"),
    ],
)
def test_only_raters_count_and_the_columns_are_reported(name, read, told, cli):
    flags = ["--aspect", "fit", "--metrics", "bleu", "--resamples", 100, "--format", "json"]
    run = cli("correlate", CASES / name, *flags)
    assert pearson(run.json) == RIGHT
    assert list(run.json["metrics"]) == (["bleu", "judge_fit"] if "scores" in read else ["bleu"])
    columns = run.json["columns"][str(CASES / name)]
    assert columns.items() >= {"prediction": "prediction", **read}.items()
    assert told in run.err


@pytest.mark.parametrize(
    ("columns", "own"),
    [
        ({"fit_1": ANN, "fit_2": BO, "judge_fit": OTHER}, ["judge_fit"]),
        ({"rater1": ANN, "rater2": BO, "judge_fit": OTHER}, ["judge_fit"]),
        ({"Fit R1": ANN, "Fit R2": BO, "gpt4_fit": OTHER}, ["gpt4_fit"]),
        ({"raterA": ANN, "raterB": BO, "mean": (ANN + BO) / 2, "item": range(8)}, ["mean"]),
        ({"Answer.fit": (ANN + BO) / 2, "profit": OTHER}, ["profit"]),
        ({"human_fit": (ANN + BO) / 2, "judge_fit": OTHER}, ["judge_fit"]),
        ({"fit": (ANN + BO) / 2, "fit_n": OTHER}, []),
        ({"fit": ANN + BO, "fit_1": ANN, "fit_2": BO}, []),
        ({"fit": (ANN + BO) / 2, "rater1": "ann", "rater2": "bo"}, []),
    ],
    ids=lambda value: ",".join(value),
)
def test_a_column_that_breaks_the_pattern_is_no_rater(columns, own):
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
        ({"fit": PROBABILITY, "fit_1": ANN, "fit_2": BO}, ["fit_1", "fit_2"]),
        ({"rater1": ANN, "rater2": BO, "mark": OTHER}, ["rater1", "rater2"]),
    ],
    ids=lambda value: ",".join(value),
)
def test_two_readings_are_listed_and_naming_the_raters_settles_it(columns, raters):
    with pytest.raises(entscore.InputError, match=r"could be in .* or .* with `raters`") as refusal:
        correlate(table(**columns))
    assert f"({', '.join(map(repr, raters))})" in str(refusal.value)
    assert pearson(correlate(table(**columns), raters=raters)) == RIGHT


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"fit_ann": ANN, "fit_bo": BO}, "no ratings of 'fit'"),
        ({"fit_j": ANN, "fit_n": BO}, "no ratings of 'fit'"),
        ({"r1": ANN, "r2": BO}, "no ratings of 'fit'"),
        ({"fit_1": ANN, "fit_2": BO, "fit_3": PROBABILITY}, "another scale"),
        ({"fit_1": ANN, "fit_2": BO, "fit_3": np.arange(2, 18, 2)}, "another scale"),
        ({"fit_1": ANN, "fit_2": BO, "fit_3": 30 * OTHER}, "far off the scale"),
        ({"fit_1": ANN, "fit_2": BO, "fit_3": 3 * OTHER}, "far off the scale"),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else value,
)
def test_doubtful_columns_are_refused_until_the_raters_are_named(columns, words):
    with pytest.raises(entscore.InputError, match=f"{words}.*`raters`"):
        correlate(table(**columns))
    assert pearson(correlate(table(**columns), raters=list(columns)[:2])) == RIGHT


def test_ids_are_no_ratings_even_with_no_other_numbers_in_sight():
    with pytest.raises(entscore.InputError, match="no ratings of 'fit'"):
        correlate(table(annotator1=ANN, annotator2=BO + 3, mark="good"))


@pytest.mark.parametrize(
    ("name", "alpha"),
    [
        ("mturk_rejected.csv", 0.571),
        ("mturk_short_rows.csv", 0.571),
        ("mturk_one_hot.csv", 0.571),
        ("count_beside_average.csv", None),
    ],
)
def test_exports_whose_meaning_is_certain_are_read(name, alpha):
    result = correlate(EXPORTS / name)
    assert (pearson(result), list(result["metrics"])) == (RIGHT, ["bleu"])
    assert [cell["value"] for cell in result["mean_ratings"].values()] == [2.625, 1.25]
    assert result["agreement"]["krippendorff_alpha"] == pytest.approx(alpha, abs=0.0005)


@pytest.mark.parametrize(
    ("name", "told", "raters"),
    [
        ("ids_beside_marks.csv", "('mark_a', 'mark_b')", "mark_a,mark_b"),
        ("label_studio.csv", "--raters fit.rating", "fit.rating"),
        ("label_studio.csv", "--raters fit.rating", "fit.0.rating"),
        ("argilla.jsonl", "--raters fit.value", "fit.value"),
        ("argilla.jsonl", "--raters fit.value", "fit.0.value,fit.1.value"),
    ],
)
def test_other_exports_are_refused_with_advice_that_works(name, told, raters, cli):
    command = ["correlate", EXPORTS / name, "--aspect", "fit", "--metrics", "bleu"]
    assert cli(*command).is_refusal(told)
    result = cli(*command, "--raters", raters, "--resamples", 100, "--format", "json").json
    assert (pearson(result), list(result["metrics"])) == (RIGHT, ["bleu"])


def test_a_path_that_leads_nowhere_is_refused_with_the_one_that_works():
    with pytest.raises(entscore.InputError, match=r"'fit.0.mark'.*fit\.value"):
        correlate(EXPORTS / "argilla.jsonl", raters="fit.0.mark")


def test_a_code_for_no_answer_is_refused_with_its_row(cli):
    command = ["correlate", EXPORTS / "missing_code.csv", "--aspect", "fit", "--metrics", "bleu"]
    assert cli(*command).is_refusal("line 18", "-99", "1 to 3", "leave it empty", "--force")
    forced = cli(*command, "--force", "--format", "json").json
    assert pearson(forced) == pytest.approx(-0.631, abs=0.0005)
    assert "force=yes" in forced["signature"]


@pytest.mark.parametrize(
    ("ratings", "is_refused"),
    [
        ([1, 2, 3, 4, 5, 9], True),
        ([1, 2, 3, 4, 5, -1], True),
        ([1, 2, 3, 4, 55], True),
        ([0, 1, 99, 99, 99], True),
        ([-99, -98, 1, 2, 3], True),
        ([0, 35, 60, 100, -99], True),
        ([1, 1, 2, 2, 7], False),
        ([-1, 0, 1, 2], False),
        ([-3, -1, 0, 3], False),
        ([1, 8, 9, 10], False),
        ([0, 50, 100], False),
        ([0, 5, 80, 85, 90, 95, 100], False),
        ([-1.3, -0.2, 0.1, 0.4, 2.9], False),
    ],
    ids=str,
)
def test_a_value_far_off_the_scale_is_refused_and_a_rare_one_is_not(ratings, is_refused):
    with pytest.raises(entscore.InputError, match="far off") if is_refused else nullcontext():
        assert correlate(table(fit=np.resize(ratings, 8)))["items"] == 8


@pytest.mark.parametrize(
    ("column", "kept", "rejected"),
    [("Status", "APPROVED", "RETURNED"), ("Reject", "", "Random."), ("rejected", False, True)],
)
def test_rejected_rows_do_not_count(column, kept, rejected):
    work = [(ANN, kept), (BO, kept), (OTHER, rejected)]
    result = correlate(pandas.concat([table(fit=fit, **{column: mark}) for fit, mark in work]))
    assert pearson(result) == RIGHT
    assert "Left out 8 rows of rejected" in result["warnings"][0]


def test_a_discarded_answer_within_a_row_does_not_count():
    rows = read_lines(EXPORTS / "argilla.jsonl")
    rows[0]["fit"].append({"user_id": "u2", "value": 1, "status": "discarded"})
    assert pearson(correlate(rows, raters=["fit.*.value"])) == RIGHT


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


@pytest.mark.slow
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
