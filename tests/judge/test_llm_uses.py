"""`--judge llm` works wherever a judge does. The mock objects to any sentence with an umbrella."""

import pickle
import re
from statistics import mean

import pytest
import torch
from chat_server import KEY, asked, completion, failure, graded, item_of, serving
from helpers import ROOT, read_lines, values

import entscore

STRAY = "An umbrella sang."


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch, graded) as mock:
        yield mock


@pytest.fixture
def settings(server):
    return {"judge": "llm", "judge_lm": "some-model", "api_base": server.address}


@pytest.fixture
def llm(server):
    return ["--judge", "llm", "--judge-lm", "some-model", "--api-base", server.address]


@pytest.fixture
def spoilt(rows):
    """Every fourth ending has a stray last sentence."""
    return [
        {**row, "prediction": f"{row['prediction']} {STRAY}"} if index % 4 == 0 else row
        for index, row in enumerate(rows)
    ]


def test_the_error_rates_and_the_report_use_its_verdicts(cli, llm, spoilt, save, server, tmp_path):
    files = ["--per-story", tmp_path / "rows.jsonl", "--report", tmp_path / "report.html"]
    metrics = ["--metrics", "entscore,leftover_rate,new_error_rate", "--format", "json"]
    result = cli("eval", save(spoilt), *llm, *metrics, *files, "--no-cache").json
    assert values(result) == {"entscore": 75, "leftover_rate": 0, "new_error_rate": 25}
    assert len(server.requests) == 12
    first = read_lines(tmp_path / "rows.jsonl")[0]
    assert first["sentences"][-1] == {"text": STRAY, "fit": 0, "fault": "new_error"}
    assert first["reason"] == "A sentence <b>conflicts</b>."
    page = (tmp_path / "report.html").read_text()
    assert ("It follows." in page, "<b>conflicts" in page) == (True, False)


def test_correlate(cli, llm, spoilt, save):
    rated = [
        {**row, "ratings": {"fit": [1 if STRAY in row["prediction"] else 3]}} for row in spoilt
    ]
    flags = ["--aspect", "fit", "--metrics", "entscore", "--resamples", 100, "--format", "json"]
    result = cli("correlate", save(rated), *llm, *flags).json
    assert result["metrics"]["entscore"]["pearson"]["value"] == pytest.approx(1)


@pytest.mark.slow
def test_audit(cli, llm, data, rows, server):
    originals = {row["original_ending"] for row in rows}
    server.respond = lambda r: graded(r, lambda _: " ".join(item_of(r)[2]) in originals)
    flags = ["--data", data, "--limit", 3, "--trick-limit", 2, "--no-search", "--resamples", 100]
    result = cli("audit", *llm, *flags, "--format", "json").json
    assert result["kinds"]["counterfactual + original"]["value"] == 0
    assert result["tricks"]["human ending"]["entscore"]["value"] == 100


@pytest.mark.slow
def test_a_board_that_lists_another_judge(board, llm, spoilt, judge):
    board.folder.mkdir()
    (board.folder / "settings.toml").write_text(f'judges = ["{judge}"]\n')
    run = board.add(spoilt, "ours", *llm)
    assert run.code == 0, run.err
    stored = "".join(path.read_text() for path in board.folder.rglob("*") if path.is_file())
    assert "model=some-model" in stored
    assert KEY not in stored
    assert "75.0" in (board.folder / "index.html").read_text()


def test_a_reward_which_also_pickles_without_the_key(settings, server):
    reward = entscore.reward("entscore", **settings)
    context = ["Noor planted tulips. Deer ate them."] * 3
    assert reward(["She sighed.", STRAY, ""], context=context) == [1, 0, 0]
    assert len(server.requests) == 2
    stored = pickle.dumps(reward)
    assert KEY.encode() not in stored
    assert pickle.loads(stored)(["She left."], context=context[:1]) == [1]


@pytest.mark.parametrize("answer", [completion("Lovely!"), failure(400, code="content_filter")])
def test_a_completion_that_gets_no_grade_earns_nothing(answer, settings, server):
    server.respond = lambda request: answer if "Gloop" in asked(request) else graded(request)
    completions = ["She sighed.", *(f"Gloop came {n} times." for n in range(12))]
    with pytest.warns(entscore.EntScoreWarning, match="12 such endings earned 0"):
        paid = entscore.reward("entscore", **settings)(completions, context=["It rained."] * 13)
    assert paid == [1] + [0] * 12


def test_a_reward_whose_judge_can_never_be_read_is_an_error(settings, server):
    server.respond = lambda _: completion("Lovely!")
    completions = [f"She sighed {n} times." for n in range(10)]
    with pytest.raises(entscore.InputError, match="Lovely"):
        entscore.reward("entscore", **settings)(completions, context=["It rained."] * 10)


@pytest.mark.slow
def test_it_guides_educat(cli, llm, generators, data, server, tmp_path):
    flags = ["--lm", generators[0], "--mlm", generators[1], "--steps", 2, "--limit", 1]
    files = ["--data", data, "--output", tmp_path / "out.jsonl"]
    run = cli("generate", "educat", "--coherence", "entscore", *llm, *flags, *files)
    assert run.code == 0, run.err
    assert read_lines(tmp_path / "out.jsonl")[0]["used_judge"]
    assert len(server.requests) >= 6


@pytest.mark.slow
def test_the_docs_three_commands_distil_it(cli, server, judge, rows, save, tmp_path, monkeypatch):
    docs = (ROOT / "docs" / "llm-judge.md").read_text().partition("## Distilling")[2]
    commands, recipe = re.findall(r"```\w+\n(.*?)```", docs, re.S)
    recipe = re.sub(r'backbone = ".*"', f'backbone = "{judge}"', recipe)
    (tmp_path / "distil.toml").write_text(f"{recipe}[steps]\nepochs = 40\nlearning_rate = 0.01\n")
    for name, part in (("train", rows[:8]), ("dev", rows[8:])):
        bad = [
            {**row, "system": "bad", "prediction": f"{row['prediction']} {STRAY}"} for row in part
        ]
        save([*({**row, "system": "good"} for row in part), *bad], f"{name}-endings.jsonl")
    monkeypatch.chdir(tmp_path)
    for line in commands.replace("URL", server.address).splitlines():
        run = cli(*line.split()[1:])
        assert run.code == 0, run.err
    flags = ["--judge", "my-judge", "--metrics", "entscore", "--format", "json"]
    result = cli("eval", "dev-endings.jsonl", *flags, "--per-story", "read.jsonl").json
    good, bad = values(result, 0), values(result, 1)
    assert good["entscore"] > 50 > bad["entscore"]
    fits = {True: [], False: []}
    for row in read_lines("read.jsonl"):
        for sentence in row["sentences"]:
            fits[sentence["text"] == STRAY].append(sentence["fit"])
    assert mean(fits[True]) + 5 < mean(fits[False])
    assert len(server.requests) == 24


@pytest.mark.slow
def test_a_teacher_by_a_rubric_beside_the_recipe(train, settings, server, tmp_path):
    (tmp_path / "rubric.md").write_text("Be strict.")

    def taught(name, is_faulty):
        server.respond = lambda request: graded(request, lambda _: is_faulty)
        teacher = {**settings, "judge_lm": name, "rubric": "rubric.md"}
        run = train("--max-steps", 1, output=name, teacher=teacher)
        assert run.code == 0, run.err
        weights = torch.load(tmp_path / name / "checkpoint.pt")["weights"]
        return torch.cat([weight.flatten() for weight in weights.values()])

    assert not torch.equal(taught("harsh", True), taught("mild", False))
    assert all(asked(request).startswith("Be strict.") for request in server.requests)
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in content for content in files)
