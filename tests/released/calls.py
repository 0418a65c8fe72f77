"""The documented calls of earlier releases, to be run in a folder that `stage` has filled."""

import contextlib
import inspect
import io
import json
import os
import shutil
from pathlib import Path
from unittest.mock import patch

import typer.main

import entscore
from entscore.cli import app, main

RELEASED = Path(__file__).parent
# The default metrics up to 0.2.0. Naming them is the changelog's upgrade step.
METRICS = "bleu,bertscore,entscore,hmean,edit_f1,edit_rate,copy_rate"
JUDGE = "--judge roberta"
MODELS = f"{JUDGE} --bertscore-model bert --bertscore-layer 2"
PRINTED = [
    f"eval a.jsonl {MODELS}",
    f"eval a.jsonl b.jsonl {MODELS} --baselines --slices --resamples 200 --seed 3",
    "eval a.jsonl b.jsonl --metrics bleu,edit_f1 --baselines --leave-one-out --test randomisation",
    f"eval a.jsonl {MODELS} --limit 9 --idf --bertscore-references max --clean --batch-tokens 300",
    f"eval a.jsonl --metrics hmean {JUDGE} --judge-label 0 --device cpu --no-cache --limit 5",
    "eval b.jsonl --metrics bleu --data a.jsonl --allow-partial --column prediction=initial",
    f"explain a.jsonl {JUDGE} --story 5",
    f"correlate rated.jsonl --aspect fit --metrics bleu,entscore {JUDGE} --resamples 100",
    "correlate rated.jsonl --aspect fit --metrics bleu --level story --combine median",
]
CACHED = f"eval candidates.jsonl {MODELS}"
AUDIT = f"audit {JUDGE} --data a.jsonl --limit 12 --trick-limit 3 --resamples 100"
WRITTEN = [
    "generate copy --data a.jsonl --limit 3",
    "mbr candidates.jsonl --utility bleu --by-sentence",
    f"mbr candidates.jsonl --utility hmean {JUDGE}",
    "mbr candidates.jsonl --utility bertscore --bertscore-model bert --bertscore-layer 2",
]
TRAINED = "eval a.jsonl --metrics entscore --limit 6 --judge"
NAMED = "eval candidates.jsonl --metrics entscore --judge tiny"
TUNED = "generate tuned --lm rewriter --data a.jsonl --limit 3"
STUDY = "study sheets mine=candidates.jsonl copy.jsonl --stories 8 --raters 2 --aspect coherence"
BOARD = f"--data candidates.jsonl {JUDGE}"
PRINTED_SINCE_0_2 = [
    "eval Base=a.jsonl Ours=a.jsonl Ours=b.jsonl --metrics bleu,rouge_l,edit_agreement --limit 12",
    f"eval candidates.jsonl --controls --metrics hmean,minimal_fit {JUDGE} --resamples 500",
    "eval candidates.jsonl --metrics bleu,released.calls:length",
    "eval board/entries/mine.json candidates.jsonl --data candidates.jsonl --common --metrics bleu",
    "audit --judge released.calls:by_length --data a.jsonl --limit 6 --trick-limit 2 --no-search",
]


def length(predictions):
    return [len(text.split()) for text in predictions]


def by_length(contexts, predictions):
    return [
        len(text) / len(context + text) for context, text in zip(contexts, predictions, strict=True)
    ]


def stage(folder, release=None):
    """Copy the tiny models and stories of 0.1.0, which all share, and what a release stored."""
    shutil.copytree(
        RELEASED / "0.1.0", folder, ignore=shutil.ignore_patterns("board", "cache", "run")
    )
    if release:
        shutil.copytree(RELEASED / release, folder, dirs_exist_ok=True)
        manifest = folder / "run" / "judge.json"
        # 0.1.0 stored the backbone's whole path. 0.2.0 stored a copy, which is left out of git.
        manifest.write_text(manifest.read_text().replace("FOLDER", folder.as_posix()))
        if json.loads(manifest.read_text())["backbone"] == "./backbone":
            shutil.copytree(folder / "roberta", folder / "run" / "backbone")
    return folder


@contextlib.contextmanager
def named_judge():
    """`run` as the shipped judge `tiny`: calibrated, and on a pinned backbone of the hub."""
    pinned = {"backbone": "tiny/roberta", "revision": "1" * 40, "scale": 1.5, "bias": -0.25}
    shutil.copytree("roberta", f"hub/models--tiny--roberta/snapshots/{pinned['revision']}")
    manifest = shutil.copytree("run", Path("shipped/tiny-v1")) / "judge.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | pinned))
    with (
        patch("huggingface_hub.constants.HF_HUB_CACHE", os.path.abspath("hub")),
        patch("entscore.judge.spec.SHIPPED", Path("shipped")),
    ):
        yield


def add_to_board(name, file):
    with (
        patch("entscore.metrics.bertscore.DEFAULT_MODEL", "bert"),
        patch("entscore.metrics.bertscore_tables.default_layer", lambda _: 2),
    ):
        command(f"leaderboard --dir board add {file} --name {name} --keep-edits {BOARD}")
    return json.loads(Path("board/board.json").read_text())


def command(line):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            main(line.split())
        except SystemExit as stop:
            if stop.code:
                raise AssertionError(f"{line} failed") from stop
    return printed.getvalue()


def printed_json(line, *, upgrade=True):
    if upgrade and line.startswith("eval") and "--metrics" not in line:
        line += f" --metrics {METRICS}"
    return json.loads(command(f"{line} --format json"))


def read_rows(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def written(line):
    command(f"{line} --output out.jsonl")
    endings = [row["prediction"] for row in read_rows("out.jsonl")]
    os.remove("out.jsonl")
    return endings


def answers():
    found = {line: printed_json(line) for line in PRINTED}
    found |= {line: written(line) for line in WRITTEN}
    rows, models = read_rows("a.jsonl")[:6], {"bertscore_model": "bert", "bertscore_layer": 2}
    found["load"] = entscore.load(METRICS, judge="roberta", **models).compute(
        predictions=[row["prediction"] for row in rows],
        references=[row["references"] for row in rows],
        contexts=[f"{row['premise']} {row['counterfactual']}" for row in rows],
        original_endings=[row["original_ending"] for row in rows],
    )
    found["compare"] = entscore.compare({"mine": rows}, metrics=["bleu", "edit_rate"], seed=1)
    found["correlate"] = entscore.correlate(
        "rated.jsonl", aspect="fit", metrics="bleu", resamples=100
    )
    found["mbr"] = entscore.mbr([row["candidates"] for row in read_rows("candidates.jsonl")])
    return found


def answers_since_0_2():
    found = {line: printed_json(line) for line in PRINTED_SINCE_0_2}
    found["best of n"] = written(f"mbr candidates.jsonl --utility minimal_fit {JUDGE}")
    data, rows = entscore.load_data("candidates.jsonl").to_dict(), read_rows("candidates.jsonl")
    endings = [row["prediction"] for row in rows]
    found["load_data"] = {column: values[0] for column, values in data.items()}
    found["reward"] = entscore.reward(judge="roberta")(completions=endings, **data)
    metric = entscore.load(["bleu", "hmean"], judge=by_length, numbers_only=True)
    metric.add_batch(predictions=endings, references=data["references"], contexts=data["context"])
    found["numbers_only"] = metric.compute()
    rated = [{**row, "rating": index % 4} for index, row in enumerate(rows)]
    found["scores"] = entscore.compare({"mine": rated}, metrics="bleu", scores=["rating"])
    by_machines = [row for row in read_rows("rated.jsonl") if row["system"] != "s2"]
    found["correlate"] = entscore.correlate(
        by_machines, aspect="fit", metrics="bleu", resamples=100
    )
    return found


def trained_weights(run):
    import torch

    command(f"train recipe.toml --output {run} --resume")
    weights = torch.load(f"{run}/checkpoint.pt")["weights"]
    return {name: values.flatten().tolist() for name, values in weights.items()}


def interface():
    """Every command's flags, and every public function's parameters with their defaults."""

    def flags(path, group):
        yield (
            path,
            [flag for p in group.params for flag in (*p.opts, *p.secondary_opts) if flag[0] == "-"],
        )
        for name, child in getattr(group, "commands", {}).items():
            yield from flags(f"{path} {name}", child)

    found = dict(flags("entscore", typer.main.get_command(app)))
    for name in entscore.__all__:
        member = getattr(entscore, name)
        given = inspect.signature(member).parameters.values() if inspect.isfunction(member) else []
        found[name] = [str(p.replace(annotation=p.empty)) for p in given]
    return found
