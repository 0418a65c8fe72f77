import json
from dataclasses import replace

import numpy as np
import pandas
import pytest
from helpers import as_lists, outside_data, without
from scipy import stats

import entscore
from entscore.analysis.correlation import Study
from entscore.analysis.rating_table import RatingTable
from entscore.io.judgments.rated_items import Judgment
from entscore.scoring.comparison import Resampling
from entscore.scoring.scorer import Scorer
from entscore.settings import Settings
from entscore.stories import Story


@pytest.fixture
def judgments(rows):
    rng = np.random.default_rng(0)
    items = []
    for row in rows:
        endings = {
            "mine": row["prediction"],
            "copy": row["original_ending"],
            "echo": row["initial"],
        }
        for quality, (system, text) in zip((3, 2, 1), endings.items(), strict=True):
            ratings = {"coherence": (quality + rng.integers(0, 3, 3)).tolist(), "style": [1, 1, 1]}
            items.append({**row, "system": system, "prediction": text, "ratings": ratings})
    return items


def correlate(table, **options):
    defaults = {"aspect": "coherence", "metrics": "bleu,edit_rate", "resamples": 100}
    return entscore.correlate(table, **{**defaults, **options})


def arrays(judgments):
    result = entscore.load("bleu").compute(**as_lists(judgments))
    ratings = [row["ratings"]["coherence"] for row in judgments]
    return np.array(result["per_story"]["bleu"]), np.array(ratings)


def test_the_table_is_scipys(judgments, save, cli):
    flags = ["--aspect", "coherence", "--metrics", "bleu", "--format", "json", "--resamples", 200]
    result, (bleu, ratings) = cli("correlate", save(judgments), *flags).json, arrays(judgments)
    assert (result["schema"], result["items"], result["stories"]) == (1, 36, 12)
    functions = {
        "pearson": stats.pearsonr,
        "spearman": stats.spearmanr,
        "kendall": stats.kendalltau,
    }
    for kind, function in functions.items():
        cell = result["metrics"]["bleu"][kind]
        assert (cell["value"], cell["p_independent"]) == pytest.approx(
            function(bleu, ratings.mean(1))
        )
        assert cell["low"] < cell["value"] < cell["high"]
        assert cell["p"] < 0.05


def test_levels_and_ways_to_combine(judgments):
    bleu, ratings = arrays(judgments)
    by_story = bleu.reshape(12, 3), ratings.mean(1).reshape(12, 3)
    expected = [
        ({"level": "story"}, np.mean([stats.pearsonr(*p)[0] for p in zip(*by_story, strict=True)])),
        ({"level": "system"}, stats.pearsonr(by_story[0].mean(0), by_story[1].mean(0))[0]),
        ({"combine": "median"}, stats.pearsonr(bleu, np.median(ratings, axis=1))[0]),
    ]
    for options, value in expected:
        assert correlate(judgments, **options)["metrics"]["bleu"]["pearson"][
            "value"
        ] == pytest.approx(value)


@pytest.mark.parametrize(
    ("form", "level", "words"),
    [
        ("table", "item", "36 items of 12 stories, item level, raters combined by mean"),
        ("markdown", "story", "36 items of 12 stories, within a story, raters combined by mean"),
        ("latex", "system", "36 items of 12 stories, system level, raters combined by mean"),
        ("csv", "story", ",Coherence,story,mean,36,"),
    ],
)
def test_the_output_states_how_it_was_made(form, level, words, judgments, save, cli):
    flags = ["--metrics", "bleu,edit_rate", "--resamples", 100, "--level", level, "--format", form]
    assert words in cli("correlate", save(judgments), "--aspect", "Coherence", *flags).out


@pytest.mark.parametrize("pattern", ["coherence_{}", "Rater {} Coherence", "rater_{}"])
def test_a_spreadsheet_with_a_column_per_rater(pattern, judgments, tmp_path):
    judgments[0]["ratings"]["coherence"][1] = None
    flat = [
        {
            **row,
            **{pattern.format(n): v for n, v in enumerate(row["ratings"]["coherence"], 1)},
            "style_1": 2,
        }
        for row in judgments
    ]
    frame = pandas.DataFrame(without(flat, "ratings"))
    frame.to_csv(tmp_path / "j.csv", sep=";", decimal=",")
    frame.to_excel(tmp_path / "j.xlsx")
    expected = correlate(judgments)
    for source in (tmp_path / "j.csv", tmp_path / "j.xlsx", frame):
        result = correlate(source, scores=[] if pattern != "coherence_{}" else None)
        assert result["metrics"] == expected["metrics"]
        assert result["agreement"]["fleiss_kappa"] == expected["agreement"]["fleiss_kappa"]


def with_rater_columns(judgments, pattern):
    flat = [
        row | {pattern.format(n): v for n, v in enumerate(row["ratings"]["coherence"], 1)}
        for row in judgments
    ]
    return without(flat, "ratings")


@pytest.mark.parametrize(("own", "scores"), [("gpt4_coherence", None), ("R1", ["R1"])])
def test_an_own_metric_is_not_taken_for_a_rater(own, scores, judgments):
    table = [{**row, own: n} for n, row in enumerate(with_rater_columns(judgments, "rater{}"))]
    result = correlate(table, scores=scores)
    assert result["metrics"]["bleu"] == correlate(judgments)["metrics"]["bleu"]
    assert own in result["metrics"]


def test_rated_replies_are_cleaned_as_in_eval(judgments):
    def wrapped(form):
        return [{**row, "prediction": form.format(row["prediction"])} for row in judgments]

    expected = correlate(judgments)["metrics"]
    assert correlate(wrapped("Here is the new ending:\n\n**{}**"))["metrics"] == expected
    assert correlate(wrapped("Ending: {}"), clean=False)["metrics"] != expected
    odd = wrapped("| 1 | {} | ok |")
    with pytest.raises(entscore.InputError, match=r"not bare.*extract="):
        correlate(odd)
    assert correlate(odd, extract=r"1 \| (.*) \| ok")["metrics"] == expected


def test_a_rate_of_faults_agrees_with_the_raters_by_being_low(judgments):
    study, scorer = Study(resampling=Resampling(100)), Scorer("bleu", Settings())
    scorer.metrics["faults"] = replace(scorer.metrics["bleu"], direction=-1)
    marks = np.arange(12.0) % 3
    items = [Judgment(Story(story_id=str(n)), "", ("",), {"a": m}, {}) for n, m in enumerate(marks)]
    scores = {"bleu": marks + np.arange(12), "faults": -marks}
    figures = study.figures(scores, RatingTable(items, "mean"), scorer)
    assert figures["metrics"]["faults"]["pearson"]["value"] == pytest.approx(-1)
    assert figures["comparisons"][0]["first"] == "faults"
    pairs = [replace(item, endings=("", ""), ratings={"a": 1}) for item in items]
    figures = study.figures({"faults": -np.ones(12)}, RatingTable(pairs, "majority"), scorer)
    assert figures["metrics"]["faults"]["accuracy"]["value"] == 100


def test_ids_that_number_the_rows_do_not_split_a_story(judgments):
    numbered = [{**row, "id": n} for n, row in enumerate(without(judgments, "story_id"))]
    result = correlate(numbered)
    assert (result["stories"], result["metrics"]) == (12, correlate(judgments)["metrics"])


@pytest.mark.parametrize("name", ["gold", ""])
def test_an_ending_is_never_its_own_reference_whatever_its_systems_name(name, judgments):
    for row in judgments[::3]:
        row.update(system="human", prediction=row["references"][0])
    expected = correlate(judgments)["metrics"]
    renamed = [{**row, "system": name} if row["system"] == "human" else row for row in judgments]
    result = correlate(renamed)["metrics"]
    assert result["bleu"]["pearson"]["value"] == pytest.approx(expected["bleu"]["pearson"]["value"])


def test_the_signature_records_the_study(judgments):
    signature = correlate(judgments, level="story", combine="median")["signature"]
    assert "aspect=coherence,level=story,combine=median" in signature


@pytest.mark.parametrize("who", ["rater", "annotator_id"])
def test_a_row_per_rater(who, judgments):
    long = [
        {**row, who: name, "coherence": rating, "fluency": ord(name)}
        for row in judgments
        for name, rating in zip("xyz", row["ratings"]["coherence"], strict=True)
    ]
    long = [{**row, "id": n} for n, row in enumerate(without(long, "ratings", "story_id"))]
    with pytest.raises(entscore.InputError, match="'fluency' differs between the rows"):
        correlate(long, scores=["fluency"])
    result = correlate(long)
    assert result["metrics"] == correlate(judgments)["metrics"]
    assert list(result["agreement"]["against_the_rest"]) == ["x", "y", "z"]


def test_the_persons_ending_is_the_reference_and_no_item(judgments, rows, tmp_path):
    humans = [
        {**judgments[3 * i], "system": "human", "prediction": r["references"][0]}
        for i, r in enumerate(rows)
    ]
    published = [
        {
            **without([row], "references", "ratings", "system", "prediction")[0],
            "id": f"item-{index}",
            "model": row["system"],
            "new_ending": row["prediction"],
            "annotations": {
                name: {"coherence": rating, "highlights": []}
                for name, rating in zip("ABC", row["ratings"]["coherence"], strict=True)
            },
        }
        for index, row in enumerate(judgments + humans)
    ]
    (tmp_path / "j.json").write_text(json.dumps(published, indent=2))
    expected = correlate([{**row, "references": row["references"][:1]} for row in judgments])
    result = correlate(tmp_path / "j.json")
    assert (result["items"], result["metrics"]) == (36, expected["metrics"])
    assert result["mean_ratings"]["human"] == result["mean_ratings"]["mine"]


def test_own_scores_join_the_table_and_are_compared(judgments):
    table = [
        {**row, "oracle": np.mean(row["ratings"]["coherence"]), "flat": 0.1} for row in judgments
    ]
    result = correlate(table)
    assert result["metrics"]["oracle"]["pearson"]["value"] == pytest.approx(1)
    assert result["metrics"]["flat"]["kendall"]["undefined"] == "the scores are constant"
    best = result["comparisons"][0]
    assert (best["first"], best["second"]) == ("oracle", "bleu")
    assert max(best["p"], best["p_williams"]) < 0.05
    table[3]["oracle"] = None
    with pytest.raises(entscore.InputError, match=r"rows\[3\].*same items"):
        correlate(table)


def test_constant_ratings_are_undefined_with_the_reason(judgments, save, cli):
    run = cli("correlate", save(judgments), "--aspect", "style", "--metrics", "bleu")
    assert "BLEU is undefined: the ratings are constant" in run.out
    assert "nan" not in run.out.lower()


def test_an_item_with_no_rating_is_left_out(judgments):
    judgments[0]["ratings"]["coherence"] = [None, None]
    result = correlate(judgments)
    assert (result["items"], result["warnings"][0]) == (35, "Left out 1 item with no rating.")


def test_preferences(rows, save, cli):
    cases = [
        (["A", "A", "B"], 2, 1),
        (["b", "B", "both"], 2, 1),
        (["A", "A", None], 1, 1),
        (["A", "B", "both"], 1, 1),
        (["both", "both", "A"], 1, 1.2),
        (["B", "B", "B"], 0, 5),
    ]
    table = [
        {**row, "prediction_a": row["references"][0], "prediction_b": "Zzz", "own_a": a, "own_b": b}
        | {"preferences": {"coherence": votes}}
        for row, (votes, a, b) in zip(rows, cases, strict=False)
    ]
    metrics = correlate(table)["metrics"]
    assert metrics["bleu"]["accuracy"]["value"] == 50
    assert metrics["own"]["accuracy"]["value"] == 100 * 2.5 / 4
    assert metrics["own"]["accuracy_with_ties"]["value"] == 50
    with_margin = correlate(table, tie_margin=0.5)["metrics"]["own"]["accuracy_with_ties"]
    assert with_margin["value"] == pytest.approx(100 * 4 / 6)
    assert "62.5" in cli("correlate", save(table), "--aspect", "coherence", "--metrics", "bleu").out


@pytest.mark.slow
def test_plot(judgments, save, cli, tmp_path):
    table = [{**row, r"$\oops$": index} for index, row in enumerate(judgments)]
    flags = ["--aspect", "coherence", "--metrics", "bleu", "--resamples", 100]
    assert cli("correlate", save(table), *flags, "--plot", tmp_path / "p.png").code == 0
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_refusals(judgments, save, cli):
    command = ["correlate", save(judgments), "--aspect"]
    assert cli(*command, "fluency").is_refusal("'coherence', 'style'")
    assert cli(*command, "style", "--plot", "p.doc").is_refusal("png")
    assert cli(*command, "style", "--tie-margin", 1).is_refusal("preferences")
    assert cli(*command, "style", "--raters", "ann").is_refusal("'ann'")
    judgments[2]["ratings"]["style"][0] = "good"
    save(judgments)
    assert cli(*command, "style").is_refusal("line 3", "'good'")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "aspect", "items", "pearson"),
    [
        ("human_annotated_200.json", "coherence", 150, -0.24),
        ("pasta.jsonl", "implies_state", 744, 0.07),
    ],
)
def test_real_rated_sets(name, aspect, items, pearson):
    result = correlate(outside_data(f"judgments/{name}"), aspect=aspect, metrics="bleu")
    assert result["items"] == items
    assert result["metrics"]["bleu"]["pearson"]["value"] == pytest.approx(pearson, abs=0.005)
