"""The benchmarks' rivals compute what entscore does. No test looks at a time."""

import runpy

import pytest
from helpers import as_lists

from benchmarks import rivals
from benchmarks.gpu import deberta_v3, random_judge, roberta
from benchmarks.precisions import scoring
from entscore.judge.spec import find_judge

pytestmark = pytest.mark.slow


def test_every_benchmark_imports(monkeypatch):
    monkeypatch.setattr("sys.argv", ["benchmarks", "unknown"])
    with pytest.raises(SystemExit, match="Choose from: startup, bleu"):
        runpy.run_module("benchmarks")


@pytest.mark.parametrize("kind", ["reader", "deberta"])
def test_the_rivals_give_our_scores(kind, tiny, reader, rows, tmp_path):
    folder = str(tiny.deberta(tmp_path / "judge") if kind == "deberta" else reader)
    spec, lists = find_judge(folder), as_lists(rows)
    pairs = list(zip(lists["contexts"], lists["predictions"], strict=True))
    ours = scoring(folder, "fp32")(pairs)
    exact, rounded = rivals.with_onnx_runtime(spec, tmp_path)
    for rival in (rivals.with_transformers(spec), exact):
        assert rival(pairs) == pytest.approx(ours, abs=0.01)
    assert 0.001 < abs(rounded(pairs) - ours).mean() < ours.std() / 2


@pytest.mark.parametrize("family", [deberta_v3, roberta])
def test_the_gpu_benchmark_runs_on_a_tiny_model(family):
    results = list(random_judge("tiny", family(64, 2), "cpu", 4))
    assert [result.detail.endswith("pairs/s") for result in results] == [True] * 4
