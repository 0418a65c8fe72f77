"""Imports go one way, names are used once, and messages suit their caller."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter

import pytest
from helpers import ROOT

import entscore

LAYERS = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", (ROOT / "CONTRIBUTING.md").read_text(), re.M)
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text()
    )
    for path in (ROOT / "entscore").rglob("*.py")
}


def imports_of(module):
    """Those inside functions too."""
    found = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            members = {f"{node.module}.{alias.name}" for alias in node.names}
            found |= {member if member in TREES else node.module for member in members}
    return found & TREES.keys()


def layer_of(module):
    name = [*module.split("."), "__init__"][1]
    return LAYERS.index({"_version": "errors", "__main__": "cli"}.get(name, name))


def test_no_import_runs_upward():
    edges = [(module, other) for module in TREES for other in imports_of(module)]
    assert len(edges) > len(TREES)
    # evaluate copies its module out of the package, so that file is a user of the public API.
    upward = [(a, b) for a, b in edges if layer_of(a) < layer_of(b) and "entscore_metric" not in a]
    assert upward == []


def test_no_import_runs_in_a_circle():
    order = TopologicalSorter({module: imports_of(module) for module in TREES}).static_order()
    assert set(order) == set(TREES)


def test_a_class_name_is_used_once():
    nodes = [node for tree in TREES.values() for node in ast.walk(tree)]
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_code_that_python_callers_reach_spells_no_flag():
    reached, waiting = set(), ["entscore"]
    while waiting:
        reached.add(module := waiting.pop())
        waiting += imports_of(module) - reached
    assert "entscore.io.fields" in reached
    flags = []
    for module in reached - {"entscore.support.spelling"}:
        nodes = list(ast.walk(TREES[module]))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
        flags += [(module, t) for t in texts if isinstance(t, str) and re.search(r"--[a-z]", t)]
    assert flags == []


def test_an_option_is_named_as_its_caller_types_it(rows, save, cli):
    with pytest.raises(entscore.InputError, match="baselines=True"):
        entscore.compare({"a": rows}, metrics="bleu", test="randomisation")
    flags = ["--metrics", "bleu", "--test", "randomisation"]
    assert cli("eval", save(rows), *flags).is_refusal("--baselines")
