"""Minimum Bayes risk by BLEU, against scoring one pair at a time."""

import json
from collections.abc import Iterator
from random import Random

from benchmarks.common import Result, empty_cache, run_measured, stories
from entscore.support.atomic import write_json_lines

_CANDIDATES = 1024


def _candidates() -> list[str]:
    """Distinct copies of an ending, each with about a fifth of its words from other endings."""
    first, *others = (story.original_ending.split() for story in stories(100))
    rng, texts = Random(0), dict[str, None]()
    while len(texts) < _CANDIDATES:
        words = (rng.choice(rng.choice(others)) if rng.random() < 0.2 else word for word in first)
        texts[" ".join(words)] = None
    return list(texts)


def mbr() -> Iterator[Result]:
    with empty_cache() as folder:
        given, output = folder / "candidates.jsonl", folder / "chosen.jsonl"
        write_json_lines(given, [{"story_id": "one", "candidates": _candidates()}])

        def choose(module: str) -> tuple[float, int, str]:
            measured = run_measured("mbr", given, "--output", output, module=module)
            return *measured, json.loads(output.read_bytes())["prediction"]

        ours, peak, choice = choose("entscore")
        theirs, their_peak, their_choice = choose("benchmarks.plain_mbr")
    work = f"MBR by BLEU among {_CANDIDATES:,} candidates"
    yield Result(work, f"{theirs / ours:.0f}x", "10x", f"{ours:.1f} and {theirs:.0f} s")
    yield Result("Its peak memory", f"{peak / 1e6:.0f} MB", "400 MB", f"{their_peak / 1e6:.0f} MB")
    yield Result("Its choice", "the same" if choice == their_choice else "another", "the same", "")
