"""Finished stories, kept beside the output until all are done, so that a killed run can go on."""

import json
import math
import os
import re
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from entscore.errors import InputError
from entscore.stories import Story
from entscore.support.atomic import sole_writer, write_json_lines
from entscore.support.hashing import SHORT, digest
from entscore.support.workers import Workers
from entscore.systems.output import Output, story_fields

# Each line reaches the operating system at once, which covers a kill. Only a power cut needs more.
_SECONDS_BETWEEN_SYNCS = 1


def sole_run(output: Path, workers: Workers) -> AbstractContextManager[None]:
    """Refuse a second run on one output."""
    if _is_stream(output) or not workers.is_writer:
        return nullcontext()
    target = output.resolve()
    return sole_writer(output, target.with_name(f".{target.name}.lock"))


def is_finished(output: Path, made_by: str, stories: Sequence[Story]) -> bool:
    """Whether the output holds this very run. One that holds anything else is refused."""
    if not output.is_file() or not output.stat().st_size:
        return False
    try:
        rows = [json.loads(line) for line in output.read_bytes().splitlines()]
        [former] = {row["made_by"] for row in rows}
        settings = _without_version(former)
    except (ValueError, LookupError, TypeError):
        held = "something that `generate` did not write"
    else:
        told = [story_fields(story) for story in stories]
        if settings != _without_version(made_by):
            held = f"the result of other settings ({former})"
        elif len(rows) != len(told) or any(
            row | t != row for row, t in zip(rows, told, strict=True)
        ):
            held = f"the result for other stories ({len(rows):,}; this run has {len(told):,})"
        else:
            return True
    raise InputError(f"{output} already holds {held}. Choose another output, or delete it.")


def _without_version(made_by: str) -> str:
    return re.sub(r"^entscore \S+", "", made_by)


class Journal:
    """Each worker of each run appends to a file of its own. A pipe gets no journal."""

    def __init__(self, output: Path, made_by: str, stories: Sequence[Story], worker: int) -> None:
        self._output, self._made_by, self._target = output, made_by, output.resolve()
        self._keys = set(map(self._key, stories))
        self._own_prefix = f"{self._target.name}.partial-{digest(sorted(self._keys))[:SHORT]}-"
        self._path = self._target.with_name(f"{self._own_prefix}{worker}")
        self._is_kept, self._synced = not _is_stream(output), -math.inf
        self._finished = {key: rest for path in self._files() for key, rest in _read(path).items()}

    def find(self, story: Story) -> Output | None:
        found = self._finished.get(self._key(story))
        return Output(story, found[0], *map(tuple, found[1:])) if found else None

    def add(self, output: Output) -> None:
        if not self._is_kept:
            return
        line = json.dumps([self._key(output.story), *output[1:]])
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{line}")
                file.flush()
                if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
                    os.fsync(file.fileno())
                    self._synced = time.monotonic()
        except OSError as error:
            raise self._unwritable(self._path, error) from error

    def write_output(self, rows: Sequence[object]) -> None:
        try:
            write_json_lines(self._output, rows)
        except InputError as error:
            # The usual advice is another path, where this journal would not be found.
            if self._is_kept and isinstance(error.__cause__, OSError):
                raise self._unwritable(self._output, error.__cause__) from error
            raise

    def tidy_up(self) -> list[Path]:
        """Delete each journal whose work is all in the output. Returns those that hold more."""
        kept = []
        for path in self._files():
            keys = _read(path).keys()
            if keys - self._keys:
                kept.append(path)
            elif keys or path.name.startswith(self._own_prefix):
                with suppress(OSError):
                    path.unlink()
        return kept

    def _files(self) -> list[Path]:
        if not self._is_kept:
            return []
        name = re.compile(rf"{re.escape(self._target.name)}\.partial-([0-9a-f]{{{SHORT}}}-)?\d+")
        return sorted(path for path in self._target.parent.iterdir() if name.fullmatch(path.name))

    def _key(self, story: Story) -> str:
        return digest([self._made_by, story.context, story.initial, story.original_sentences])

    def _unwritable(self, path: Path, error: OSError) -> InputError:
        return InputError(
            f"{path}: cannot write here: {error.strerror}. "
            "Fix that and run the same command again: the finished stories are kept."
        )


def _read(path: Path) -> dict[str, list[Any]]:
    """For each story's key, the fields of its Output after the story."""
    try:
        lines = path.read_bytes().splitlines()
    except OSError:
        return {}
    finished = {}
    for line in lines:
        with suppress(ValueError):  # A kill can leave half a line.
            match json.loads(line):
                case [str(key), str(prediction), list(candidates), *rest]:
                    finished[key] = [prediction, candidates, *rest]
    return finished


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()
