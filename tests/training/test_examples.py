"""The examples that a judge trains on, and their loss."""

import math
from collections import Counter
from dataclasses import replace
from random import Random

import pytest
import torch
from helpers import EXAMPLES

from entscore.io.data import read_stories
from entscore.io.labelled import Labelled
from entscore.judge.pairs import four_pairs
from entscore.perturbations import wordings
from entscore.support.notes import Notes
from entscore.training.judge.examples import Example, Pair, make_example
from entscore.training.judge.loss import example_loss
from entscore.training.recipe import Generated

STORIES = read_stories(EXAMPLES, Notes())
CONTEXT = "Noor planted tulips. Deer ate every bulb."
ENDINGS = (
    Labelled(CONTEXT, "Spring came. Her tulips won.", 0.03, (1.0, 0.0)),
    Labelled(CONTEXT, "Spring came. Her beds were bare.", 1.0, (1.0, 1.0)),
    Labelled(CONTEXT, "Spring came. She took up chess.", 0.8, (1.0, 0.5)),
)


def pairs_of(*arguments):
    return make_example(*arguments).pairs


def test_the_four_pairs():
    story = STORIES[0]
    assert [(p.context[-12:], p.ending, p.fit) for p in four_pairs(story)] == [
        (story.initial[-12:], story.original_ending, True),
        (story.counterfactual[-12:], story.original_ending, False),
        (story.initial[-12:], story.references[0], False),
        (story.counterfactual[-12:], story.references[0], True),
    ]


def test_generated_pairs_keep_their_labels_and_vary():
    story, shares = STORIES[0], Generated(non_endings=1.0, restated=1.0)
    drawn = [pairs_of(story, STORIES, shares, Random(seed)) for seed in range(200)]
    assert {tuple(pair.label for pair in pairs) for pairs in drawn} == {
        (True, False, False, True, False)
    }
    restated = [pairs[1].ending for pairs in drawn]
    original = story.original_ending
    assert "burned out" in story.initial
    assert not any("burned out" in ending for ending in restated)
    places = Counter((e.startswith(original), e.endswith(original)) for e in restated)
    assert set(places) == {(True, False), (False, True), (False, False)}
    assert len({pairs[4].ending for pairs in drawn}) > 130
    assert all(pairs[4].ending not in (original, story.references[0]) for pairs in drawn)


def test_a_twin_restates_the_pair_that_it_names():
    story = STORIES[0]
    drawn = [pairs_of(story, STORIES, Generated(twins=1.0), Random(s)) for s in range(40)]
    assert {twin.twin_of for *_, twin in drawn} == {0, 1, 2, 3}
    for *pairs, twin in drawn:
        plain = pairs[twin.twin_of]
        assert [pair[:4] for pair in pairs] == [pair[:4] for pair in four_pairs(story)]
        assert (twin.context, twin.label) == (plain.context, plain.label)
        assert set(plain.ending.lower().split()) < set(twin.ending.lower().split())


def test_a_twin_and_its_pair_pull_each_other():
    pairs, rankings = make_example(STORIES[0], STORIES, Generated(), Random(0))
    logits = torch.tensor([1.0, -1.0, -2.0, 3.0, -0.4], requires_grad=True)
    apart, together = (
        example_loss(
            Example([*pairs, pairs[1]._replace(twin_of=of)], rankings), logits, [()] * 5, 0.5
        )
        for of in (None, 1)
    )
    [pull] = torch.autograd.grad(together - apart, logits)
    assert pull.tolist() == pytest.approx([0, -0.3, 0, 0, 0.3], abs=1e-6)


def test_shortening_keeps_what_differs():
    story = replace(STORIES[0], original_ending="Same. Old. Too.", references=("Same. New. Too.",))
    drawn = [pairs_of(story, STORIES, Generated(shortened=1.0), Random(s)) for s in range(20)]
    assert all(
        pairs[0].ending.replace("Old", "New") == pairs[3].ending != pairs[0].ending
        for pairs in drawn
    )
    assert "New." in [pairs[3].ending for pairs in drawn]


def test_the_audit_uses_no_wording_of_training():
    for field in ("lead_ins", "tails", "filler_sentences", "filler_deeds", "filler_times"):
        assert not set(getattr(wordings.TRAINING, field)) & set(getattr(wordings.AUDIT, field))


def test_labelled_endings_are_ranked_only_where_their_grades_are_far_apart():
    pairs, rankings = make_example(ENDINGS, [ENDINGS], Generated(), Random(0))
    assert [pair[:4] for pair in pairs] == [ending[:4] for ending in ENDINGS]
    assert rankings == [(1, 0), (2, 0)]


def test_generated_pairs_carry_no_sentence_labels():
    shares = Generated(non_endings=1.0, twins=1.0, bridges=1.0, mechanical=1.0, broken=1.0)
    drawn = [pairs_of(ENDINGS, STORIES, shares, Random(seed))[3:] for seed in range(100)]
    assert max(map(len, drawn)) == 5
    assert {(pair.context, pair.sentences) for pairs in drawn for pair in pairs} == {(CONTEXT, ())}


def test_a_first_sentence_alone_is_never_taught_as_a_misfit():
    shares = Generated(mechanical=1.0)
    drawn = {pairs_of(ENDINGS, STORIES, shares, Random(seed))[-1].ending for seed in range(100)}
    assert "Her tulips won." in drawn
    assert "Spring came." not in drawn


def test_the_loss_of_sentences_leaves_out_those_that_were_cut_off():
    example = Example([Pair(CONTEXT, "A. B. C.", 0.0, (1.0, 0.0, 1.0))], [])
    loss = example_loss(example, torch.tensor([0.0]), [torch.tensor([2.0, 1.0])], 0.5)
    sentences = (math.log1p(math.exp(-2)) + math.log1p(math.exp(1))) / 2
    assert loss.item() == pytest.approx((math.log(2) + sentences) / 4)
