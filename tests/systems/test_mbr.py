import itertools
import math
import random

import pytest
import sacrebleu
from helpers import only, read_lines
from hypothesis import given, settings
from hypothesis import strategies as st

import entscore
from entscore.metrics.bleu import pairwise_bleu


def bleu(text, other):
    return sacrebleu.sentence_bleu(text, [other]).score


@pytest.mark.parametrize("utility", ["bleu", "bertscore", "hmean", "exact"])
@pytest.mark.parametrize("by_probability", [False, True])
def test_mbr_equals_brute_force(utility, by_probability, rows, models):
    owners = {"bertscore": ("bertscore_model", "bertscore_layer"), "hmean": ("judge",)}
    options, rng = {name: models[name] for name in owners.get(utility, ())}, random.Random(1)
    metric = entscore.load(utility.replace("hmean", "entscore"), **options) if options else None
    for row in rows[:5]:
        texts = [row["prediction"], row["original_ending"], *row["references"], row["initial"]]
        samples, own = rng.choices(texts, k=9), {text: -5 * rng.random() for text in texts}
        weights = {t: math.exp(own[t]) if by_probability else samples.count(t) for t in samples}
        context, total = row["counterfactual"], sum(weights.values())

        def gain(text, other):
            if utility == "bertscore":
                return metric.compute(predictions=[text], references=[other])["bertscore"]
            return text == other if utility == "exact" else bleu(text, other)

        expected = {t: sum(w * gain(t, o) for o, w in weights.items()) / total for t in weights}
        if utility == "hmean":
            for text, value in expected.items():
                fit = metric.compute(predictions=[text], contexts=[context])["entscore"]
                expected[text] = 2 * value * fit / (value + fit)
        logprobs = [[own[text] for text in samples]] if by_probability else None
        [chosen] = entscore.mbr(
            [samples], utility=utility, logprobs=logprobs, contexts=[context], **options
        )
        assert expected[chosen] == pytest.approx(max(expected.values()))


def test_weights_are_counts_or_probabilities_never_both():
    samples = [["common", "common", "common", "likely"]]
    assert entscore.mbr(samples, utility="exact") == ["common"]
    assert entscore.mbr(samples, utility="exact", logprobs=[[-900.5] * 3 + [-900]]) == ["likely"]


def test_by_sentence_is_the_best_of_all_combinations():
    parts = [["Ann.", "Bo.", "Xi."], ["Ann.", "Yu.", "Cy."], ["Zed.", "Bo.", "Cy."]]
    best = max(
        itertools.product(*zip(*parts, strict=True)),
        key=lambda ending: sum(a == b for p in parts for a, b in zip(ending, p, strict=True)),
    )
    samples = [[*map(" ".join, parts), "Zed. Yu.", "Zed. Yu."]]
    assert entscore.mbr(samples, utility="exact", by_sentence=True) == [" ".join(best)]
    assert entscore.mbr(samples, utility="exact") == ["Zed. Yu."]


def test_references_play_no_part_and_the_judge_is_declared(rows, save, data, judge, cli, tmp_path):
    table = [
        {**r, "candidates": [r["prediction"], r["original_ending"], r["initial"]]} for r in rows
    ]
    output = tmp_path / "chosen.jsonl"

    def choose(table, *flags):
        cli("mbr", save(table), "--utility", "hmean", "--judge", judge, "--output", output, *flags)
        return [row["prediction"] for row in read_lines(output)]

    leaked = [{**row, "references": [row["initial"]]} for row in table]
    assert choose(leaked) == choose(only(table, "story_id", "candidates"), "--data", data)
    assert (
        "chosen with a judge" in cli("eval", output, "--metrics", "entscore", "--judge", judge).err
    )


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"candidates": []}, "one ending or more"),
        ({"candidates": "text"}, "must be a list"),
        ({"candidates": ["a", None]}, "null"),
        ({"candidates": ["a", "b"], "logprobs": [-1]}, "2 finite numbers"),
        ({"prediction": "a"}, "no candidates column"),
    ],
)
def test_bad_candidates(row, words, save, cli, tmp_path):
    assert cli("mbr", save([row]), "--output", tmp_path / "out").is_refusal("line 1", words)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from("abc"), max_size=7).map(" ".join), min_size=1, max_size=5))
def test_the_matrix_of_bleu_is_sacrebleus(texts):
    expected = [bleu(text, other) for text in texts for other in texts]
    assert pairwise_bleu(texts).ravel() == pytest.approx(expected)


@pytest.mark.parametrize("utility", ["entscore", "minimal_fit"])
def test_a_metric_with_no_references_gives_the_best_of_n(utility, rows, judge):
    row = rows[0]
    texts = [row["prediction"], row["original_ending"], *row["references"], row["initial"]]
    story = {"contexts": [row["counterfactual"]], "original_endings": [row["original_ending"]]}
    each = {name: one * len(texts) for name, one in story.items()}
    scores = entscore.load(utility, judge=judge).compute(predictions=texts, **each)["per_story"]
    best = texts[scores[utility].index(max(scores[utility]))]
    assert entscore.mbr([texts + texts[-1:] * 9], utility=utility, judge=judge, **story) == [best]
    with pytest.raises(entscore.InputError, match="needs the story's context"):
        entscore.mbr([texts], utility=utility, judge=judge)


def test_a_rate_of_faults_is_minimised(by_rule):
    story = {
        "contexts": ["Ann dug a bed. She sowed beans."],
        "original_endings": ["Her tulips won."],
    }
    candidates = [["Her tulips won.", "Her beans won."]]
    chosen = entscore.mbr(candidates, utility="leftover_rate", **story)
    assert chosen == ["Her beans won."]
