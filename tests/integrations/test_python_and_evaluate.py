"""The command, the Python object and Hugging Face evaluate."""

import re
import shutil
from dataclasses import fields

import evaluate
import pandas
import pytest
from helpers import EXAMPLES, ROOT, as_lists, python, read_lines, values

import entscore
from entscore.models import loading
from entscore.settings import Settings

pytestmark = pytest.mark.slow


def test_all_three_give_the_same_numbers(rows, models, model_flags, cli, tmp_path):
    lists, output = as_lists(rows), tmp_path / "each.jsonl"
    run = cli(
        "eval", EXAMPLES, *model_flags, "--no-cache", "--format", "json", "--per-story", output
    )
    own = entscore.load(cache=False, **models).compute(**lists)
    module = evaluate.load(entscore.evaluate_module(), cache=False, **models)
    assert module.compute(**lists) == own
    assert values(run.json).keys() > {"bleu", "bertscore", "entscore", "hmean"}
    assert {name: own[name] for name in values(run.json)} == pytest.approx(values(run.json))
    assert set(own["signature"].split("|")) < set(run.json["signature"].split("|"))
    assert own["keys"] == run.json["keys"]
    lines = read_lines(output)
    assert [(line["system"], line["story_id"]) for line in lines] == [
        ("preds", row["story_id"]) for row in rows
    ]
    assert {name: [line[name] for line in lines] for name in own["per_story"]} == own["per_story"]
    assert run.err.startswith(f"Columns of {EXAMPLES}: ")
    assert [line for line in run.err.splitlines()[1:] if "too narrow" not in line] == []


@pytest.fixture(params=["entscore", "evaluate"])
def load(request):
    if request.param == "entscore":
        return entscore.load
    return lambda *metrics, **options: evaluate.load(
        entscore.evaluate_module(), *metrics, **options
    )


def test_add_batch(load, rows):
    metric = load("bleu")
    whole = metric.compute(**as_lists(rows))
    metric.add_batch(**as_lists(rows[:5]))
    with pytest.raises(entscore.InputError, match="differ in length"):
        metric.add_batch(predictions=["a", "b"], references=["a"])
    metric.add_batch(**as_lists(rows[5:]))
    assert metric.compute() == whole
    assert len(metric.compute(**as_lists(rows[:2]))["per_story"]["bleu"]) == 2


def test_mixed_strings_and_lists_of_references(load):
    references = ["The cat sat on the mat.", ["No.", "A dog ran to the park."]]
    predictions = ["The cat sat on the mat.", ["A dog ran", "to the park."]]
    result = load("bleu").compute(predictions=predictions, references=references)
    assert result["bleu"] == pytest.approx(100)


def test_a_metric_that_lacks_its_input_is_left_out(load, judge):
    metric = load(judge=judge)
    with pytest.warns(entscore.EntScoreWarning, match="Left out"):
        result = metric.compute(predictions=["She left."], contexts=["It rained."])
    assert list(result["per_story"]) == ["entscore"]
    assert metric.compute(predictions=["She left."])["per_story"] == {}


def test_unknown_options_are_refused(load):
    with pytest.raises(TypeError, match="jugde"):
        load(jugde="large")
    with pytest.raises(TypeError, match="idf"):
        load("bleu").compute(predictions=["a"], references=["a"], idf=True)


def test_evaluate_adds_one_story():
    module = evaluate.load(entscore.evaluate_module(), "bleu,copy_rate")
    module.add(prediction="a b c d", reference=["a b c d", "e"], original_ending="a b c d")
    assert module.compute()["per_story"] == {"bleu": [100], "copy_rate": [100]}


def test_models_load_once_per_object(load, rows, models, monkeypatch):
    loads, enter = [], loading._loading
    monkeypatch.setattr(loading, "_loading", lambda source: loads.append(source) or enter(source))
    metric = load(cache=False, **models)
    metric.compute(**as_lists(rows[:3]))
    first = len(loads)
    metric.compute(**as_lists(rows[3:]))
    assert len(loads) == first > 0


def imports_torch(*arguments):
    run = python("-X", "importtime", "-m", "entscore", *arguments)
    assert run.returncode == 0, run.stderr[-2000:]
    return any(line.split("|")[-1].strip() == "torch" for line in run.stderr.splitlines())


def test_torch_is_imported_only_when_a_model_runs(model_flags):
    assert not imports_torch("--help")
    assert not imports_torch("eval", EXAMPLES, "--metrics", "bleu")
    assert imports_torch("eval", EXAMPLES, *model_flags)
    assert not imports_torch("eval", EXAMPLES, *model_flags)


def test_the_comparison_key(rows, models, tiny, tmp_path, monkeypatch):
    def key(table=rows, **options):
        return entscore.compare({"s": table}, resamples=100, **{**models, **options})[
            "comparison_key"
        ]

    usual = key()
    monkeypatch.setattr("entscore.scoring.signature.__version__", "9.9")
    moved = shutil.copytree(models["judge"], tmp_path / "moved")
    assert key(rows[::-1], seed=1, batch_tokens=99, judge=moved) == usual
    other_references = [{**rows[0], "references": ["Other.", "Words."]}, *rows[1:]]
    changed = [
        key(other_references),
        key(limit=11),
        key(judge=tiny.roberta(tmp_path / "other", seed=1)),
        key(judge_label="no"),
        key(bertscore_layer=1),
        key(bertscore_references="max"),
        key(idf=True),
        key(precision="bf16"),
        key(leave_one_out=True),
    ]
    assert len({usual, *changed}) == len(changed) + 1


def test_a_batchs_warnings_reach_the_result_once():
    metric, texts = entscore.load("bleu"), pandas.Series(["One.", "Two."])
    metric.add_batch(predictions=texts, references=texts[::-1])
    assert "matched by label" in metric.compute()["warnings"][0]
    assert metric.compute(predictions=["One."], references=["One."])["warnings"] == []


def test_load_names_every_setting():
    for text in (entscore.load.__doc__, (ROOT / "docs" / "python.md").read_text()):
        assert {field.name for field in fields(Settings)} <= set(re.findall(r"\w+", text))
