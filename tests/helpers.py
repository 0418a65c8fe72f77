import json
import platform
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples" / "preds.jsonl"
STORY_FIELDS = ("story_id", "premise", "initial", "counterfactual", "original_ending", "references")
needs_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs x86")


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def only(rows, *fields):
    return [{field: row[field] for field in fields} for row in rows]


def without(rows, *fields):
    return [{key: value for key, value in row.items() if key not in fields} for row in rows]


def as_lists(rows):
    return {
        "predictions": [row["prediction"] for row in rows],
        "references": [row["references"] for row in rows],
        "contexts": [f"{row['premise']} {row['counterfactual']}" for row in rows],
        "original_endings": [row["original_ending"] for row in rows],
    }


def values(result, system=0):
    return {name: score["value"] for name, score in result["systems"][system]["scores"].items()}


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def imported_modules(*arguments, **options):
    """Every module that a successful run of Python imports, at any depth, and that run."""
    run = python("-X", "importtime", *arguments, **options)
    assert run.returncode == 0, run.stderr
    lines = [line for line in run.stderr.splitlines() if line.startswith("import time:")]
    modules = {line.rpartition("|")[2].strip() for line in lines}
    assert "entscore" in modules
    return modules, run


def outside_data(name):
    """A file of other people's data, which the repository does not hold."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside this checkout")
    return path


def overlap(a, b):
    """For two boxes, each given as left, top, right and bottom."""
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
