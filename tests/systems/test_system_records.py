"""A record in the list is all that `generate` needs to know of a system."""

import pytest
from helpers import python, read_lines

from entscore.systems import SYSTEMS
from entscore.systems.output import Output
from entscore.systems.record import Rewriter

NEW_SYSTEM = """
import sys

from entscore.systems import SYSTEMS
from entscore.systems.output import Output
from entscore.systems.record import Rewriter, SystemOption


def rewrite(stories, plan):
    for story in stories:
        yield Output(story, " ".join(story.original_sentences[: plan.options["keep"]]))


KEEP = SystemOption("keep", int, 2, "Sentences to keep.", least=1)
SYSTEMS.append(Rewriter("truncate", rewrite, needs=["original_ending"], options=[KEEP]))

from entscore.cli import main

try:
    main()
finally:
    print("torch" in sys.modules)
"""


@pytest.mark.slow
def test_a_new_record_alone_gives_a_working_generate(data, rows, tmp_path):
    def run(*arguments):
        output = ["--data", data, "--output", tmp_path / f"{arguments[0]}.jsonl"]
        return python("-c", NEW_SYSTEM, "generate", *arguments, *output)

    assert run("truncate", "--keep", 1).returncode == 0
    for written, row in zip(read_lines(tmp_path / "truncate.jsonl"), rows, strict=True):
        assert row["original_ending"].startswith(f"{written['prediction']} ")
        assert written["prediction"].count(".") == 1
        assert written["made_by"].endswith(" truncate seed=0 keep=1")
    assert "Sentences to keep. For truncate (default: 2)." in " ".join(run("--help").stdout.split())
    copied = run("copy")
    assert (copied.returncode, copied.stdout) == (0, "False\n")


@pytest.fixture
def run_record(cli, data, tmp_path, monkeypatch):
    def run(rewrite):
        monkeypatch.setattr("entscore.systems.generate.SYSTEMS", [Rewriter("new", rewrite, [])])
        return cli("generate", "new", "--data", data, "--output", tmp_path / "out.jsonl")

    return run


def test_no_system_is_given_the_references(run_record, rows, tmp_path):
    run_record(lambda stories, _: [Output(s, f"{len(s.references)} seen.") for s in stories[::-1]])
    written = read_lines(tmp_path / "out.jsonl")
    assert {row["prediction"] for row in written} == {"0 seen."}
    assert [row["references"] for row in written] == [row["references"] for row in rows]


def test_a_story_left_out_is_an_error(run_record, tmp_path):
    run = run_record(lambda stories, _: [Output(story, "The end.") for story in stories[1:]])
    assert run.is_refusal("line 1", "new gave no ending")
    assert not (tmp_path / "out.jsonl").exists()


def test_names_and_shared_options_agree():
    assert len({system.name for system in SYSTEMS}) == len(SYSTEMS)
    flags = {(o.name, o.kind, o.help, o.metavar, o.least) for s in SYSTEMS for o in s.options}
    assert len({flag[0] for flag in flags}) == len(flags)
