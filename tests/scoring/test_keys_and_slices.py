"""A key for each metric, slices by a column, and what an evaluation refuses or mends."""

import pickle
from dataclasses import replace

import pytest
from helpers import values

import entscore
from entscore.checks.reading import Reading, read_systems
from entscore.report.compact import compact_tables
from entscore.report.scores import format_evaluation
from entscore.scoring.protocol import Protocol, evaluate
from entscore.scoring.scorer import Scorer
from entscore.settings import Settings
from entscore.support.notes import Notes


def read(rows):
    return read_systems([("a", rows)], Reading(), Notes())


def test_a_metrics_key_is_that_of_a_run_of_it_alone(rows, judge, reader):
    def run(metrics, stories=rows, **options):
        return entscore.compare({"a": stories}, metrics=metrics, **options)

    bleu, fit = run("bleu")["comparison_key"], run("entscore", judge=judge)["comparison_key"]
    both = run("bleu,entscore,edit_rate", judge=judge)["keys"]
    assert (both["bleu"], both["entscore"]) == (bleu, fit)
    other = run("bleu,entscore", judge=reader)["keys"]
    assert (other["bleu"] == bleu, other["entscore"] == fit) == (True, False)
    fewer = run("bleu,entscore", judge=judge, leave_one_out=True)["keys"]
    assert (fewer["bleu"] == bleu, fewer["entscore"] == fit) == (False, True)
    assert run("bleu", rows[1:])["keys"]["bleu"] != bleu


def test_a_scorer_of_every_metric_pickles(rows, reader):
    scorer = Scorer("all", Settings(judge=reader))
    copy, [system] = pickle.loads(pickle.dumps(scorer)), read(rows)
    assert copy.metrics == scorer.metrics
    names = ["hmean", "rouge_l", "leftover_rate"]
    ours, theirs = (one.measure([system], names, Notes())[0] for one in (scorer, copy))
    assert ours.sentences == theirs.sentences


def test_slices_by_a_column_score_each_values_stories(rows, save, cli):
    kinds = ["time"] * 5 + ["place"] * 6 + [""]
    path = save([{**row, "kind": kind} for row, kind in zip(rows, kinds, strict=True)])
    flags = ["eval", path, "--metrics", "bleu", "--slice-by", "kind"]
    slices = cli(*flags, "--format", "json").json["systems"][0]["slices"]
    assert {name: part["stories"] for name, part in slices.items()} == {
        "(none)": 1,
        "place": 6,
        "time": 5,
    }
    alone = values(entscore.compare({"a": rows[:5]}, metrics="bleu"))["bleu"]
    assert slices["time"]["scores"]["bleu"]["value"] == pytest.approx(alone)
    assert "5 stories with kind = time" in cli(*flags).out
    assert cli(*flags, "--slices").is_refusal("not both")


def test_failed_replies_are_counted_beside_the_scores(rows):
    systems = [replace(read(rows)[0], failures={"refused": 2, "cut_off": 1})]
    result = evaluate(systems, Scorer("bleu", Settings()), Protocol(), Notes())
    assert result.as_json()["systems"][0]["failures"] == {"refused": 2, "cut_off": 1}
    assert "2 refused, 1 cut off" in format_evaluation(result, "table", 2)
    assert "2 refused, 1 cut off" in compact_tables(result, "latex", 2)
    assert "replies_refused" in format_evaluation(result, "csv", 2)


def test_many_systems_get_the_resamples_that_their_tests_need(rows):
    worse = [{**row, "prediction": row["prediction"][:25]} for row in rows]
    systems = {"a": rows, **{str(n): worse for n in range(8)}}
    result = entscore.compare(systems, metrics="bleu", resamples=100, force=True)
    assert "resamples=160" in result["signature"]
    assert result["systems"][1]["differences"]["bleu"]["p"] < 0.05


def test_endings_that_a_model_cannot_read_whole_are_refused(rows, judge):
    long = [{**row, "prediction": " ".join([row["prediction"]] * 8)} for row in rows]
    options = {"metrics": "entscore", "judge": judge}
    with pytest.raises(entscore.InputError, match="of 12 stories are too long"):
        entscore.compare({"a": long}, **options)
    assert "was cut" in entscore.compare({"a": long}, force=True, **options)["warnings"][-1]
