"""Users' functions as metrics and judges, and a new built-in metric."""

import json
import math
import re
import sys
from statistics import fmean

import numpy as np
import pytest
from helpers import EXAMPLES, ROOT, as_lists, only, read_lines, values
from scipy.stats import pearsonr

import entscore
from entscore import metrics

MODULE = """
def length(predictions):
    return [len(text.split()) for text in predictions]

def fit(contexts, predictions):
    return [min(1, len(c) / len(p) / 3) for c, p in zip(contexts, predictions)]

LIMIT = 3
"""


def length(predictions):
    return [len(text.split()) for text in predictions]


def fit(contexts, predictions):
    return [min(1, len(c) / len(p) / 3) for c, p in zip(contexts, predictions, strict=True)]


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "mine.py"
    sys.modules.pop("mine", None)


def test_a_function_gets_the_inputs_that_it_names_in_order(rows):
    seen, lists = {}, as_lists(rows)

    def spy(original_endings, predictions, *, references, contexts, scale=2):
        seen.update(predictions=predictions, references=references, contexts=contexts)
        seen.update(original_endings=original_endings)
        return scale * np.arange(len(predictions))

    result = entscore.load([spy, "bleu"]).compute(**lists)
    assert seen == lists
    assert (result["spy"], result["per_story"]["spy"]) == (11, list(range(0, 24, 2)))
    assert "spy" not in entscore.load([spy, length]).compute(predictions=["An ending."])


def test_a_function_gets_intervals_tests_and_slices(rows):
    longer = [{**row, "prediction": row["prediction"] + " So it was."} for row in rows]
    result = entscore.compare({"a": rows, "b": longer}, metrics=[length], slices=True)
    own, gap = result["systems"][0]["scores"]["length"], result["systems"][1]["differences"]
    assert own["low"] < own["value"] < own["high"]
    assert own["value"] == pytest.approx(fmean(length(as_lists(rows)["predictions"])))
    assert gap["length"]["value"] == pytest.approx(3)
    assert gap["length"]["p"] < 0.01
    for part in result["systems"][1]["slices"].values():
        assert part["differences"]["length"]["value"] == pytest.approx(3)


def test_a_function_is_asked_once_for_each_ending(rows):
    asked = []

    def costly(predictions):
        asked.extend(predictions)
        return length(predictions)

    entscore.compare({"a": rows, "b": rows}, metrics=["bleu", costly], leave_one_out=True)
    assert asked == as_lists(rows)["predictions"]


def test_a_column_may_share_a_built_in_name(rows, save, cli):
    path = save([{**row, "EntScore": 0.5} for row in rows])
    flags = ["--metrics", "bleu", "--scores", "entscore", "--format", "latex", "--compact"]
    assert "0.50" in cli("eval", path, *flags).out
    assert cli("eval", path, *flags[2:]).is_refusal("already in use")


def test_a_function_in_correlate_and_mbr(rows):
    rated = [{**row, "system": "s", "ratings": {"fit": [i % 4]}} for i, row in enumerate(rows)]
    result = entscore.correlate(rated, aspect="fit", metrics=length, resamples=100)
    expected = pearsonr(length(as_lists(rows)["predictions"]), [i % 4 for i in range(12)])[0]
    assert result["metrics"]["length"]["pearson"]["value"] == pytest.approx(expected)
    assert entscore.mbr([["a b", "a b c", "a", "a"]], utility=length) == ["a b c"]

    def closeness(predictions, references):
        return [-abs(len(p) - len(r)) for p, [r] in zip(predictions, references, strict=True)]

    assert entscore.mbr([["a", "abcdefghi", "abc"]], utility=closeness) == ["abc"]


class Counting:
    """A function with settings in an object, and a record of what it was asked."""

    def __init__(self, version=None, value=0.5):
        self.version, self.value, self.asked = version, value, []

    def __call__(self, predictions, initials, original_endings):
        self.asked += zip(predictions, initials, original_endings, strict=True)
        return [self.value] * len(predictions)


@pytest.fixture(params=["metric", "judge"])
def run(request, rows):
    def compare(function, stories=rows, **options):
        if request.param == "metric":
            return entscore.compare({"a": stories}, metrics=["bleu", function], **options)
        return entscore.compare({"a": stories}, metrics="bleu,entscore", judge=function, **options)

    return compare


def test_a_function_without_a_version_has_no_key_and_no_cache(run):
    first, second = run(Counting(value=0.2)), run(Counting(value=0.8))
    assert values(first) != values(second)
    assert first["comparison_key"] is None
    assert [key is None for key in first["keys"].values()] == [False, True]
    assert "|key:none|" in first["signature"]


def test_a_version_is_a_functions_key_and_its_cache(run):
    first, again, newer, uncached = Counting("1"), Counting("1"), Counting("2|b"), Counting("1")
    results = [run(first), run(again), run(newer), run(uncached, cache=False)]
    assert [len(one.asked) for one in (first, again, newer, uncached)] == [12, 0, 12, 12]
    assert values(results[0]) == values(results[1])
    keys = [result["comparison_key"] for result in results]
    assert keys[0] == keys[1] != keys[2]
    assert "version=2_b," in results[2]["signature"]


@pytest.mark.parametrize("field", ["initial", "original_ending"])
def test_what_a_function_is_shown_is_in_its_key_and_its_cache(field, run, rows):
    function = Counting(1)
    before = run(function)["comparison_key"]
    assert function.asked[0] == tuple(
        rows[0][f] for f in ("prediction", "initial", "original_ending")
    )
    changed = [{**rows[0], field: f"{rows[0][field]} So it went."}, *rows[1:]]
    assert run(function, changed)["comparison_key"] != before
    assert len(function.asked) == 13


def test_functions_of_one_name_and_version_do_not_share_a_cache(run):
    twin = type("Counting", (Counting,), {"__module__": "elsewhere"})
    assert values(run(Counting("1", 0.2))) != values(run(twin("1", 0.8)))


@pytest.mark.slow
def test_functions_on_the_command_line(module, rows, data, cli, tmp_path):
    flags = ["--metrics", "hmean,entscore,bleu,mine:length", "--judge", "mine:fit"]
    result = cli("eval", EXAMPLES, *flags, "--format", "json", "--report", "r.html").json
    lists, scores = as_lists(rows), values(result)
    assert scores["entscore"] == pytest.approx(
        100 * fmean(fit(lists["contexts"], lists["predictions"]))
    )
    assert scores["hmean"] == pytest.approx(2 / (1 / scores["bleu"] + 1 / scores["entscore"]))
    assert re.search(
        r"entscore:judge=fit,unversioned=yes\|length:unversioned=yes", result["signature"]
    )
    assert f"{scores['length']:.3f}" in (tmp_path / "r.html").read_text()
    audit = cli("audit", "--judge", "mine:fit", "--data", data, "--format", "json").json
    # This judge favours short endings, and the audit shows it.
    assert audit["blind_edits"]["the last sentence alone"]["gain"]["low"] > 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--metrics", "absent:length"], "Cannot import absent:length"),
        (["--metrics", "mine:absent"], "has no attribute 'absent'"),
        (["--metrics", "mine:LIMIT"], "not a function"),
        (["--metrics", "entscore", "--judge", "mine:fit", "--precision", "bf16"], "--precision"),
    ],
)
def test_bad_functions_on_the_command_line(flags, words, module, cli):
    assert cli("eval", EXAMPLES, *flags).is_refusal(words)


def raises(predictions):
    return [1 / ("doorstop" not in text) for text in predictions]


def not_a_number(predictions):
    return [math.nan if "doorstop" in text else 1 for text in predictions]


def text_back(predictions):
    return ["4" if "doorstop" in text else 1 for text in predictions]


@pytest.mark.parametrize("function", [raises, not_a_number, text_back])
@pytest.mark.parametrize("is_judge", [False, True])
def test_an_error_names_the_function_and_the_story(function, is_judge, rows):
    options = {"metrics": "entscore", "judge": function} if is_judge else {"metrics": function}
    with pytest.raises(entscore.InputError, match=rf"{function.__name__} .*story sourdough"):
        entscore.compare({"a": rows}, **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metrics": lambda predictions: [1]}, "1 value for 12 predictions"),
        ({"metrics": lambda predictions: 0.5}, "returned 0.5 for 12"),
        ({"metrics": lambda predictions: {"score": 1}}, "one number for each"),
        ({"metrics": lambda texts: texts}, "asks for 'texts'"),
        ({"metrics": [lambda predictions: [], lambda predictions: []]}, "already in use"),
        ({"metrics": "entscore", "judge": length}, "probabilities, from 0 to 1"),
    ],
)
def test_functions_that_break_the_contract(options, words, rows):
    with pytest.raises(entscore.InputError, match=words):
        entscore.compare({"a": rows}, **options)


@pytest.mark.slow
def test_a_board_shows_a_function_and_builds_without_it(module, board, rows, cli):
    board.add([{**row, "prediction": f"{row['prediction']} So it went."} for row in rows], "before")
    board.add(rows, "after", "--metrics", "bleu,mine:length")
    board.add(rows, "later")
    board.run("rescore", "--metrics", "bleu", module.with_name("preds.jsonl"))
    module.unlink()
    del sys.modules["mine"]
    assert cli("leaderboard", "--dir", board.folder).code == 0
    track = json.loads((board.folder / "board.json").read_text())["tracks"][0]
    lengths = {s["name"]: s["scores"].get("length", {}).get("value") for s in track["systems"]}
    expected = pytest.approx(fmean(length(as_lists(rows)["predictions"])), abs=1e-3)
    assert [lengths[name] for name in ("before", "after", "later")] == [None, expected, expected]


@pytest.mark.slow
def test_the_example_metric_of_the_guide(board, rows, save, cli, monkeypatch, tmp_path):
    source = re.search(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.S)[1]
    assert len(source.splitlines()) < 25
    board.add(rows, "before", "--keep-edits")
    default = entscore.load(judge=fit, bertscore_layer=2).compute(**as_lists(rows))["signature"]
    exec(source, namespace := {})
    monkeypatch.setattr(metrics, "BUILT_IN", [*metrics.BUILT_IN, namespace["METRIC"]])
    monkeypatch.setattr("entscore.leaderboard.panel.BUILT_IN", metrics.BUILT_IN)
    assert (
        entscore.load(judge=fit, bertscore_layer=2).compute(**as_lists(rows))["signature"]
        == default
    )

    twice = [{**row, "prediction": f"{row['original_ending']} " * 2} for row in rows]
    flags = ["--metrics", "length_ratio", "--format", "json", "--force"]
    flags += ["--report", tmp_path / "r.html"]
    assert values(cli("eval", save(twice), *flags).json) == {"length_ratio": 200}
    assert "Length ratio" in (tmp_path / "r.html").read_text()

    pool = save([{**rows[0], "candidates": ["One.", "One two three.", "One two."]}], "pool.jsonl")
    cli("mbr", pool, "--utility", "length_ratio", "--output", tmp_path / "chosen.jsonl")
    assert read_lines(tmp_path / "chosen.jsonl")[0]["prediction"] == "One two three."

    board.add(twice, "twice", "--metrics", "length_ratio", "--force")
    track = json.loads((board.folder / "board.json").read_text())["tracks"][0]
    scores = {system["name"]: system["scores"] for system in track["systems"]}
    assert scores["twice"]["length_ratio"]["value"] == 200
    assert "length_ratio" not in scores["before"]
    board.run("rescore")
    track = json.loads((board.folder / "board.json").read_text())["tracks"][0]
    assert all("length_ratio" in system["scores"] for system in track["systems"])


def test_a_column_of_scores_is_a_metric(rows, data, save, cli, tmp_path):
    first = [{**row, "llm": {"fit": index}} for index, row in enumerate(rows)]
    # Other rows, in another order, with the same endings and two rows for one story.
    second = [{**row, "llm": {"fit": f"{row['llm']['fit'] + 2}"}} for row in first[:0:-1]]
    second[:1] = [{**second[0], "llm": {"fit": fit}} for fit in (12, 14)]
    files = [save(first, "a.jsonl"), save(only(second, "story_id", "prediction", "llm"), "b.jsonl")]
    flags = ["--data", data, "--metrics", "bleu", "--scores", "llm.fit", "--common"]
    result = cli("eval", *files, *flags, "--report", tmp_path / "r.html", "--format", "json").json
    assert [values(result, index)["llm.fit"] for index in (0, 1)] == [6, 8]
    gap = result["systems"][1]["differences"]["llm.fit"]
    assert 0 < gap["low"] < gap["value"] == pytest.approx(2)
    assert gap["p"] < 0.01
    assert "llm.fit:source=column" in result["signature"]
    assert "8.000" in (tmp_path / "r.html").read_text()
    assert (
        values(entscore.compare({"a": first}, metrics="bleu", scores="llm.fit"))["llm.fit"] == 5.5
    )
    assert cli("eval", files[0], *flags, "--baselines").is_refusal("no values for --scores")
    first[3]["llm"]["fit"] = None
    assert cli("eval", save(first), *flags).is_refusal("line 4", "'llm.fit' is None")
    assert cli("eval", EXAMPLES, *flags).is_refusal("line 1", "no 'llm'")
