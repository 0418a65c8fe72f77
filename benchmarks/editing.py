"""The fast EDUCAT against the plain one."""

import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.common import Result, empty_cache, python, seconds, stories
from benchmarks.plain_educat import PlainChain
from entscore.models.loading import load_tokenizer
from entscore.models.source import find_model
from entscore.settings import Settings
from entscore.support.notes import Notes
from entscore.systems.common import LM
from entscore.systems.educat import MLM
from entscore.systems.educat.chain import Chain
from entscore.systems.educat.editor import Educat
from entscore.systems.educat.requests import run_together
from entscore.systems.educat.rules import Rules

_CHAINS, _PLAIN_CHAINS, _PLAIN_STEPS = 32, 6, 4


def educat() -> Iterator[Result]:
    """Both edit each story's second sentence, whose context is of the average length."""
    rules, mlm = Rules(), find_model(MLM.default)
    editor = Educat(rules, find_model(LM.default), mlm, Settings(device="cpu"), Notes())
    jobs = []
    for story in stories(_CHAINS):
        first, second, *_ = (editor.encode(f" {text}") for text in story.original_sentences)
        context, initial = (
            (editor.tokenizer.eos_token_id, *editor.encode(text), *first)
            for text in (story.context, story.initial_context)
        )
        jobs.append((context, initial, second))
    rng, tokenizer = np.random.default_rng(0), load_tokenizer(mlm)
    plain = [(PlainChain(editor, tokenizer, c, i), s) for c, i, s in jobs[:_PLAIN_CHAINS]]
    plain[0][0].run(plain[0][1], 1, rng)
    theirs = (
        _PLAIN_CHAINS
        * _PLAIN_STEPS
        / seconds(lambda: [c.run(s, _PLAIN_STEPS, rng) for c, s in plain])
    )
    fast = [Chain(rules, c, i, 400, rng.spawn(1)[0]).run(s) for c, i, s in jobs]
    ours = (
        _CHAINS * rules.steps / seconds(lambda: list(run_together(fast, editor.answerers, _CHAINS)))
    )
    yield Result(
        "EDUCAT against the plain version",
        f"{ours / theirs:.1f}x",
        "8x",
        f"{ours:.1f} and {theirs:.2f} steps/s",
    )


def crowded() -> Iterator[Result]:
    """The command, alone and then beside a process that keeps one core busy."""
    with empty_cache() as folder:

        def run(name: str, steps: int) -> float:
            flags = ["--limit", 4, "--steps", steps, "--output", folder / f"{name}{steps}.jsonl"]
            return seconds(lambda: python("-m", "entscore", "generate", "educat", *flags))

        def editing(name: str) -> float:
            """Without the time to start and to load the models, which would dilute the ratio."""
            return run(name, 26) - run(name, 1)

        run("download", 1)
        alone = editing("alone")
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                beside = editing("beside")
            finally:
                busy.kill()
    yield Result(
        "generate educat beside a busy process, against alone",
        f"{beside / alone:.1f}x the time",
        "at most 3x",
        f"{beside:.0f} and {alone:.0f} s",
    )
