from dataclasses import replace

import pytest
import torch
import transformers
from flags import overriding
from helpers import EXAMPLES, read_lines, without
from interruptions import killed_after

from benchmarks.plain_delorean import PlainDelorean
from entscore.io.data import read_stories
from entscore.models.source import find_model
from entscore.settings import Settings
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.systems import delorean
from entscore.systems.delorean.grid import Grid
from entscore.systems.delorean.ranking import NextSentenceModel, choose, is_repetitive
from entscore.systems.delorean.sentences import (
    clean_up,
    first_sentence,
    is_settled,
    original_sentences,
)
from entscore.systems.delorean.writer import SentenceWriter, pull


@pytest.fixture
def generate(cli, data, tiny_delorean, tmp_path):
    def run(*flags):
        path = tmp_path / "out.jsonl"
        files = ["--data", data, "--output", path, "--limit", 2]
        path.unlink(missing_ok=True)
        result = cli("generate", *overriding([*tiny_delorean, *files], flags))
        return result, read_lines(path) if result.code == 0 else None

    return run


@pytest.mark.slow
def test_batched_and_plain_agree(generators, small_grid):
    grid = replace(small_grid, iterations=(1, 4))
    # In float64, so that rounding cannot tip a choice between two tokens.
    network = transformers.AutoModelForCausalLM.from_pretrained(generators[0]).double()
    tokenizer = transformers.AutoTokenizer.from_pretrained(generators[0])
    # Full stops become likely, so that some sentences end early and some late.
    network.requires_grad_(False).transformer.ln_f.bias += (
        0.5 * network.lm_head.weight[tokenizer.convert_tokens_to_ids(".")]
    )
    first, second = read_stories(EXAMPLES, Notes())[:2]
    stories = [first, replace(second, given_sentences=second.original_sentences[:2])]
    batched = dict(SentenceWriter(network, tokenizer, grid).write(stories, 8, lambda _: None))
    plain = PlainDelorean(network, tokenizer, grid)
    assert batched == {story: plain.candidates(story) for story in stories}
    assert [len(runs[0]) for runs in batched.values()] == [3, 2]
    assert len({tuple(run) for runs in batched.values() for run in runs}) > 4
    sentences = [sentence for runs in batched.values() for run in runs for sentence in run]
    assert {sentence.endswith(".") for sentence in sentences} == {True, False}


def test_the_pull_is_autograds_and_goes_on_when_the_loss_is_gone():
    logits = torch.randn(3, 50, generator=torch.Generator().manual_seed(0)).double() - 100
    target, grid = [4, 7, 4], Grid(step_size=0.002)
    expected = PlainDelorean(None, None, grid).backward(logits, torch.tensor(target), 15)
    pull(logits, target, 15, grid.step_size)
    assert torch.allclose(logits, expected)
    assert logits.softmax(1)[range(3), target].min() > 0.9999
    pull(logits, target, 1, grid.step_size)
    assert (logits - expected).norm() == pytest.approx(0.002 * expected.norm())


def test_a_target_that_is_certain_at_the_logits_precision_is_raised_no_further():
    # The rival's probability is 8e-7: float32 resolves that beside 1, but not beside 100.
    logits = torch.tensor([[-100.0, -114.0, -130.0]])
    step = 0.0004 * logits.norm().item()
    pull(logits, [0], 1, 0.0004)
    assert logits[0].tolist() == pytest.approx([-100.0, -114.0 - step, -130.0])


def test_the_grid_is_the_authors():
    assert Grid((5, 10), (5, 8, 10, 15), 0.0004, 0.92, 0.1, 20) == delorean.GRID


def test_sentences():
    assert first_sentence('"Go." He went! Far.') == '"Go." He went!'
    assert first_sentence('"Go." He went.') == '"Go."'
    assert first_sentence("It cost 2.50") == "It cost 2.50"
    assert clean_up("He did n't , so .\nIt 's") == "He didn't, so. It's"
    assert original_sentences(Story(original_ending="A. B? C. D.")) == ["A.", "B?", "C. D."]
    assert original_sentences(Story(original_ending="A.B. C.")) == ["A.B.", "C."]
    assert is_settled("He went. S")
    # Each of these loses its break if it goes on with "." or "t".
    assert not any(map(is_settled, ["He went.", "He went. ", "He went. n'", 'He said "Go." Then']))


@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        (["He ran home.", "She ran home.", "It rained."], True),
        (["He ran home.", "It rained.", "He ran home."], False),
        (["No.", "No."], True),
        (["Nooo.", "Noooo."], False),
        (["It was great, great, great, great fun."], True),
        (["It was great, great, great fun for all of us."], False),
        (["A cat, one cat; my cat or his cat went out today."], False),
    ],
)
def test_filters(sentences, expected):
    assert is_repetitive(sentences) == expected


def test_the_best_whole_of_the_two_best_chains_wins():
    def scorer(**logits):
        return lambda pairs: [logits[after.replace(" ", "")] for _, after in pairs]

    candidates = [["a", "b"], ["a", "b"], ["c", "d"], ["e", "f"], ["g", "g"]]
    local = {"a": 5, "b": 1, "c": 1, "d": 3, "e": 3, "f": 0}
    assert choose("z", candidates, scorer(**local, ab=1, cd=2, ef=9)) == 2
    assert choose("z", candidates, scorer(**local, ab=2, cd=1, ef=9)) == 0
    assert choose("z", candidates[:2], scorer(**local, ab=-0.9)) == 0
    assert choose("z", candidates[:2], scorer(**local, ab=-1.1)) is None
    assert choose("z", candidates[4:], scorer()) is None


@pytest.mark.slow
def test_the_ranker_is_the_plain_next_sentence_head(ranker):
    pairs = [("The lamp went out.", "She climbed the stairs."), ("He won.", "The judges came.")]
    tokenizer = transformers.AutoTokenizer.from_pretrained(ranker)
    network = transformers.BertForNextSentencePrediction.from_pretrained(ranker)
    expected = [network(**tokenizer(*p, return_tensors="pt")).logits[0, 0].item() for p in pairs]
    model = NextSentenceModel(find_model(str(ranker)), Settings())
    assert model.score(pairs) == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_the_candidates_feed_mbr(generate, cli, tmp_path, monkeypatch):
    # A random ranker may score every candidate below those that are set aside.
    monkeypatch.setattr("entscore.systems.delorean.ranking._SET_ASIDE", float("-inf"))
    _, rows = generate()
    assert [len(row["candidates"]) for row in rows] == [8, 8]
    assert all(row["prediction"] in row["candidates"] for row in rows)
    assert " delorean candidates=8 passes=2,3 " in rows[0]["made_by"]
    assert (
        cli("mbr", tmp_path / "out.jsonl", "--force", "--output", tmp_path / "mbr.jsonl").code == 0
    )
    for chosen, row in zip(read_lines(tmp_path / "mbr.jsonl"), rows, strict=True):
        assert chosen["prediction"] in row["candidates"]


def test_the_original_ending_stands_in_when_all_are_set_aside(generate, monkeypatch):
    monkeypatch.setattr("entscore.systems.delorean.ranking.is_repetitive", lambda _: True)
    [row] = generate("--limit", 1)[1]
    assert row["prediction"] == row["original_ending"] not in row["candidates"]


@pytest.mark.slow
def test_it_resumes_and_reads_no_reference_initial_or_autocast(generate, rows, save):
    _, unbroken = generate("--width", 8)
    bare = ["--width", 8, "--data", save(without(rows, "references", "initial", "prediction"))]
    with torch.autocast("cpu", dtype=torch.bfloat16), killed_after(1):
        assert generate(*bare)[0].code == 130
    run, resumed = generate(*bare)
    assert "1 of 2 stories are done" in run.err
    assert resumed == without(unbroken, "references", "initial")


def test_bad_options_are_refused(generate, generators, bert, rows, save):
    assert generate("--precision", "bf16")[0].is_refusal("--precision fp32")
    assert generate("--candidates", 9)[0].is_refusal("only 8")
    assert generate("--lm", bert)[0].is_refusal("GPT-2")
    assert generate("--ranker", generators[1])[0].is_refusal("must be a BERT")
    assert generate("--ranker", bert)[0].is_refusal("lacks weights")
    long = save([{**rows[0], "premise": "It rained. " * 200}])
    assert generate("--data", long)[0].is_refusal("line 1", "too long")
