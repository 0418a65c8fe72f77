"""Leftovers, new errors and needless edits, under a judge whose verdicts are known."""

from collections import Counter

import pytest
from helpers import EXAMPLES, as_lists, read_lines, values, without

import entscore
from entscore.judge.verdict import Verdict
from entscore.metrics.faults.alignment import align
from entscore.metrics.faults.conflicts import conflicts
from entscore.metrics.faults.needless import is_needless, restorations
from entscore.support.text import split_sentences

CONTEXT = "Noor and Ben planted tulips. Deer ate every bulb."
FIRST, SECOND, THIRD = "Spring came early.", "Her tulips won two prizes.", "Noor thanked Ben."
ORIGINAL = f"{FIRST} {SECOND} {THIRD}"
MENDED = f"{FIRST} Her garden stayed bare. {THIRD}"
RATES = ["leftover_rate", "new_error_rate", "needless_edit_rate"]
STORY = {"premise": "Noor and Ben planted tulips.", "counterfactual": "Deer ate every bulb."}


def system(*endings):
    told = {**STORY, "original_ending": ORIGINAL}
    return [
        {**told, "premise": f"Year {n}: {STORY['premise']}", "prediction": ending}
        for n, ending in enumerate(endings)
    ]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        (ORIGINAL, [([0], [0]), ([1], [1]), ([2], [2])]),
        (MENDED, [([0], [0]), ([1], [1]), ([2], [2])]),
        (f"Snow fell. {ORIGINAL}", [([], [0]), ([0], [1]), ([1], [2]), ([2], [3])]),
        (f"{FIRST} {THIRD}", [([0], [0]), ([1], []), ([2], [1])]),
        (f"Spring came early and her tulips won prizes. {THIRD}", [([0, 1], [0]), ([2], [1])]),
        (f"{FIRST} Her tulips won. Two prizes! {THIRD}", [([0], [0]), ([1], [1, 2]), ([2], [3])]),
        (f"Nothing grew at all. {THIRD}", [([0, 1], [0]), ([2], [1])]),
        ("", [([0, 1, 2], [])]),
    ],
)
def test_alignment_follows_added_dropped_merged_and_split_sentences(ending, expected):
    links = align(split_sentences(ORIGINAL), split_sentences(ending), 0.3)
    assert [(list(old), list(new)) for old, new in links] == expected


@pytest.mark.parametrize(
    ("ending", "place", "expected"),
    [
        (ORIGINAL, 1, "leftover"),
        (f"{THIRD} {FIRST} {SECOND}", 0, "leftover"),
        (f"Snow fell. {ORIGINAL}", 2, "leftover"),
        (f"{FIRST} Although deer ate every bulb, her tulips won two prizes.", 1, "leftover"),
        (f"Spring came early and her tulips won prizes. {THIRD}", 0, "leftover"),
        (f"{FIRST} Her tulips won two big prizes. {THIRD}", 1, "leftover"),
        (f"{FIRST} Her tulips finally won two big prizes again. {THIRD}", 1, "leftover"),
        (f"{FIRST} Her tulips won six prizes. {THIRD}", 1, "new_error"),
        (f"{FIRST} His tulips won two prizes. {THIRD}", 1, "new_error"),
        (f"{FIRST} {SECOND} Noor thanked Noor.", 2, "new_error"),
        (f"Spring didn't came early. {SECOND}", 0, "new_error"),
        (f"{FIRST} Her tulips flew to Mars. {THIRD}", 1, "new_error"),
        (f"{ORIGINAL} Deer ate every bulb.", 3, "new_error"),
    ],
)
def test_a_conflict_is_a_leftover_where_its_words_were_kept(ending, place, expected):
    fits = tuple(0.1 if n == place else 0.9 for n in range(len(split_sentences(ending))))
    assert conflicts(CONTEXT, ORIGINAL, ending, Verdict(0.1, fits)) == {place: expected}


def test_no_sentence_is_accused_in_an_ending_that_fits_or_where_it_was_not_read():
    assert conflicts(CONTEXT, ORIGINAL, ORIGINAL, Verdict(0.8, (0.9, 0.1, 0.9))) == {}
    cut = Verdict(0.2, (0.9, 0.1, 0.2), was_cut=True)
    assert conflicts(CONTEXT, ORIGINAL, ORIGINAL, cut) == {1: "leftover"}


def test_each_changed_sentence_is_put_back_alone():
    ending = f"Snow fell. Spring came late. Her garden stayed bare. {THIRD.lower().capitalize()}"
    assert [(text, list(places)) for text, places in restorations(ORIGINAL, ending)] == [
        (ending.replace("late", "early"), [1]),
        (ending.replace("Her garden stayed bare.", SECOND), [2]),
    ]
    assert is_needless(0.9, 0.88)
    assert not is_needless(0.9, 0.6)
    assert not is_needless(0.1, 0.3)


def test_the_rates_are_shares_of_endings(by_rule):
    needless = MENDED.replace("early", "late")
    endings = [MENDED, ORIGINAL, f"{ORIGINAL} She flew to Mars.", needless, ""]
    result = entscore.compare({"a": system(*endings)}, metrics=RATES, force=True)
    assert values(result) == dict(zip(RATES, [40, 40, 20], strict=True))
    assert [[part["fault"] for part in row["sentences"]] for row in result["per_story"]] == [
        [None, None, None],
        [None, "leftover", None],
        [None, "leftover", None, "new_error"],
        ["needless_edit", None, None],
        [],
    ]
    row = result["per_story"][1]
    assert row["sentences"][1] == {"text": SECOND, "fit": 10, "fault": "leftover"}
    assert (row["context"], row["reason"]) == (f"Year 1: {CONTEXT}", "It cannot be.")
    assert "reason" not in result["per_story"][0]


def test_each_ending_is_judged_once_with_the_cache_off(by_rule):
    rows, metrics = system(MENDED, ORIGINAL), ["entscore", "minimal_fit", *RATES]
    entscore.compare({"a": rows, "b": rows}, metrics=metrics[:-1], cache=False)
    assert (by_rule.built, len(by_rule.read)) == (1, 2)
    by_rule.read.clear()
    entscore.compare({"a": rows}, metrics=metrics, controls=True, cache=False)
    assert set(Counter(by_rule.read).values()) == {1}


def test_a_rate_is_best_when_lowest_and_gets_no_verdict_against_the_controls(by_rule, save, cli):
    files = [save(system(*[text] * 60), f"{n}.jsonl") for n, text in enumerate([ORIGINAL, MENDED])]
    flags = ["eval", *files, "--metrics", "leftover_rate,entscore", "--controls", "--force"]
    result = cli(*flags, "--format", "json").json
    rates = {one["name"]: one["scores"]["leftover_rate"]["value"] for one in result["systems"]}
    assert result["systems"][1]["differences"]["leftover_rate"]["value"] == -100
    assert rates["negation by rule"] == 0
    assert list(result["controls"]) == ["entscore"]
    table = cli(*flags, "--format", "markdown", "--compact").out
    for text in ("Leftovers ↓", "| 0 | 10.00 | 100.00 |", "| **0.00**†"):
        assert text in table
    assert "Leftovers: the best control" not in table


def test_a_row_of_several_endings_says_what_its_first_scored(by_rule):
    rows = [{**row, "references": [ORIGINAL, MENDED]} for row in system(MENDED)]
    own, _, human = entscore.compare({"a": rows}, metrics="entscore", baselines=True)["per_story"]
    assert "first_entscore" not in own
    assert (human["entscore"], human["first_entscore"]) == pytest.approx((50, 10))


def test_the_defaults_have_two_rates_from_a_judge_with_a_sentence_head(reader, bert, cli, tmp_path):
    flags = ["--judge", reader, "--bertscore-model", bert, "--bertscore-layer", 2]
    result = cli("eval", EXAMPLES, *flags, "--per-story", tmp_path / "each", "--format", "json")
    scores, each = values(result.json), read_lines(tmp_path / "each")
    assert list(scores)[3:] == ["hmean", *RATES[:2], "edit_rate", "copy_rate"]
    for fault in ("leftover", "new_error"):
        found = sum(any(part["fault"] == fault for part in row["sentences"]) for row in each)
        assert scores[f"{fault}_rate"] == pytest.approx(100 * found / 12)
    assert scores["leftover_rate"] + scores["new_error_rate"] > 0


def test_rates_that_cannot_be_had_are_left_out_unless_named(judge, reader, models, rows):
    result = entscore.compare({"a": rows}, **models)
    assert not set(RATES) & set(values(result))
    assert result["warnings"] == []
    assert "sentences" not in result["per_story"][0]
    with pytest.raises(entscore.InputError, match="no verdict on each sentence"):
        entscore.compare({"a": rows}, metrics="default,leftover_rate", **models)
    with pytest.raises(entscore.InputError, match="no verdict on each sentence"):
        entscore.mbr(
            [["A.", "B."]], utility=RATES[0], contexts=["C."], original_endings=["A."], judge=judge
        )
    [lists] = without([as_lists(rows)], "original_endings")
    result = entscore.load(**{**models, "judge": reader}).compute(**lists)
    assert not any("leftover" in text for text in [*result, *result["warnings"]])
    with pytest.raises(entscore.InputError, match="no original ending"):
        entscore.load("entscore,new_error_rate", judge=reader).compute(**lists)


def test_all_takes_what_is_possible(models, bart, rows):
    result = entscore.compare({"a": rows[:2]}, metrics="all", bartscore_model=bart, **models)
    assert "rouge_l" in values(result)
    assert not set(RATES) & set(values(result))
