import pytest
import sacrebleu
from helpers import EXAMPLES, as_lists, values

import entscore


def compare(systems, **options):
    return entscore.compare(systems, **{"metrics": "bleu", **options})


@pytest.mark.parametrize("test", ["bootstrap", "randomisation"])
def test_identical_systems_get_p_one(test, rows, models):
    result = compare({"a": rows, "b": rows[::-1]}, metrics=None, test=test, **models)
    for gap in result["systems"][1]["differences"].values():
        assert gap == pytest.approx({"value": 0, "low": 0, "high": 0, "p": 1, "p_uncorrected": 1})
    assert [row["story_id"] for row in result["per_story"][11:13]] == ["chess", "chess"]


@pytest.mark.parametrize("test", ["bootstrap", "randomisation"])
def test_a_real_gain_is_significant_after_correction(test, rows):
    perfect = [{**row, "prediction": row["references"][0]} for row in rows]
    result = compare({"a": rows, "perfect": perfect, "same": rows}, test=test)
    gap = result["systems"][1]["differences"]["bleu"]
    assert 0 < gap["low"] < gap["value"] == pytest.approx(100 - values(result)["bleu"])
    assert gap["p"] == pytest.approx(2 * gap["p_uncorrected"])
    assert gap["p"] < 0.01


def test_the_interval_is_sacrebleus_within_sampling_error(rows):
    many = [{**row, "story_id": f"{n}{row['story_id']}"} for n in range(20) for row in rows]
    lists = as_lists(many)
    references = list(zip(*lists["references"], strict=True))
    theirs = sacrebleu.BLEU().corpus_score(lists["predictions"], references, n_bootstrap=2000)
    ours = compare({"s": many}, resamples=2000)["systems"][0]["scores"]["bleu"]
    assert (ours["high"] - ours["low"]) / 2 == pytest.approx(theirs._ci, rel=0.1)
    assert (ours["high"] + ours["low"]) / 2 == pytest.approx(theirs._mean, abs=0.3)


def test_intervals_follow_the_seed_and_not_the_order_of_rows(rows):
    def scores(table, seed):
        return compare({"s": table}, seed=seed)["systems"][0]["scores"]

    assert scores(rows, 0) == scores(rows[::-1], 0) != scores(rows, 1)


def test_systems_must_share_their_stories(rows, save, cli):
    other = [{**rows[0], "references": ["Other.", "Words."]}, *rows[1:]]
    for table in (rows[1:], other):
        assert cli("eval", EXAMPLES, save(table, "b.jsonl")).is_refusal("same stories", "line 1")


def test_files_of_one_name_stay_apart(rows, save, cli):
    result = cli(
        "eval", EXAMPLES, save(rows), EXAMPLES, "--metrics", "bleu", "--format", "json"
    ).json
    assert len({system["name"] for system in result["systems"]}) == 3


def test_baselines(rows):
    result = compare({"s": rows}, baselines=True)
    _, copy, human = result["systems"]
    first, second = ([row["references"][i] for row in rows] for i in range(2))
    copies = [row["original_ending"] for row in rows]
    assert values(result, 1)["bleu"] == pytest.approx(
        sacrebleu.corpus_bleu(copies, [first, second]).score
    )
    crossed = sacrebleu.corpus_bleu(first + second, [second + first]).score
    assert values(result, 2)["bleu"] == pytest.approx(crossed)
    assert ("differences" in copy, "differences" in human, human["tested"]) == (True, False, False)


def test_leave_one_out_scores_every_system_as_the_humans_are(rows):
    result = compare({"s": rows}, baselines=True, leave_one_out=True)
    singles = [row["references"][i] for i in range(2) for row in rows]
    expected = sacrebleu.corpus_bleu([row["prediction"] for row in rows] * 2, [singles]).score
    assert values(result)["bleu"] == pytest.approx(expected)
    assert "differences" in result["systems"][2]
    one_each = [{**row, "references": row["references"][:1]} for row in rows]
    with pytest.raises(entscore.InputError, match="two references"):
        compare({"s": one_each}, leave_one_out=True)
    assert "Left out the human" in compare({"s": one_each}, baselines=True)["warnings"][0]


def test_slices():
    original = "a b c d e f g h i j"
    humans = ["x b c d e f g h i j", "x x c d e f g h i j", "x x x x e f g h i j", "x"]
    rows = [
        {"context": human, "original_ending": original, "references": human, "prediction": text}
        for human, text in zip(humans, [original, "y", original, "y"], strict=True)
    ]
    slices = compare({"s": rows}, metrics="copy_rate", slices=True)["systems"][0]["slices"]
    figures = [(part["stories"], part["scores"]["copy_rate"]["value"]) for part in slices.values()]
    assert figures == [(1, 100), (1, 0), (2, 50)]
