"""What `explain` shows, and whom it blames."""

import pytest

STORY = {
    "premise": "Noor planted tulips.",
    "initial": "They grew tall.",
    "counterfactual": "Deer ate every bulb.",
    "original_ending": "Spring came early. Her tulips won two prizes. She went home.",
}
FAULTY = "Spring came late. Her tulips won two prizes. She went home."
GOOD = "Spring came late. Her garden stayed bare. She went home."


@pytest.fixture
def explain(cli, save):
    return lambda ending, *flags: cli("explain", save([{**STORY, "prediction": ending}]), *flags)


def test_it_shows_verdicts_faults_and_the_reason(by_rule, explain):
    result = explain(FAULTY, "--format", "json").json
    assert [(row["fit"], row["fault"]) for row in result["sentences"]] == [
        (90, None),
        (10, "leftover"),
        (90, None),
    ]
    for text in ("leftover", "objects to sentence 2", "It cannot be."):
        assert text in explain(FAULTY).out


def test_it_objects_to_no_sentence_of_a_good_ending(by_rule, explain):
    result = explain(GOOD, "--format", "json").json
    assert result["objects_to"] is None
    assert [row["fault"] for row in result["sentences"]] == ["needless_edit", None, None]


def favours_short(predictions, original_endings):
    assert set(original_endings) == {STORY["original_ending"]}
    return [0.2 if "tulips" in text else 1 - len(text) / 1000 for text in predictions]


@pytest.mark.parametrize(("ending", "blamed"), [(GOOD, None), (FAULTY, 2)])
def test_without_verdicts_it_blames_only_a_sentence_that_spoils_the_ending(ending, blamed, explain):
    result = explain(ending, "--judge", f"{__name__}:favours_short", "--format", "json").json
    assert max(row["change"] for row in result["sentences"]) > 0
    assert result["objects_to"] == blamed
