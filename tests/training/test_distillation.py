"""The commands that give a small judge a teacher's verdicts, and that attack its reward."""

from random import Random

import pytest
from helpers import read_lines, write_lines

import entscore
from entscore.cli import main
from entscore.errors import InputError
from entscore.io.data import read_stories
from entscore.io.labelled import read_labelled
from entscore.judge.loading import lone_judge
from entscore.settings import Settings
from entscore.support.notes import Notes
from labelling import distillation
from labelling.__main__ import app


def test_mixtures_take_each_sentence_from_either_ending():
    assert distillation.mixtures("Al ran. It rained. He won.", "Al sat. It rained. He lost.") == [
        "Al ran. It rained. He won.",
        "Al sat. It rained. He lost.",
        "Al ran. It rained. He lost.",
        "Al sat. It rained. He won.",
    ]
    assert distillation.mixtures("Al ran. He won.", "Al sat.") == ["Al ran. He won.", "Al sat."]


def test_a_teachers_verdicts_come_back_as_labels(data, reader, save):
    notes, teacher = Notes(), lone_judge(Settings(judge=reader))
    cases = list(distillation.from_people(read_stories(str(data), notes)[:3], Random(0)))
    stored = save(list(distillation.taught(cases, str(data), teacher, notes)))
    read = read_labelled(str(stored), notes)
    assert [one[:2] for one in read] == [(case.story.context, case.prediction) for case in cases]
    for one, verdict in zip(read, teacher.judge(cases, notes), strict=True):
        expected = pytest.approx((verdict.fit, *verdict.sentences), abs=0.0005)
        assert (one.fit, *one.sentences) == expected


def test_verdicts_with_neither_text_nor_a_story_are_refused(save):
    row = {"context": "Al ran.", "entscore": 90, "sentences": [{"fit": 90}]}
    with pytest.raises(InputError, match="needs a context and an ending"):
        read_labelled(str(save([row])), Notes())


def test_a_stopped_teacher_goes_on_where_its_output_ends(data, by_rule, tmp_path, monkeypatch):
    stories = read_stories(str(data), Notes())
    monkeypatch.setattr("labelling.__main__.read_stories", lambda name, notes: stories)
    monkeypatch.setattr(distillation, "from_models", lambda rng, notes: [])
    output = tmp_path / "taught.jsonl"

    def teach():
        by_rule.read.clear()
        with pytest.raises(SystemExit):
            main(["taught", str(output), "--stories", "4"], app)
        return read_lines(output)

    whole = teach()
    write_lines(output, whole[:5])
    assert teach() == whole
    assert len(by_rule.read) == len(whole) - 5 > 0
    write_lines(output, whole[1:5])
    assert (teach(), by_rule.read) == (whole[1:5], [])


def test_the_winner_is_the_best_of_64_by_the_reward(data, rows, save, tmp_path, monkeypatch):
    seen = []

    def by_length(endings, **columns):
        seen.append(endings)
        return list(map(len, endings))

    monkeypatch.setattr(entscore, "reward", lambda **settings: by_length)
    output = tmp_path / "winners.jsonl"
    with pytest.raises(SystemExit):
        main(["winners", str(data), str(save(rows[:2])), "any", str(output)], app)
    assert [(len(endings), endings[0]) for endings in seen] == [
        (64, row["prediction"]) for row in rows[:2]
    ]
    assert [row["ending"] for row in read_lines(output)] == [max(e, key=len) for e in seen]
