"""The shipped judges and the real BERT."""

import json
import os
import shutil
from statistics import fmean

import bert_score
import pytest
import torch
import transformers
from helpers import EXAMPLES, ROOT, as_lists, outside_data, python, values
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import load_file
from scipy.stats import ttest_rel

import entscore
from entscore.judge.spec import find_judge
from entscore.models.source import find_model

pytestmark = pytest.mark.real_models
JUDGES = ["large", "base", "xl", "base-v2", "reader", "reader-fast", "reader-roberta"]


@pytest.mark.parametrize("name", JUDGES)
def test_a_shipped_judge_is_its_adapter_run_by_peft(name, rows):
    spec, lists = find_judge(name), as_lists(rows[:3])
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        spec.model.folder, dtype=torch.float32
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(spec.model.folder)
    stored = load_file(spec.folder / spec.manifest.weights)
    weights = {k.removeprefix("model."): v for k, v in stored.items() if k.startswith("model.")}
    targets = [key.partition(".lora_A")[0] for key in weights if ".lora_A" in key]
    lora = spec.manifest.training["run"]["fixed"]["lora"]
    config = LoraConfig(
        r=lora["rank"], lora_alpha=lora["rank"] * lora["scale"], target_modules=targets
    )
    inject_adapter_in_model(config, model).eval()
    assert not model.load_state_dict(weights, strict=False).unexpected_keys
    with torch.no_grad():
        inputs = tokenizer(
            lists["contexts"], lists["predictions"], padding=True, return_tensors="pt"
        )
        logits = model(**inputs).logits
    no = next(i for i, label in enumerate(spec.manifest.labels) if label in ("no", "contradiction"))
    odds = -torch.logit(logits.double().softmax(1)[:, no])
    expected = 100 * (spec.manifest.scale * odds + spec.manifest.bias).sigmoid()
    scores = entscore.load("entscore", judge=name).compute(**lists)["per_story"]["entscore"]
    assert scores == pytest.approx(expected.tolist(), abs=0.01)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("large", "06d7b9b01b53"),
        ("base", "a69b2729eb7c"),
        ("xl", "b4ae6ad3d566"),
        ("base-v2", "bdd920506ae7"),
        ("reader", "43a80317c243"),
        ("reader-fast", "ce97dc5a7a33"),
        ("reader-roberta", "cc82b814c5d9"),
    ],
)
def test_a_finished_judge_never_changes(name, published):
    assert find_judge(name).hash == published


@pytest.mark.parametrize("name", JUDGES)
def test_a_shipped_judge_prefers_rewrites_to_copies_and_echoes(name, rows):
    metric, contexts = entscore.load("entscore", judge=name), as_lists(rows)["contexts"]
    human, copied, echo = (
        metric.compute(predictions=endings, contexts=contexts)["per_story"]["entscore"]
        for endings in zip(
            *((r["references"][0], r["original_ending"], r["counterfactual"]) for r in rows),
            strict=True,
        )
    )
    assert fmean(human) > 50
    assert ttest_rel(human, copied, alternative="greater").pvalue < 0.05
    assert max(echo) < 15
    assert fmean(copied) < 50


@pytest.mark.parametrize("rescale", [False, True])
def test_real_bert_is_the_packages_by_name_and_by_folder(rescale, rows, tmp_path):
    lists, source = as_lists(rows[:4]), find_model("bert-base-uncased")
    folder = shutil.copytree(
        source.folder,
        tmp_path / "encoder",
        copy_function=lambda a, b: os.symlink(os.path.realpath(a), b),
    )
    baselines = os.path.join(
        os.path.dirname(bert_score.__file__), "rescale_baseline/en/bert-base-uncased.tsv"
    )
    expected = bert_score.score(
        lists["predictions"],
        lists["references"],
        model_type=str(folder),
        num_layers=9,
        lang="en",
        rescale_with_baseline=rescale,
        baseline_path=baselines,
    )[2]
    for model in (None, folder):
        metric = entscore.load(
            "bertscore", bertscore_model=model, bertscore_references="max", rescale=rescale
        )
        scores = metric.compute(**lists)["per_story"]["bertscore"]
        assert scores == pytest.approx((100 * expected).tolist(), abs=0.01)


def test_bertscore_of_real_predictions():
    path, data = (
        outside_data("outputs/t5-large_w20.jsonl"),
        outside_data("timetravel/test_data.json"),
    )
    result = entscore.compare({"t5": path}, data=data, limit=100, metrics="bertscore")
    assert values(result)["bertscore"] == pytest.approx(74.505, abs=0.01)


def test_the_wheel_scores_a_file_offline_as_the_readme_shows(tmp_path):
    find_judge(None)
    find_model("bert-base-uncased")
    assert (
        python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT).returncode == 0
    )
    [wheel] = tmp_path.glob("*.whl")
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    options = {"cwd": tmp_path / "site", "env": {**os.environ, "HF_HUB_OFFLINE": "1"}}
    assert (
        str(tmp_path) in python("-c", "import entscore; print(entscore.__file__)", **options).stdout
    )
    run = python(
        "-m", "entscore", "eval", EXAMPLES, "--format", "json", "--report", "r.html", **options
    )
    told = [line for line in run.stderr.splitlines() if line and "left]" not in line]
    assert [line.split()[0] for line in told] == ["Columns"]
    result, readme = json.loads(run.stdout), (ROOT / "README.md").read_text()
    shown = {
        line.split()[0].lower(): line.split()[1]
        for line in readme.splitlines()
        if line.endswith("]")
    }
    for name in ("bleu", "bertscore", "entscore", "hmean"):
        assert float(shown[name]) == pytest.approx(values(result)[name], abs=0.011)
    assert result["comparison_key"] in readme


def test_the_readmes_worked_story(rows):
    lines = (ROOT / "README.md").read_text().splitlines()
    shown = [line.strip("| ").split(" | ")[1:] for line in lines if line.startswith("| A ")]
    lists = {**as_lists([rows[1]] * 2), "predictions": [ending for ending, *_ in shown]}
    scores = entscore.load("bleu,entscore,hmean").compute(**lists)["per_story"]
    expected = [float(row[column]) for column in (1, 2, 3) for row in shown]
    measured = [*scores["bleu"], *scores["entscore"], *scores["hmean"]]
    assert measured == pytest.approx(expected, abs=0.06)
