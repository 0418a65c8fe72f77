"""Finished stories, kept beside the output until all are done, so that a killed run can go on."""

import json
import os
from pathlib import Path

from entscore.errors import InputError
from entscore.stories import Story
from entscore.support.hashing import digest
from entscore.systems.output import Output


class Journal:
    """Each worker appends to a file of its own. Lines that other settings wrote are never used."""

    def __init__(self, output: Path, settings: str, worker: int) -> None:
        self._prefix, self._settings = f"{output.name}.partial-", settings
        self._path = output.with_name(f"{self._prefix}{worker}")
        self._finished: dict[str, tuple[str, list[str]]] = {}
        for path in self._files():
            for line in path.read_bytes().splitlines():
                try:
                    key, prediction, candidates = json.loads(line)
                except (ValueError, TypeError):
                    continue  # A kill can leave half a line.
                self._finished[key] = prediction, candidates

    def find(self, story: Story) -> Output | None:
        found = self._finished.get(self._key(story))
        return Output(story, found[0], tuple(found[1])) if found else None

    def add(self, output: Output) -> None:
        line = json.dumps([self._key(output.story), output.prediction, output.candidates])
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{line}")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"{self._path}: cannot write here: {error.strerror}.") from error

    def delete(self) -> None:
        for path in self._files():
            path.unlink()

    def _files(self) -> list[Path]:
        return [path for path in self._path.parent.iterdir() if path.name.startswith(self._prefix)]

    def _key(self, story: Story) -> str:
        return digest([self._settings, story.context, story.initial, story.original_sentences])
