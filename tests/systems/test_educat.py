import itertools
import math
from collections import Counter

import numpy as np
import pytest
from helpers import EXAMPLES

from benchmarks.plain_educat import PlainChain
from entscore.io.data import read_stories
from entscore.models.loading import load_tokenizer
from entscore.models.source import find_model
from entscore.settings import Settings
from entscore.support.notes import Notes
from entscore.systems.educat.chain import Chain
from entscore.systems.educat.editor import Educat
from entscore.systems.educat.requests import Fill, Filling, LogProbabilities, Read, run_together
from entscore.systems.educat.rules import Likelihood, Rules

# A bigram model over two tokens for each context. The last row is for a sentence's first token.
BIGRAMS = np.log([[[0.3, 0.7], [0.55, 0.45], [0.6, 0.4]], [[0.5, 0.5], [0.35, 0.65], [0.45, 0.55]]])


def toy_likelihood(context, sentence):
    return Likelihood(BIGRAMS[context[0], [2, *sentence[:-1]], list(sentence)], -0.5)


TOY = {
    Read: lambda asked: [LogProbabilities(toy_likelihood(r.context, r.sentence)) for r in asked],
    Fill: lambda asked: [
        Filling(np.array([0, 1]), np.array([0.0, 0.8 * len(r.after) - r.before[-1]]), 0.0)
        for r in asked
    ],
}


def finish(generator, answerers):
    [result] = run_together([generator], answerers, 1)
    return result


@pytest.mark.parametrize("conflict", [True, False])
@pytest.mark.slow
def test_exact_proposals_at_temperature_one_converge_to_pi(conflict):
    rules = Rules(steps=60_000, formulas="paper", cooling=1.0, conflict=conflict)
    chain = Chain(rules, (0,), (1,), 3, np.random.default_rng(0))
    finish(chain.run((0,)), TOY)
    states = [s for length in (1, 2, 3) for s in itertools.product((0, 1), repeat=length)]
    after, before = (np.exp([toy_likelihood((c,), s).tokens.sum() for s in states]) for c in (0, 1))
    pi, visits = after * after / before, Counter(chain.visited)
    assert set(visits) == set(states)
    distance = np.abs([visits[s] / rules.steps for s in states] - pi / pi.sum()).sum() / 2
    assert distance < 0.03


def test_the_authors_rules():
    rules = Rules()
    assert [rules.temperature(step) for step in (0, 4, 5, 99)] == [1, 1, 0.95, 0.95**19]
    assert rules.log_acceptance(math.log(0.09), 50, 0) == -math.inf
    assert Rules(formulas="paper").log_acceptance(-3, 1, 5) == pytest.approx(-3 / 0.95 + 1)
    assert rules.burn_in == 60
    late_moves, last_token_edits = 0, set()
    for seed in range(10):
        chain = Chain(rules, (0,), (1,), 9, np.random.default_rng(seed))
        best = finish(chain.run((0, 1, 1, 0)), TOY)
        late = [move.new for move in chain.moves if move.step >= 60]
        late_moves += len(late)
        assert best == (max(late, key=lambda s: s.log_pi).tokens if late else chain.visited[-1])
        last_token_edits |= {m.edit for m in chain.moves if m.position == len(m.old.tokens) - 1}
    assert late_moves
    assert last_token_edits == {"replace"}


def test_cgmh_never_reads_the_initial_context():
    chain = Chain(Rules(conflict=False, coherence="none"), (0,), (), 9, np.random.default_rng(0))
    state = finish(chain.state((0, 1)), TOY)
    assert state.log_pi == pytest.approx(math.log(0.6 * 0.7) - 0.5)
    assert state.positions.tolist() == [0.5, 0.5]


def check_fast_against_plain(lm, mlm, steps, chains):
    rules, (lm, mlm) = Rules(steps=steps), (find_model(str(lm)), find_model(str(mlm)))
    editor, fast, plain = Educat(rules, lm, mlm, Settings(), Notes()), [], []
    masked_tokenizer, start = load_tokenizer(mlm), (editor.tokenizer.eos_token_id,)
    stories = read_stories(EXAMPLES, Notes())[:chains]
    sentences = [editor.encode(f" {story.original_sentences[0]}") for story in stories]
    for seed, story in enumerate(stories):
        contexts = [start + editor.encode(text) for text in (story.context, story.initial_context)]
        fast.append(Chain(rules, *contexts, 100, np.random.default_rng(seed)))
        plain.append(PlainChain(editor, masked_tokenizer, *contexts))
    list(run_together(map(Chain.run, fast, sentences), editor.answerers, chains))
    for seed, (ours, oracle) in enumerate(zip(fast, plain, strict=True)):
        assert ours.visited == oracle.run(sentences[seed], steps, np.random.default_rng(seed))
        for _, edit, at, old, new, forward, reverse in ours.moves:
            assert new.log_pi == pytest.approx(oracle.log_pi(new.tokens), abs=1e-3)
            assert new.positions == pytest.approx(oracle.positions(new.tokens), abs=1e-3)
            gap = (old.tokens[:at], old.tokens[at + (edit != "insert") :])
            options = oracle.options(*gap, None if edit == "insert" else old.tokens[at])
            assert forward == pytest.approx(
                1 if edit == "delete" else options[new.tokens[at]], rel=1e-3
            )
            assert reverse == pytest.approx(
                1 if edit == "insert" else options[old.tokens[at]], rel=1e-3
            )
    return {move.edit for chain in fast for move in chain.moves}


@pytest.mark.slow
def test_fast_and_plain_agree(generators):
    assert check_fast_against_plain(*generators, steps=40, chains=4) == {
        "replace",
        "insert",
        "delete",
    }


@pytest.mark.real_models
def test_fast_and_plain_agree_with_the_real_models():
    assert check_fast_against_plain("gpt2", "roberta-base", steps=8, chains=3)
