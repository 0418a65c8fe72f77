import json
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from flags import overriding
from helpers import EXAMPLES, STORY_FIELDS, only, read_lines, write_lines

from entscore.cli import main
from entscore.io import downloads
from entscore.judge.verdict import Judge, Verdict
from entscore.support.text import split_sentences
from entscore.systems.delorean.grid import Grid


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def is_refusal(self, *words):
        assert (self.code, self.out) == (2, ""), self.err
        for word in words:
            assert word in self.err
        return True


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's cache or data, or downloads the data."""
    monkeypatch.setenv("ENTSCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("ENTSCORE_DATA", raising=False)
    for name, file in downloads.FILES.items():
        offline = downloads.DataFile(file.filename, file.blob_id, ())
        monkeypatch.setitem(downloads.FILES, name, offline)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def rows():
    return read_lines(EXAMPLES)


@pytest.fixture
def data(tmp_path, rows):
    return write_lines(tmp_path / "data.jsonl", only(rows, *STORY_FIELDS))


@pytest.fixture
def save(tmp_path):
    return lambda rows, name="preds.jsonl": write_lines(tmp_path / name, rows)


@pytest.fixture(scope="session")
def tiny():
    import tiny_models

    return tiny_models


@pytest.fixture(scope="session")
def judge(tiny, tmp_path_factory):
    return tiny.roberta(tmp_path_factory.mktemp("models") / "judge")


@pytest.fixture(scope="session")
def reader(tiny, judge, tmp_path_factory):
    """A judge with a verdict on each sentence."""
    return tiny.reader(tmp_path_factory.mktemp("models") / "reader", judge)


@pytest.fixture
def by_rule(monkeypatch):
    """In place of every classifier, a judge that objects to tulips and to Mars, and keeps count."""

    class RuleJudge(Judge):
        built, read, reads_sentences = 0, [], True

        def __init__(self, settings):
            RuleJudge.built += 1

        def describe(self):
            return {"judge": "rule"}

        def _read(self, cases, notes):
            self.read.extend(cases)
            return [self.verdict(split_sentences(case.prediction)) for case in cases]

        def verdict(self, sentences):
            fits = tuple(0.1 if "tulips" in text or "Mars" in text else 0.9 for text in sentences)
            return Verdict(min(fits), fits, reason="It cannot be." if min(fits) < 0.5 else "")

    monkeypatch.setattr("entscore.judge.loading.ClassifierJudge", RuleJudge)
    return RuleJudge


@pytest.fixture(scope="session")
def bert(tiny, tmp_path_factory):
    return tiny.bert(tmp_path_factory.mktemp("models") / "bert")


@pytest.fixture(scope="session")
def bart(tiny, judge, tmp_path_factory):
    return tiny.bart(tmp_path_factory.mktemp("bart"), judge)


@pytest.fixture(scope="session")
def generators(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return tiny.gpt2(folder / "lm"), tiny.roberta(folder / "mlm", "RobertaForMaskedLM")


@pytest.fixture(scope="session")
def ranker(tiny, tmp_path_factory):
    return tiny.bert(tmp_path_factory.mktemp("models") / "ranker", "BertForPreTraining")


@pytest.fixture
def small_grid():
    # A random model's logits are small, so it takes a longer step to move them.
    return Grid(passes=(2, 3), iterations=(1, 2, 3, 4), step_size=0.08, extra_tokens=5)


@pytest.fixture
def tiny_delorean(generators, ranker, small_grid, monkeypatch):
    """What follows `entscore generate`, for eight short runs on tiny models."""
    monkeypatch.setattr("entscore.systems.delorean.GRID", small_grid)
    return ["delorean", "--lm", generators[0], "--ranker", ranker]


@pytest.fixture
def models(judge, bert):
    return {"judge": judge, "bertscore_model": bert, "bertscore_layer": 2}


@pytest.fixture
def model_flags(judge, bert):
    return ["--judge", judge, "--bertscore-model", bert, "--bertscore-layer", 2]


@pytest.fixture
def recipe(judge, rows, tmp_path):
    """Writes a recipe for eight stories, with some of its sections changed or (None) left out."""
    write_lines(tmp_path / "train.jsonl", rows[:8])
    write_lines(tmp_path / "dev.jsonl", rows[8:])
    usual = {
        "model": {"backbone": str(judge)},
        "data": {"train": "train.jsonl", "dev": "dev.jsonl", "held_out": ["dev.jsonl"]},
        "lora": {"rank": 2},
        "steps": {"epochs": 2, "stories_per_step": 3, "learning_rate": 0.01, "checkpoint_every": 2},
    }

    def write(**sections):
        lines = []
        for name, section in {**usual, **sections}.items():
            if section is not None:
                settings = {**usual.get(name, {}), **section}
                lines += [f"[{name}]", *(f"{k} = {json.dumps(v)}" for k, v in settings.items())]
        (tmp_path / "recipe.toml").write_text("\n".join(lines))
        return tmp_path / "recipe.toml"

    return write


@pytest.fixture
def train(recipe, cli, tmp_path):
    def run(*flags, output="run", **sections):
        return cli("train", recipe(**sections), "--output", tmp_path / output, *flags)

    return run


@pytest.fixture
def board(cli, save, data, judge, bert, tmp_path, monkeypatch):
    """A board of its own, on tiny models, whose short track has five stories."""
    monkeypatch.setattr("entscore.leaderboard.panel.SHORT_TRACK", 5)
    monkeypatch.setattr("entscore.metrics.bertscore.DEFAULT_MODEL", str(bert))
    monkeypatch.setattr("entscore.metrics.bertscore_tables.default_layer", lambda _: 2)
    folder = tmp_path / "board"

    def run(command, *flags):
        usual = ["--data", data, "--judge", judge]
        return cli("leaderboard", "--dir", folder, command, *overriding(usual, flags))

    def add(rows, name, *flags):
        return run("add", save(rows), "--name", name, *flags)

    return SimpleNamespace(folder=folder, run=run, add=add)
