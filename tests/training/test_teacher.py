import json
import platform
from random import Random

import numpy as np
import pytest
from helpers import EXAMPLES, needs_x86

import entscore
from entscore.io.data import read_stories
from entscore.judge.classifier import ClassifierJudge
from entscore.judge.pairs import four_pairs
from entscore.settings import Settings
from entscore.support.notes import Notes
from entscore.training.judge.examples import make_example
from entscore.training.judge.teacher import soften
from entscore.training.recipe import Generated

pytestmark = pytest.mark.slow
STORIES = read_stories(EXAMPLES, Notes())[:8]


def chances(judge, stories):
    pairs = [pair for story in stories for pair in four_pairs(story)]
    result = entscore.load("entscore", judge=judge).compute(
        predictions=[pair.ending for pair in pairs], contexts=[pair.context for pair in pairs]
    )
    return np.reshape(result["per_story"]["entscore"], (-1, 4)) / 100


def test_reworded_pairs_take_their_plain_score_and_non_endings_stay_no(judge):
    shares = Generated(non_endings=1.0, restated=1.0, twins=1.0)
    examples = [make_example(s, STORIES, shares, Random(s.context)) for s in STORIES]
    softened = soften(examples, ClassifierJudge(Settings(judge=judge)), 0.25, Notes())
    expected = 0.75 * np.array([1, 0, 0, 1]) + 0.25 * chances(judge, STORIES)
    for (pairs, _), example, four in zip(softened, examples, expected, strict=True):
        assert [pair.label for pair in pairs] == pytest.approx([*four, 0, four[pairs[5].twin_of]])
        assert [pair.ending for pair in pairs] == [pair.ending for pair in example.pairs]


def test_a_student_follows_its_teacher_against_the_labels(recipe, rows, save, cli, tmp_path):
    def train(name, **sections):
        steps = {"epochs": 40, "learning_rate": 3e-3}
        path = recipe(steps=steps, lora={"rank": 8}, dev={"every": 1000}, **sections)
        assert cli("train", path, "--output", tmp_path / name).code == 0
        return chances(tmp_path / name, STORIES)

    swapped = [
        {**row, "initial": row["counterfactual"], "counterfactual": row["initial"]} for row in rows
    ]
    save(swapped[:8], "swapped.jsonl")
    taught = train("contrary", data={"train": "swapped.jsonl"})
    learnt = train("student", teacher={"judge": "contrary", "weight": 1.0})
    assert learnt[:, [1, 2]].mean() > learnt[:, [0, 3]].mean()
    assert np.corrcoef(taught.ravel(), learnt.ravel())[0, 1] > 0.7


def test_a_teacher_that_is_missing_or_would_be_replaced_is_refused(recipe, cli, tmp_path):
    output = ["--output", tmp_path / "run", "--resume"]
    assert cli("train", recipe(teacher={"judge": "large-v9"}), *output).is_refusal("large-v9")
    assert cli("train", recipe(), *output, "--max-steps", 1).code == 0
    assert cli("train", recipe(teacher={"judge": "run"}), *output).is_refusal("is the teacher")


@pytest.mark.parametrize(
    ("asked", "machine", "used"),
    [
        pytest.param(True, "x86_64", "int8", marks=needs_x86),
        (False, "x86_64", "fp32"),
        (True, "aarch64", "fp32"),
    ],
)
def test_a_teacher_scores_in_int8_where_it_can(asked, machine, used, train, judge, monkeypatch):
    precisions, score = set(), ClassifierJudge._read

    def watched(self, *arguments):
        precisions.add(self.arithmetic["precision"])
        return score(self, *arguments)

    monkeypatch.setattr(ClassifierJudge, "_read", watched)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    run = train("--max-steps", 1, teacher={"judge": str(judge), "int8": asked})
    assert (run.code, precisions) == (0, {used})
    assert ("teacher.int8 is ignored" in run.err) == (machine == "aarch64")


def test_a_teacher_saved_by_the_first_release_has_not_changed(train, judge, tmp_path):
    teacher = {"judge": str(judge), "weight": 0.25}
    train("--max-steps", 1, teacher=teacher)
    (tmp_path / "run" / "checkpoint.pt").unlink()
    path = tmp_path / "run" / "judge.json"
    fields = json.loads(path.read_text())
    fields["training"]["run"]["settings"]["teacher"] = teacher
    path.write_text(json.dumps(fields))
    run = train("--resume", "--max-steps", 0, teacher=teacher)
    assert (run.code, "have changed" in run.err) == (0, False)
