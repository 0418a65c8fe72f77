"""The metrics that are computed on request, and the controls."""

from functools import partial
from statistics import fmean

import numpy as np
import pytest
import torch
import transformers
from helpers import EXAMPLES, as_lists, outside_data, values
from rouge_score.rouge_scorer import RougeScorer

import entscore
from entscore.io.data import read_stories
from entscore.models.seq2seq import TargetScorer
from entscore.support.notes import Notes

BART_METRICS = ["bartscore", "delta_m1", "delta_m2"]


def test_rouge_l_is_rouge_scores(rows):
    rows[0]["prediction"] = ""
    theirs = RougeScorer(["rougeL"], use_stemmer=True)
    expected = [
        100
        * fmean(theirs.score(r, row["prediction"])["rougeL"].fmeasure for r in row["references"])
        for row in rows
    ]
    result = entscore.load("rouge_l").compute(**as_lists(rows))
    assert result["per_story"]["rouge_l"] == pytest.approx(expected)


@pytest.mark.slow
def test_rouge_l_on_the_test_set():
    path, data = (
        outside_data("outputs/t5-large_w20.jsonl"),
        outside_data("timetravel/test_data.json"),
    )
    result = entscore.compare({"t5": path}, data=data, metrics="rouge_l", resamples=100)
    assert values(result)["rouge_l"] == pytest.approx(56.0234, abs=5e-5)


@pytest.mark.slow
def test_edit_agreement_on_the_test_set():
    stories = read_stories(outside_data("timetravel/test_data.json"), Notes())
    compute = partial(
        entscore.load("edit_agreement").compute,
        original_endings=[s.original_ending for s in stories],
    )
    human = compute(
        predictions=[s.references[0] for s in stories],
        references=[s.references[1:] for s in stories],
    )
    stub = compute(predictions=["The."] * len(stories), references=[s.references for s in stories])
    assert [human["edit_agreement"], stub["edit_agreement"]] == pytest.approx([25.5, 1.6], abs=0.05)


@pytest.mark.slow
def test_bartscore_and_its_deltas_are_the_plain_forward_pass(bart, rows):
    model = transformers.BartForConditionalGeneration.from_pretrained(bart)
    tokenizer = transformers.AutoTokenizer.from_pretrained(bart)

    @torch.no_grad()
    def plain(source, target):
        return -float(model(**tokenizer(source, text_target=target, return_tensors="pt")).loss)

    rows[0]["prediction"] = ""
    result = entscore.compare(
        {"a": rows}, metrics=BART_METRICS, bartscore_model=bart, batch_tokens=300
    )
    for row, scores in zip(rows, result["per_story"], strict=True):
        ours, second, references = row["prediction"], row["counterfactual"], row["references"]
        score = fmean(plain(ours, reference) for reference in references)
        expected = [
            score,
            score - plain(ours, row["original_ending"]),
            plain(ours, second) - fmean(plain(reference, second) for reference in references),
        ]
        assert [scores[name] for name in BART_METRICS] == pytest.approx(expected, abs=1e-3)
    from_lists = entscore.load(BART_METRICS, bartscore_model=bart).compute(**as_lists(rows))
    assert {name: from_lists[name] for name in BART_METRICS} == pytest.approx(values(result))


@pytest.mark.slow
def test_bartscore_encodes_each_text_once_and_only_if_needed(bart, rows, monkeypatch):
    encoded, encode = [], TargetScorer._encode
    monkeypatch.setattr(TargetScorer, "_encode", lambda *a: encoded.extend(a[1]) or encode(*a))

    def count(metrics, cache):
        encoded.clear()
        entscore.load(metrics, bartscore_model=bart, cache=cache).compute(**as_lists(rows))
        return len(encoded)

    texts = {text for row in rows for text in (row["prediction"], *row["references"])}
    assert count("bartscore,delta_m1", False) == len(rows)
    assert [count(BART_METRICS, True), count(BART_METRICS, True)] == [len(texts), 0]


def test_minimal_fit():
    original = "a b c d e f g h i j"
    endings = ["x x x d e f g h i j", "x x x x x x g h i j", "a b c d e f", "x " * 30, ""]
    metric = entscore.load(
        "minimal_fit", force=True, judge=lambda predictions: [0.5] * len(predictions)
    )
    result = metric.compute(
        predictions=endings, contexts=["C."] * 5, original_endings=[original] * 5
    )
    expected = [50, 50 * 0.4 * 1.5, 50 * 0.6 * 1.5 * 0.6 / 0.8, 0, 0]
    assert result["per_story"]["minimal_fit"] == pytest.approx(expected)
    assert result["minimal_fit"] == pytest.approx(fmean(expected))


def test_edit_agreement_pools_counts_and_leaves_out_punctuation():
    result = entscore.load("edit_agreement").compute(
        predictions=["x y c d!", "e f g"],
        references=[["x b c d.", "a b c x."], ["e x g"]],
        original_endings=["a b c d.", "e f g"],
    )
    ours, humans = [1, 1, 0, 0] * 2 + [0, 0, 0], [1, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0]
    assert result["edit_agreement"] == pytest.approx(100 * np.corrcoef(ours, humans)[0, 1])
    assert result["per_story"]["edit_agreement"][1] == 0


@pytest.mark.slow
def test_all_gives_every_metric(bart, model_flags, cli):
    flags = ["--metrics", "all", "--bartscore-model", bart, "--format", "json"]
    assert len(values(cli("eval", EXAMPLES, *model_flags, *flags).json)) == 13


@pytest.mark.slow
def test_controls(rows, save, cli):
    perfect = [{**row, "prediction": row["references"][0]} for row in rows]
    flags = ["--metrics", "bleu,edit_agreement,edit_rate", "--controls"]
    files = [EXAMPLES, save(perfect, "perfect.jsonl")]
    result = cli("eval", *files, *flags, "--format", "json").json
    scores = {system["name"]: values(result, i) for i, system in enumerate(result["systems"])}
    controls = list(scores)[2:]
    assert len(controls) == 6
    assert result["controls"]["bleu"] == {
        "best": max(controls, key=lambda name: scores[name]["bleu"]),
        "not_beaten_by": ["preds"],
    }
    assert "edit_rate" not in result["controls"]
    assert all(scores[name]["edit_rate"] > 0 for name in controls[1:])
    assert "Not significantly better: preds." in cli("eval", *files, *flags).out
    alone = cli("eval", *files, *flags[:2], "--format", "json").json
    assert result["systems"][1]["differences"] == alone["systems"][1]["differences"]
    backwards = cli("eval", save(rows[::-1]), *flags, "--baselines", "--format", "json").json
    assert [values(backwards, index) for index in range(1, 7)] == list(scores.values())[2:]


def test_rouge_l_counts_words_of_other_alphabets():
    result = entscore.load("rouge_l").compute(
        predictions=["Кошка спала дома."], references=[["кошка спала долго"]]
    )
    assert result["rouge_l"] == pytest.approx(200 / 3)
