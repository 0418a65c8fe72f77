"""Record what the installed release answers and stores, in a folder named after it.

Run `python -m released.record`, with `tests/` on PYTHONPATH.
"""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import torch
import transformers
from released import calls
from released.calls import command, printed_json

import entscore

REWRITER = """
rewriter = { method = "sup" }
model = { backbone = "gpt2", max_tokens = 200 }
data = { train = "a.jsonl", dev = "candidates.jsonl", limit = 4 }
"""
STORED = ["board/entries", "cache", "pairs", "ratings", "rewriter", "run"]


def _rewriter():
    tokenizer = transformers.GPT2Tokenizer.from_pretrained("roberta", add_bos_token=False)
    shape = {"n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 200, "initializer_range": 0.6}
    ends = dict.fromkeys(["bos_token_id", "eos_token_id"], tokenizer.eos_token_id)
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=len(tokenizer), **shape, **ends)
    transformers.GPT2LMHeadModel(config).save_pretrained("gpt2")
    tokenizer.save_pretrained("gpt2")
    Path("rewriter.toml").write_text(REWRITER)
    command("train rewriter.toml --output rewriter")
    os.remove("rewriter/checkpoint.pt")
    return calls.written(calls.TUNED)


def _study(design, answers):
    command(f"{calls.STUDY} --design {design} --output {design}")
    for path in Path(design).glob("*.xlsx"):
        book = openpyxl.load_workbook(path)
        header, *rows = book["Items"].rows
        [column] = [i for i, cell in enumerate(header) if cell.value.lower().startswith("coher")]
        for index, row in enumerate(rows):
            row[column].value = answers[index * 5 // 3 % len(answers)]
        book.save(path)
    return printed_json(f"study report {design} --metrics bleu")


def _expected():
    os.environ["ENTSCORE_CACHE"] = "scratch"
    command("train recipe.toml --output run --max-steps 2")
    shutil.copytree("run", "resumed")
    command("generate copy --data candidates.jsonl --output copy.jsonl")
    expected = {
        "interface": calls.interface(),
        "judge": printed_json(f"{calls.TRAINED} run"),
        "trained": calls.trained_weights("resumed"),
        "rewriter": _rewriter(),
        "ratings": _study("ratings", [0, 1, 2, 3]),
        "pairs": _study("pairs", ["A", "B", "both"]),
        "board": calls.add_to_board("mine", "candidates.jsonl"),
        "answers": calls.answers_since_0_2(),
    }
    os.environ["ENTSCORE_CACHE"] = "cache"
    expected["cached"] = printed_json(calls.CACHED, upgrade=False)
    with calls.named_judge():
        expected["named"] = printed_json(calls.NAMED)
    return expected


if __name__ == "__main__":
    release = calls.RELEASED.absolute() / entscore.__version__
    release.mkdir()
    with TemporaryDirectory() as scratch:
        os.chdir(calls.stage(Path(scratch) / "release"))
        (release / "expected.json").write_text(json.dumps(_expected()) + "\n")
        for name in STORED:
            shutil.copytree(name, release / name, ignore=shutil.ignore_patterns("backbone"))
        shutil.copy("board/settings.toml", release / "board")
