"""What release 0.1.0 answered and stored, on the tiny models and stories of `0.1.0/`.

To record another release, run this file with that release installed and a new folder's name.
"""

import contextlib
import inspect
import io
import json
import os
import shutil
import sys
from pathlib import Path

import typer.main

import entscore
from entscore.cli import app, main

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
RECIPE = """
model = { backbone = "roberta" }
lora = { rank = 2 }
data = { train = "a.jsonl", dev = "candidates.jsonl", limit = 12 }
generated = { non_endings = 0.5, restated = 0.3, shortened = 0.3, twins = 0.5 }
steps = { stories_per_step = 3, learning_rate = 0.01 }
dev = { select_by = "auc" }
"""


def command(line):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            main(line.split())
        except SystemExit as stop:
            if stop.code:
                raise AssertionError(f"{line} failed") from stop
    return printed.getvalue()


def printed_json(line):
    return json.loads(command(f"{line} --format json"))


def read_rows(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def answers():
    """Run in the recorded folder."""
    found = {line: printed_json(line) for line in PRINTED}
    for line in WRITTEN:
        command(f"{line} --output out.jsonl")
        found[line] = [row["prediction"] for row in read_rows("out.jsonl")]
    os.remove("out.jsonl")
    rows, models = read_rows("a.jsonl")[:6], {"bertscore_model": "bert", "bertscore_layer": 2}
    found["load"] = entscore.load(judge="roberta", **models).compute(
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


def _write_inputs():
    import tiny_models
    from helpers import EXAMPLES, write_lines

    small = {"hidden_size": 8, "num_hidden_layers": 2, "intermediate_size": 8}
    tiny_models.roberta(Path("roberta"), **small)
    tiny_models.bert(Path("bert"), **small)
    examples, first, second, rated = read_rows(EXAMPLES), [], [], []
    for index in range(60):
        row = {**examples[index % 12], "story_id": f"s{index}"}
        row["counterfactual"] += " Yes." * (index // 12)
        endings = [row["prediction"], row["references"][0], row["original_ending"]]
        first.append({**row, "prediction": endings[index // 12 % 3]})
        second.append({**row, "prediction": endings[index % 5 % 3]})
    for index, row in enumerate(examples):
        row["candidates"] = [row["prediction"], row["original_ending"], *row["references"]]
        for system, text in enumerate(row["candidates"][:3]):
            ratings = {"fit": [(index * system + rater * index // 3) % 4 for rater in range(3)]}
            story = {key: row[key] for key in ("premise", "counterfactual", "references")}
            rated.append({**story, "system": f"s{system}", "prediction": text, "ratings": ratings})
    for name, rows in [("a", first), ("b", second), ("rated", rated), ("candidates", examples)]:
        write_lines(Path(f"{name}.jsonl"), rows)
    Path("recipe.toml").write_text(RECIPE.lstrip())


def _record(folder):
    folder.mkdir()
    os.chdir(folder)
    os.environ["ENTSCORE_CACHE"] = "cache"
    _write_inputs()
    cached = printed_json(CACHED)
    os.environ["ENTSCORE_CACHE"] = "scratch"
    expected = {"interface": interface(), "answers": answers(), "audit": printed_json(AUDIT)}
    expected["cached"] = cached
    command("train recipe.toml --output run --max-steps 2")
    expected["judge"] = printed_json(f"{TRAINED} run")
    shutil.copytree("run", "scratch/run")
    command("train recipe.toml --output scratch/run --resume")
    import torch

    weights = torch.load("scratch/run/checkpoint.pt")["weights"]
    expected["trained"] = {name: value.flatten().tolist() for name, value in weights.items()}
    shutil.rmtree("scratch")
    # That release stored the backbone's whole path, which the tests put back.
    manifest = Path("run/judge.json")
    manifest.write_text(manifest.read_text().replace(str(Path.cwd()), "FOLDER"))
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parent.parent))
    _record(Path(__file__).parent / sys.argv[1])
