import random

import bert_score
import pytest
import sacrebleu
from helpers import as_lists, without
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

import entscore
from entscore.metrics import bertscore_tables
from entscore.metrics.bleu import bleu_counts, corpus_bleu, sentence_bleu
from entscore.metrics.words import words
from entscore.models.encoder import Encoder
from entscore.models.source import ModelSource
from entscore.stories import Case, Story

TEXTS = st.lists(st.sampled_from("ab"), max_size=9).map(" ".join)


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(st.lists(st.sampled_from([*"a1 .,-'&;!?é", "&amp;", "<skipped>"]), max_size=12).map("".join))
@pytest.mark.slow
def test_words_are_sacrebleus_tokens(text):
    assert list(words(text)) == Tokenizer13a()(text).split()


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.tuples(TEXTS, st.lists(TEXTS, min_size=1, max_size=3)), min_size=1, max_size=3))
@pytest.mark.slow
def test_bleus_counts_and_scores_are_sacrebleus(pairs):
    own = bleu_counts([Case(Story(references=tuple(refs)), text) for text, refs in pairs])
    for row, (text, references) in zip(own, pairs, strict=True):
        theirs = sacrebleu.sentence_bleu(text, references)
        assert row.tolist() == [*theirs.counts, *theirs.totals, theirs.sys_len, theirs.ref_len]
        assert sentence_bleu(row[None]) == pytest.approx(theirs.score)
        whole = sacrebleu.corpus_bleu([text], [[reference] for reference in references])
        assert corpus_bleu(row[None]) == pytest.approx(whole.score)


def test_bleus_counts_keep_their_order_across_blocks(rows):
    lists = as_lists(rows)
    cases = [
        Case(Story(references=tuple(references)), f"{'Then ' * repeat}{prediction}")
        for repeat in range(1200 // len(rows))
        for prediction, references in zip(lists["predictions"], lists["references"], strict=True)
    ]
    alone = [bleu_counts([case])[0].tolist() for case in cases]
    assert bleu_counts(cases).tolist() == alone


def test_bleu_is_sacrebleus_with_uneven_references(rows):
    lists = as_lists(rows)
    lists["references"][0] = lists["references"][0][:1]
    lists["predictions"][1] = ""
    padded = [[r[i] if i < len(r) else None for r in lists["references"]] for i in range(2)]
    result = entscore.load("bleu").compute(**lists)
    assert result["bleu"] == pytest.approx(
        sacrebleu.corpus_bleu(lists["predictions"], padded).score
    )
    pairs = zip(lists["predictions"], lists["references"], strict=True)
    each = [sacrebleu.sentence_bleu(*pair).score for pair in pairs]
    assert result["per_story"]["bleu"] == pytest.approx(each)


def test_hmean_joins_the_corpus_scores(rows, judge):
    result = entscore.load("bleu,entscore,hmean", judge=judge).compute(**as_lists(rows))
    bleu, fit = result["bleu"], result["entscore"]
    assert result["hmean"] == pytest.approx(2 * bleu * fit / (bleu + fit))
    bleu, fit, hmean = (scores[0] for scores in result["per_story"].values())
    assert hmean == pytest.approx(2 * bleu * fit / (bleu + fit))


def test_edit_rate_pools_words_and_copy_rate_ignores_spacing():
    result = entscore.load("edit_rate,copy_rate").compute(
        predictions=["He ran home .", "she sat.", "A b x d e f g h i."],
        original_endings=["He ran home.", "She sat.", "A b c d e f g h."],
    )
    assert result["edit_rate"] == pytest.approx(100 * (0 + 1 + 2) / (4 + 3 + 9))
    assert result["per_story"]["copy_rate"] == [100, 0, 0]


@pytest.mark.parametrize(
    ("prediction", "references", "expected"),
    [
        ("a b c d", ["a x c d"], 0),
        ("a b c d", ["a b c d x"], 0),
        ("a b c d", ["a b c d", "a x c d"], 50),
        ("a x c d", ["a x c d"], 100),
        ("a y c d", ["a x c d"], 50),
        ("a b c y", ["a x c d"], 0),
        ("a x c", ["a x c d"], 80),
        ("", ["x"], 0),
    ],
)
def test_edit_f1(prediction, references, expected):
    inputs = {"references": [references], "original_endings": ["a b c d"]}
    result = entscore.load("edit_f1").compute(predictions=[prediction], **inputs)
    assert result["edit_f1"] == pytest.approx(expected)


def oracle(model, predictions, references, **options):
    """One pair a batch: the package matches padding when all similarities are negative."""
    return (
        bert_score.score(
            predictions, references, model_type=str(model), batch_size=1, nthreads=0, **options
        )[2]
        * 100
    )


@pytest.mark.parametrize("idf", [False, True])
@pytest.mark.parametrize("combine", ["mean", "max"])
@pytest.mark.parametrize("layer", [1, 3])
@pytest.mark.slow
def test_bertscore_is_the_packages(idf, combine, layer, rows, bert):
    lists = as_lists(rows)
    repeated = [text for text in lists["predictions"] for _ in range(2)]
    flat = [text for texts in lists["references"] for text in texts]
    each = oracle(bert, repeated, flat, num_layers=layer, idf=idf).view(-1, 2)
    options = {"bertscore_layer": layer, "bertscore_references": combine, "idf": idf}
    result = entscore.load("bertscore", bertscore_model=bert, **options).compute(**lists)
    expected = each.mean(1) if combine == "mean" else each.amax(1)
    assert result["per_story"]["bertscore"] == pytest.approx(expected.tolist(), abs=0.01)
    assert f"layer={layer},refs={combine},idf={'yes' if idf else 'no'}" in result["signature"]


def test_bertscore_on_a_model_without_the_packed_path(rows, tiny, tmp_path):
    model = tiny.bert(tmp_path / "electra", "ElectraModel")
    predictions, references = [r["prediction"] for r in rows], [r["references"][0] for r in rows]
    metric = entscore.load("bertscore", bertscore_model=model, bertscore_layer=2)
    scores = metric.compute(predictions=predictions, references=references)["per_story"]
    expected = oracle(model, predictions, references, num_layers=2).tolist()
    assert scores["bertscore"] == pytest.approx(expected, abs=0.01)


def test_roberta_keeps_its_leading_space(judge):
    metric = entscore.load("bertscore", bertscore_model=judge, bertscore_layer=1)
    encoder = next(iter(metric._scorer.measurers(["bertscore"]).values())).encoder
    once, twice = (tokens.ids[1:-1] for tokens in encoder.tokenize(["the", "the the"]))
    assert twice == once * 2


def test_layers_come_from_the_packages_table(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    large = ModelSource("FacebookAI/roberta-large", tmp_path, "revision")
    assert bertscore_tables.default_layer(large) == bert_score.utils.model2layers["roberta-large"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "bertscore_layer"),
        ({"bertscore_layer": 4}, "no layer 4"),
        ({"bertscore_layer": 1, "rescale": True}, "no baseline"),
        ({"bertscore_layer": 1, "idf": True}, "all the same"),
    ],
)
def test_bertscore_options_that_cannot_apply(options, words, bert):
    with pytest.raises(entscore.InputError, match=words):
        entscore.load("bertscore", bertscore_model=bert, **options).compute(
            predictions=["a", "b"], references=["the cup", "the cup"]
        )


def test_each_distinct_text_is_encoded_once(rows, models, monkeypatch):
    seen, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, t: seen.extend(t) or encode(self, t))
    monkeypatch.setattr("entscore.metrics.bertscore._TEXTS_IN_MEMORY", 5)
    entscore.compare({"a": rows, "b": rows[::-1]}, baselines=True, cache=False, **models)
    texts = {t for r in rows for t in [r["prediction"], r["original_ending"], *r["references"]]}
    assert sorted(seen) == sorted(texts)


@pytest.mark.parametrize("empty", ["", "  ", "...", []])
def test_an_empty_prediction_scores_zero_and_stays_in_the_mean(empty, rows, models):
    rows[0]["prediction"] = empty
    result = entscore.load("default,edit_f1", **models).compute(**as_lists(rows))
    for name in ("bleu", "bertscore", "entscore", "hmean", "edit_f1", "copy_rate"):
        assert result["per_story"][name][0] == 0
    for name in ("bertscore", "entscore"):
        assert result[name] == pytest.approx(sum(result["per_story"][name]) / 12)
    assert "1 empty prediction" in result["warnings"][0]


def test_long_text_is_cut_and_counted(rows, models):
    rows[0]["prediction"] = "She slept. " * 300
    rows[1]["premise"] = "He dug. " * 300
    for _ in ("computed", "cached"):
        result = entscore.load(force=True, **models).compute(**as_lists(rows))
        assert any("in 2 stories" in warning for warning in result["warnings"])


def test_without_references_the_rest_is_given(rows, save, judge, cli):
    run = cli("eval", save(without(rows, "references")), "--judge", judge, "--format", "json")
    assert list(run.json["systems"][0]["scores"]) == ["entscore", "edit_rate", "copy_rate"]
    assert "Left out bleu, bertscore, hmean:" in run.err


@pytest.mark.slow
def test_a_score_does_not_depend_on_its_neighbours(rows, models):
    def scores(some, **options):
        result = entscore.load(cache=False, **models, **options).compute(**as_lists(some))
        pairs = [
            (n, r, v) for n, s in result["per_story"].items() for r, v in zip(some, s, strict=True)
        ]
        return {(name, row["story_id"]): value for name, row, value in pairs}

    whole = scores(rows)
    assert len({round(v) for (name, _), v in whole.items() if name == "entscore"}) > 3
    for other in (scores(random.Random(0).sample(rows, 5)), scores(rows, batch_tokens=1)):
        assert other == pytest.approx({key: whole[key] for key in other}, abs=0.01)


def test_half_precision_applies_and_shows(rows, models):
    full, half = (
        entscore.load(precision=name, **models).compute(**as_lists(rows))
        for name in ("fp32", "bf16")
    )
    assert "precision=bf16" in half["signature"]
    for name in ("bertscore", "entscore"):
        assert 0 < abs(full[name] - half[name]) < 3
