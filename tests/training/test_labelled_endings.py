"""Training on files of labelled endings, and the sentence verdicts that come of it."""

import json
from collections import Counter

import numpy as np
import pytest
from helpers import as_lists

from entscore.judge.classifier import ClassifierJudge
from entscore.judge.folder import read_manifest
from entscore.settings import Settings
from entscore.stats.classification import auc
from entscore.support.notes import Notes
from entscore.support.text import split_sentences
from entscore.training.recipe import read_recipe
from entscore.training.stories import load_corpus

pytestmark = pytest.mark.slow
FAULT = "Zzz zzz zzz."


@pytest.fixture
def labels(rows):
    """Each reference, and the same with nonsense in place of one sentence."""
    made = []
    for index, (context, row) in enumerate(zip(as_lists(rows)["contexts"], rows, strict=True)):
        sentences = split_sentences(row["references"][0])
        for fault in (None, index % len(sentences)):
            ending = " ".join(FAULT if i == fault else text for i, text in enumerate(sentences))
            letters = "".join("x" if i == fault else "o" for i in range(len(sentences)))
            fit = 4 if fault is None else 1
            made.append({"context": context, "ending": ending, "fit": fit, "letters": letters})
    return made


@pytest.fixture
def labelled_recipe(labels, judge, save, tmp_path):
    save(labels[:16], "labels.jsonl")
    save(labels[16:], "labels-dev.jsonl")

    def write(data="", weight=1.0, epochs=1, model="", backbone=judge):
        (tmp_path / "labelled.toml").write_text(f"""
            model = {{ backbone = {json.dumps(str(backbone))}{model} }}
            lora = {{ rank = 8 }}
            steps = {{ epochs = {epochs}, learning_rate = 5e-3 }}
            dev = {{ calibrate = true, every = 1000 }}
            [data]
            labelled = [{{ file = "labels.jsonl", weight = {weight} }}]
            labelled_dev = "labels-dev.jsonl"
            {data}""")
        return tmp_path / "labelled.toml"

    return write


def verdicts(folder, labels, **settings):
    judge = ClassifierJudge(Settings(judge=folder, **settings))
    return judge.judge_pairs([(row["context"], row["ending"]) for row in labels], Notes())


@pytest.mark.parametrize("family", ["roberta", "deberta", "electra"])
def test_a_judge_learns_which_sentence_is_at_fault(
    family, labelled_recipe, labels, tiny, cli, tmp_path
):
    if family == "electra":
        backbone = tiny.bert(tmp_path / family, "ElectraForSequenceClassification")
    else:
        backbone = getattr(tiny, family)(tmp_path / family)
    run = cli("train", labelled_recipe(epochs=30, backbone=backbone), "--output", tmp_path / "run")
    assert run.code == 0, run.err
    read = verdicts(tmp_path / "run", labels[16:])
    chances = np.array([chance for verdict in read for chance in verdict.sentences])
    is_fine = np.array([letter == "o" for row in labels[16:] for letter in row["letters"]])
    stored = read_manifest(tmp_path / "run").training["dev"]["sentence_auc"]
    assert auc(chances, is_fine) == pytest.approx(stored)
    assert stored > 95
    assert chances[~is_fine].mean() < 0.5 < chances[is_fine].mean()
    assert verdicts(tmp_path / "run", labels[16:]) == read


def test_a_judge_with_no_sentence_head_can_start_one_that_has(
    labelled_recipe, labels, train, cli, tmp_path
):
    assert train("--max-steps", 1, lora={"rank": 8}, output="first").code == 0
    recipe = labelled_recipe(model=', start_from = "first"')
    assert cli("train", recipe, "--output", tmp_path / "run").code == 0
    assert verdicts(tmp_path / "first", labels[:1])[0].sentences == ()
    long = {**labels[0], "ending": " ".join([labels[0]["ending"]] * 20)}
    [verdict] = verdicts(tmp_path / "run", [long])
    assert (verdict.was_cut, len(verdict.sentences)) == (True, 60)
    assert verdict.sentences[-1] == verdict.fit != verdict.sentences[0]


@pytest.mark.parametrize(("weight", "times"), [(0.5, {1: 4}), (1, {1: 8}), (2.25, {2: 6, 3: 2})])
def test_a_weight_is_how_often_a_file_is_drawn(weight, times, labelled_recipe, tmp_path):
    corpus = load_corpus(read_recipe(labelled_recipe(weight=weight)), tmp_path, Notes(), print)
    assert Counter(Counter(corpus.train).values()) == times
    assert {len(endings) for endings in corpus.train} == {2}


def test_labels_of_held_out_stories_are_dropped(labelled_recipe, rows, save, tmp_path):
    longer = {**rows[1], "premise": f"{rows[1]['premise']} {rows[1]['counterfactual']}"}
    save([rows[0], longer], "held.jsonl")
    recipe, told = read_recipe(labelled_recipe('held_out = ["held.jsonl"]')), []
    assert len(load_corpus(recipe, tmp_path, Notes(), told.append).train) == 6
    assert "Dropped 4 whose premise is held out" in told[0]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"fit": 5}, "fit"),
        ({"fit": None}, "no label"),
        ({"letters": "ox"}, "2 labels for the 3 sentences"),
        ({"letters": "abc"}, "letters"),
        ({"context": ""}, "needs a context"),
    ],
)
def test_a_bad_label_is_refused_by_its_line(change, words, labelled_recipe, labels, save, cli):
    path = save([labels[0], labels[1] | change], "labels.jsonl")
    run = cli("train", labelled_recipe(), "--output", path.parent / "run")
    assert run.is_refusal("labels.jsonl", "2", words)


def test_a_recipe_has_one_dev_set(labelled_recipe, cli, tmp_path):
    run = cli("train", labelled_recipe('dev = "dev"'), "--output", tmp_path / "run")
    assert run.is_refusal("one of dev and labelled_dev")
