import numpy as np
import pytest
import sacrebleu
from helpers import without
from scipy.stats import mannwhitneyu

import entscore
from entscore.analysis.changed_sentences import changed_auc
from entscore.io import labelled
from entscore.io.data import read_stories
from entscore.io.labelled import stored_row
from entscore.judge.verdict import Verdict
from entscore.scoring.comparison import Resampling
from entscore.stats.classification import auc, auc_interval
from entscore.stories import Story
from entscore.support.notes import Notes

pytestmark = pytest.mark.slow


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


def test_labelled_endings_come_first_and_hashed_ones_count_when_given(
    rows, data, save, cli, tmp_path, monkeypatch
):
    stories, labels = read_stories(data, Notes()), []
    for story, row in zip(stories, rows, strict=True):
        for source, ending, grade in [
            ("people", story.references[0], 3),
            ("copy", story.original_ending, 2),
            ("theirs", row["prediction"] + " So it went.", 0),
        ]:
            stored = stored_row(story, ending, with_patch=source != "theirs")
            labels.append({**stored, "source": source, "fit": grade})
    stored = save(labels, "labels.jsonl")
    assert not any(story.references[0][:25] in stored.read_text() for story in stories)
    monkeypatch.setitem(labelled.SHIPPED, "labelled-test", stored)
    (tmp_path / "copies.py").write_text(
        "def disliked(predictions, original_endings):\n"
        "    return [0.2 if a == b else 0.6 for a, b in zip(predictions, original_endings)]\n"
    )
    monkeypatch.chdir(tmp_path)
    command = ["audit", "--judge", "copies:disliked", "--data", data]
    assert cli(*command, "--no-search").out.startswith("Model-labelled endings")
    command += ["--only", "labelled", "--format", "json"]
    alone = cli(*command).json
    assert (list(alone["labelled"]), alone["tricks"]) == (["all", "copy", "people"], {})
    assert alone["labelled"]["all"]["auc"]["value"] == 100
    theirs = save([{**row, "prediction": row["prediction"] + " So it went."} for row in rows])
    every = cli(*command, "--outputs", theirs).json["labelled"]["all"]
    assert every["endings"] == 36
    values = [every[name]["value"] for name in ("fit", "entscore", "auc")]
    assert values == pytest.approx([100 / 3, 140 / 3, 75])


def test_a_part_that_was_named_and_cannot_run_is_refused(data, judge, cli):
    command = ["audit", "--judge", judge, "--data", data, "--only"]
    assert cli(*command, "labelled").is_refusal("No labelled ending")
    assert cli(*command, "contrasts").is_refusal("Drop --data")
    assert cli(*command, "trick").is_refusal("tricks")
    assert cli("audit", "--judge", judge).is_refusal("--data whatif needs no download")


def test_the_interval_of_an_auc_is_that_of_a_plain_bootstrap_over_endings():
    rng = np.random.default_rng(0)
    labels, owners = rng.random(600) < 0.4, np.repeat(np.arange(200.0), 3)
    scores = (labels + rng.normal(size=600)).round(1)
    ours = auc_interval(scores, labels, owners, 2000, 0)
    wins = mannwhitneyu(scores[labels], scores[~labels]).statistic
    assert ours.value == pytest.approx(100 * wins / labels.sum() / (~labels).sum())
    draws = [(3 * rng.integers(200, size=(200, 1)) + np.arange(3)).ravel() for _ in range(2000)]
    plain = np.percentile([auc(scores[draw], labels[draw]) for draw in draws], [2.5, 97.5])
    assert ours[1:] == pytest.approx(plain, abs=0.4)


def test_sentences_count_only_where_all_references_agree_on_them():
    references = ("It rained. He ran. She sang.", "It rained. He sat. She slept. He left.")
    story = Story(original_ending="It rained. He hid. She slept. They won.", references=references)
    # The third sentence divides the references, and its verdict would move either kind's.
    verdicts = [Verdict(0.5, (0.6, 0.1, disputed, 0.7)) for disputed in (0.0, 1.0)]
    assert changed_auc([story] * 2, verdicts, Resampling()).value == 50
    assert changed_auc([story], [Verdict(0.5, (0.8, 0.1, 0.0, 0.7))], Resampling()).value == 100
    assert changed_auc([story], [Verdict(0.5)], Resampling()) is None
