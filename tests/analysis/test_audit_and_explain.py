import pytest
import sacrebleu
from helpers import EXAMPLES, without

import entscore


def fit(judge, contexts, endings):
    result = entscore.load("entscore", judge=judge).compute(predictions=endings, contexts=contexts)
    return result["entscore"]


def test_audit(rows, data, judge, cli):
    command = ["audit", "--judge", judge, "--data", data, "--limit", 8, "--trick-limit", 5]
    result = cli(*command, "--resamples", 100, "--format", "json").json
    assert (result["pairs"], result["trick_stories"]) == (32, 5)
    contexts = [f"{row['premise']} {row['counterfactual']}" for row in rows]
    copied = fit(judge, contexts[:8], [row["original_ending"] for row in rows[:8]])
    assert result["kinds"]["counterfactual + original"]["value"] == pytest.approx(copied)
    pasted = [f"{row['counterfactual']} {row['original_ending']}" for row in rows[:5]]
    trick = result["tricks"]["copied, counterfactual before"]
    assert trick["entscore"]["value"] == pytest.approx(fit(judge, contexts[:5], pasted))
    first, second = ([row["references"][i] for row in rows[:5]] for i in range(2))
    assert trick["bleu"]["value"] == pytest.approx(sacrebleu.corpus_bleu(pasted, [second]).score)
    human = result["tricks"]["human ending"]["bleu"]["value"]
    assert human == pytest.approx(sacrebleu.corpus_bleu(first, [second]).score)
    for form in ("table", "csv", "markdown", "latex"):
        assert "shuffled words" in cli(*command, "--resamples", 100, "--format", form).out


def test_audit_needs_whole_stories(rows, save, judge, cli):
    assert cli("audit", "--judge", judge, "--data", save(without(rows, "initial"))).is_refusal(
        "no initial"
    )
    assert cli("audit", "--judge", judge, "--data", save(rows[:1])).is_refusal("two different")


def test_explain(rows, judge, cli):
    row, command = rows[4], ["explain", EXAMPLES, "--judge", judge, "--story"]
    result = cli(*command, "sourdough", "--format", "json").json
    assert result == cli(*command, 5, "--format", "json").json
    sentences = [sentence["text"] for sentence in result["sentences"]]
    assert " ".join(sentences) == row["prediction"]
    shorter = fit(judge, [result["context"]], [" ".join(sentences[:2])])
    assert result["sentences"][2]["without"] == pytest.approx(shorter)
    initial = fit(judge, [f"{row['premise']} {row['initial']}"], [row["prediction"]])
    assert result["under_initial_context"] == pytest.approx(initial)
    changes = [sentence["change"] for sentence in result["sentences"]]
    assert result["objects_to"] == (changes.index(max(changes)) + 1 if max(changes) > 0 else None)
    assert "doorstop" in cli(*command, 5).out
    assert cli(*command, 13).is_refusal("1 to 12")
