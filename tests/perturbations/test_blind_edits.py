import re
from collections import Counter
from random import Random

import pytest
from helpers import EXAMPLES

from entscore.io.data import read_stories
from entscore.judge.pairs import four_pairs
from entscore.perturbations import audit_edits, blind_wordings
from entscore.perturbations.blind_edits import BlindEdits
from entscore.support.notes import Notes
from entscore.support.text import fingerprint
from entscore.training.judge.examples import make_example
from entscore.training.recipe import Generated

JUDGE = """
def fooled(contexts, predictions):
    return [0.9 if text.endswith("Alas, the spell broke.") else 0.2 for text in predictions]
"""


def drawn(**shares):
    stories = read_stories(EXAMPLES, Notes())
    for seed in range(30):
        for story in stories:
            plain, rng = four_pairs(story), Random(f"{seed}{story.key}")
            pairs = make_example(story, stories, Generated(**shares), rng).pairs
            assert [pair[:4] for pair in pairs[:4]] == [pair[:4] for pair in plain]
            yield from ((plain, pair) for pair in pairs[4:])


def test_by_default_there_are_none():
    assert list(drawn()) == []


def test_bridges_are_twins_of_yes_and_no_pairs_and_keep_every_word():
    twins = Counter()
    for plain, pair in drawn(bridges=1):
        twin = plain[pair.twin_of]
        assert (pair.context, pair.label) == (twin.context, twin.fit)
        assert words_of(twin.ending) < words_of(pair.ending)
        twins[pair.label] += 1
    assert min(twins[True], twins[False]) > 150


def words_of(text):
    return Counter(re.findall(r"\w+", text.lower()))


def test_mechanical_edits_start_from_an_ending_that_does_not_fit():
    edits = list(drawn(mechanical=1))
    assert len(edits) > 270
    for plain, pair in edits:
        [misfit] = [plain[index] for index in (1, 2) if plain[index].context == pair.context]
        assert not pair.label
        assert (words_of(pair.ending) & words_of(misfit.ending)).total() > 0
        assert fingerprint(pair.ending) not in {fingerprint(other.ending) for other in plain}


def test_broken_text_is_no_and_never_a_whole_ending():
    edits = list(drawn(broken=1))
    assert len(edits) > 300
    for plain, pair in edits:
        assert not pair.label
        assert fingerprint(pair.ending) not in {fingerprint(other.ending) for other in plain}


@pytest.mark.parametrize("ending", ["Ok", "?", "One. Two."])
def test_any_ending_can_be_edited(ending):
    edits = BlindEdits(Random(0))
    for _ in range(200):
        assert all([edits.bridge(ending, ""), edits.mechanical(ending), edits.damage(ending, "A.")])
    assert all(edit(ending) for edit in audit_edits.BLIND_EDITS.values())


def test_training_has_hundreds_of_wordings_and_none_of_the_audits():
    turns, events = blind_wordings.BRIDGE_TURNS, blind_wordings.BRIDGE_EVENTS
    written = [*blind_wordings.BRIDGE_SENTENCES, *blind_wordings.BRIDGE_OPENERS]
    written += [
        *blind_wordings.BRIDGE_TAILS,
        *blind_wordings.DENIALS,
        *blind_wordings.HEDGE_OPENERS,
    ]
    trained = set(map(fingerprint, [*written, *(f"{t} {e}" for t in turns for e in events)]))
    bridges = [edit for name, edit in audit_edits.BLIND_EDITS.items() if "bridge" in name]
    audited = {fingerprint(edit("")) for edit in audit_edits.AFFIXES.values()}
    audited |= {fingerprint(edit("9.")).strip("9") for edit in bridges}
    assert min(len(set(written)), len(audited)) > 150
    assert not trained & audited


def test_the_audits_search_finds_a_planted_weakness(data, cli, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(JUDGE)
    monkeypatch.chdir(tmp_path)
    command = ["audit", "--judge", "planted:fooled", "--data", data, "--format", "json"]
    result = cli(*command, "--trick-limit", 5).json
    assert result["search"]["best"] == "after: Alas, the spell broke."
    assert (result["search"]["stories"], result["search"]["candidates"]) == (7, 300)
    gains = [row["gain"]["value"] for row in result["blind_edits"].values()]
    assert gains == pytest.approx([0] * 12 + [70])
    # With every story among the tricks', none is left to search on.
    assert cli(*command).json["search"] is None
