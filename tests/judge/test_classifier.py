import json
import shutil

import pytest
import torch
import transformers
from helpers import EXAMPLES, as_lists
from safetensors.torch import load_file, save_file

import entscore
from entscore.judge.folder import read_manifest
from entscore.judge.spec import shipped_judges
from entscore.models.tokens import Tokenizer


def plain_scores(folder, rows, label):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    lists = as_lists(rows)
    with torch.no_grad():
        return [
            100 * model(**tokenizer(*pair, return_tensors="pt")).logits.softmax(1)[0, label].item()
            for pair in zip(lists["contexts"], lists["predictions"], strict=True)
        ]


def scores(rows, **options):
    return entscore.load("entscore", **options).compute(**as_lists(rows))["per_story"]["entscore"]


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(
        json.dumps({k: v for k, v in config.items() if v is not None})
    )


@pytest.mark.parametrize(
    ("labels", "yes"),
    [(("no", "yes"), 1), (("Yes", "No"), 0), (("entailment", "neutral", "contradiction"), 0)],
)
def test_the_yes_label_is_found_by_name(labels, yes, rows, tiny, tmp_path):
    folder = tiny.roberta(tmp_path / "judge", labels=labels)
    assert scores(rows, judge=folder) == pytest.approx(plain_scores(folder, rows, yes), abs=0.01)


@pytest.mark.parametrize(
    "kind", ["BertForSequenceClassification", "ElectraForSequenceClassification"]
)
def test_other_architectures(kind, rows, tiny, tmp_path):
    folder = tiny.bert(tmp_path / "judge", kind, id2label={0: "no", 1: "yes"})
    assert scores(rows, judge=folder) == pytest.approx(plain_scores(folder, rows, 1), abs=0.01)


def test_the_authors_layout(rows, tiny, tmp_path, cli):
    folder = tiny.roberta(tmp_path / "judge", labels=("LABEL_0", "LABEL_1", "LABEL_2"))
    expected = plain_scores(folder, rows, 2)
    assert cli("eval", EXAMPLES, "--metrics", "entscore", "--judge", folder).is_refusal(
        "--judge-label"
    )
    weights = load_file(folder / "model.safetensors")
    weights["roberta.pooler.dense.bias"] = torch.zeros(32)
    weights["roberta.embeddings.position_ids"] = torch.arange(202)[None]
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    (folder / "model.safetensors").unlink()
    edit_config(folder, architectures=["RobertaClassifier"], transformers_version=None)
    assert scores(rows, judge=folder) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_judge_on_the_hub_is_fetched_once(
    is_trained, judge, recipe, rows, cli, tmp_path, monkeypatch
):
    folder, commit, fetched = judge, "c0ffee" * 6 + "0000", []
    if is_trained:
        folder = tmp_path / "run"
        assert cli("train", recipe(), "--output", folder).code == 0
        # A judge on the hub has its backbone elsewhere.
        fields = json.loads((folder / "judge.json").read_text())
        (folder / "judge.json").write_text(json.dumps({**fields, "backbone": str(judge)}))
    repository = tmp_path / "hub" / "models--lab--judge"

    def snapshot_download(name, allow_patterns, **options):
        fetched.append(name)
        for part in (repository / "snapshots" / commit, repository / "refs"):
            part.mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(commit)
        for path in {path for pattern in allow_patterns for path in folder.glob(pattern)}:
            shutil.copy(path, repository / "snapshots" / commit)
        return repository / "snapshots" / commit

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    expected = scores(rows, judge=folder, cache=False)
    assert scores(rows, judge="lab/judge", cache=False) == expected
    assert set(fetched) == {"lab/judge"}
    fetched.clear()
    assert (
        "judge=lab/judge"
        in entscore.load("entscore", judge="lab/judge").compute(**as_lists(rows))["signature"]
    )
    assert fetched == []


def test_a_half_downloaded_sharded_model_is_completed(judge, rows, tmp_path, monkeypatch):
    whole, repository = shutil.copytree(judge, tmp_path / "whole"), tmp_path / "models--lab--judge"
    (whole / "model.safetensors").unlink()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(judge)
    model.save_pretrained(whole, max_shard_size="100KB")
    snapshot = shutil.copytree(whole, repository / "snapshots" / ("c0ffee" * 6 + "0000"))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(snapshot.name)
    _, second, *_ = sorted(snapshot.glob("model-*.safetensors"))
    second.unlink()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: snapshot)
    with pytest.raises(entscore.InputError, match="only some of its weights"):
        scores(rows, judge="lab/judge")
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download",
        lambda *_, **__: shutil.copytree(whole, snapshot, dirs_exist_ok=True),
    )
    assert scores(rows, judge="lab/judge") == scores(rows, judge=judge)


def test_judge_label(rows, tiny, tmp_path):
    folder = tiny.roberta(tmp_path / "judge", labels=("fits", "clashes"))
    for label, index in [("fits", 0), ("1", 1), (0, 0)]:
        expected = plain_scores(folder, rows, index)
        assert scores(rows, judge=folder, judge_label=label) == pytest.approx(expected, abs=0.01)
    for label in (None, "maybe", 2, -1):
        with pytest.raises(entscore.InputError, match=r"judge.label`? from 0 \(fits\), 1"):
            scores(rows, judge=folder, judge_label=label)


def test_xlnet_as_a_judge(rows, tiny, tmp_path):
    labels = {0: "no", 1: "yes"}
    folder = tiny.encoder(tmp_path / "judge", "xlnet", "xlnet", d_head=16, id2label=labels)
    transformers.AutoModelForSequenceClassification.from_pretrained(folder).save_pretrained(folder)
    rows = rows[:4]
    assert scores(rows, judge=folder) == pytest.approx(plain_scores(folder, rows, 1), abs=0.01)


def test_a_plain_nli_model_gets_a_warning(tiny, tmp_path, judge, cli):
    folder = tiny.roberta(tmp_path / "nli", labels=("CONTRADICTION", "NEUTRAL", "ENTAILMENT"))
    command = ["eval", EXAMPLES, "--metrics", "entscore", "--judge"]
    assert "no EntScore judge" in cli(*command, folder).err
    assert "NLI" not in str(cli(*command, judge, "--format", "json").json["warnings"])


@pytest.fixture
def own_judge(judge, tmp_path):
    return shutil.copytree(judge, tmp_path / "own")


def refuses(cli, folder, *words):
    return cli("eval", EXAMPLES, "--metrics", "entscore", "--judge", folder).is_refusal(*words)


def test_missing_classifier_weights_are_an_error(own_judge, cli):
    path = own_judge / "model.safetensors"
    save_file({k: v.clone() for k, v in load_file(path).items() if "classifier" not in k}, path)
    assert refuses(cli, own_judge, "lacks weights", "classifier")


def test_weights_of_another_size_are_an_error(own_judge, cli):
    edit_config(own_judge, intermediate_size=48)
    assert refuses(cli, own_judge, "of the sizes", "intermediate")


def test_broken_folders(own_judge, tmp_path, cli):
    assert refuses(cli, tmp_path / "typo", "neither a model's folder nor a hub id")
    assert refuses(cli, "large-v99", "no judge 'large-v99'")
    (own_judge / "tokenizer.json").unlink()
    assert refuses(cli, own_judge, "tokenizer")
    (own_judge / "model.safetensors").write_bytes(b"not weights")
    assert refuses(cli, own_judge, "cannot load")


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_runs_no_code(own_judge, tmp_path, cli):
    (own_judge / "model.safetensors").unlink()
    torch.save({"weights": Payload(tmp_path / "ran")}, own_judge / "pytorch_model.bin")
    assert refuses(cli, own_judge, "cannot load")
    assert not (tmp_path / "ran").exists()


def test_custom_code_in_a_folder_is_not_run(own_judge, tmp_path, cli):
    (own_judge / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"}
    edit_config(own_judge, model_type="custom", auto_map=classes)
    assert refuses(cli, own_judge, "cannot load")
    assert not (tmp_path / "ran").exists()


def test_a_device_that_is_not_there_is_refused_even_with_every_score_cached(judge, cli):
    command = ["eval", EXAMPLES, "--metrics", "entscore", "--judge", judge]
    assert cli(*command, "--device", "cpu").code == 0
    assert cli(*command, "--device", "cuda:99").is_refusal("cuda:99", "--device cpu")


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_order_of_devices(cuda, mps, expected, monkeypatch):
    from entscore.models.loading import choose_device

    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device(None).type == expected


@pytest.mark.parametrize(
    ("context", "ending", "kept"),
    [(30, 3, (13, 3)), (3, 30, (3, 13)), (30, 30, (8, 8)), (8, 8, (8, 8))],
)
def test_the_longer_side_is_cut_and_the_context_from_its_start(context, ending, kept, judge):
    raw = transformers.AutoTokenizer.from_pretrained(judge)
    before, after = " the" * (context - 1) + " she", " her" + " the" * (ending - 1)
    [tokens] = Tokenizer(raw, 20).pairs([(before, after)])
    expected = f"<s>{' the' * (kept[0] - 1)} she</s></s> her{' the' * (kept[1] - 1)}</s>"
    assert (raw.decode(tokens.ids), tokens.was_cut) == (expected, context + ending > 16)


def test_special_tokens_in_a_story_are_text(judge):
    raw = transformers.AutoTokenizer.from_pretrained(judge)
    [tokens] = Tokenizer(raw, 100).pairs([("a </s> b", "<pad> c")])
    assert (tokens.ids.count(raw.sep_token_id), tokens.ids.count(raw.pad_token_id)) == (3, 0)


def test_shipped_judges_are_small_and_named():
    judges = shipped_judges()
    assert judges["large"] == judges["large-v1"]
    for folder in judges.values():
        limit = 16_000_000 if folder.name.startswith("xl") else 10_000_000
        assert 0 < sum(path.stat().st_size for path in folder.iterdir()) <= limit


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scale", float("nan")),
        ("bias", float("inf")),
        ("lora_scale", float("nan")),
        *(("yes_labels", yes) for yes in ([], [0, 1, 2], [3], [-1], [1, 1], [1.0], ["2"], [[2]])),
    ],
)
def test_a_manifest_that_would_give_no_probability_is_refused(name, value, tmp_path):
    fields = json.loads((shipped_judges()["large"] / "judge.json").read_text())
    (tmp_path / "judge.json").write_text(json.dumps({**fields, name: value}))
    with pytest.raises(entscore.InputError, match=f"judge.json: {name}"):
        read_manifest(tmp_path)


def test_whole_numbers_in_a_manifest_stay_whole(tmp_path):
    """The judge's hash, and so its cached scores, depend on it."""
    folder = shutil.copytree(shipped_judges()["base"], tmp_path / "judge")
    fields = json.loads((folder / "judge.json").read_text())
    (folder / "judge.json").write_text(json.dumps({**fields, "scale": 1, "bias": 0.0, "note": ""}))
    manifest = read_manifest(folder)
    assert json.dumps([manifest.scale, manifest.bias]) == "[1, 0.0]"


def test_a_short_name_never_moves_to_newer_weights():
    named = {name: folder.name for name, folder in shipped_judges().items()}
    assert [named[name] for name in ("base", "base-v2", "xl")] == ["base-v1", "base-v2", "xl-v1"]
