"""Finding a model's files and naming their version, without importing torch."""

import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from entscore.errors import InputError
from entscore.hashing import SHORT, digest_files

PINNED = {
    "FacebookAI/roberta-large-mnli": "2a8f12d27941090092df78e4ba6f0928eb5eac98",
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
}
_FULL_NAMES = {name.split("/")[1]: name for name in PINNED}
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")
_SETTINGS = ("config.json", "*token*.json", "merges.txt", "*.index.json")


@dataclass(frozen=True)
class ModelSource:
    name: str
    folder: Path
    revision: str | None = None

    @cached_property
    def version(self) -> str:
        """The hub's commit, or a hash of a folder's files."""
        if self.revision:
            return self.revision[:SHORT]
        patterns = (*_SETTINGS, *_VOCABULARIES, *_WEIGHTS)
        files = {path for pattern in patterns for path in self.folder.glob(pattern)}
        return digest_files(sorted(files))[:SHORT]

    @property
    def label(self) -> str:
        """A name for signatures, which holds no path."""
        return self.name if self.revision else "local"

    @cached_property
    def config(self) -> dict[str, Any]:
        path = self.folder / "config.json"
        try:
            return dict(json.loads(path.read_text(encoding="utf-8")))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{path}: not a model's configuration ({error}).") from error

    @property
    def has_tokenizer(self) -> bool:
        return _holds(self.folder, _VOCABULARIES)


def find_model(name: str, revision: str | None = None) -> ModelSource:
    """A folder, or a hub id with an optional @revision. The network is used only on a miss."""
    folder = Path(os.path.expanduser(name))
    if name and os.path.isdir(folder):
        if not _holds(folder, _WEIGHTS):
            raise InputError(f"{name}: no model.safetensors or pytorch_model.bin in this folder.")
        return ModelSource(name, folder)
    parts = re.fullmatch(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@([\w.-]+))?", name)
    if not parts or os.path.exists(folder):
        raise InputError(f"'{name}' is neither a model's folder nor a hub id. Check the path.")
    repo = _FULL_NAMES.get(parts[1], parts[1])
    revision = parts[2] or revision or PINNED.get(repo)
    snapshot = _cached_snapshot(repo, revision) or _download(repo, revision)
    return ModelSource(repo, snapshot, snapshot.name)


def _holds(folder: Path, patterns: tuple[str, ...]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _cached_snapshot(repo: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(repo, "config.json", revision=revision)
    except ValueError:
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    return folder if _holds(folder, _WEIGHTS) and _holds(folder, _VOCABULARIES) else None


def _download(repo: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    try:
        # Weights come last, so that a snapshot with weights is a whole one.
        for patterns in ([*_SETTINGS, *_VOCABULARIES], *([pattern] for pattern in _WEIGHTS)):
            folder = Path(
                snapshot_download(
                    repo, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"]
                )
            )
            if patterns[0] in _WEIGHTS and _holds(folder, _WEIGHTS):
                return folder
    except Exception as error:  # The hub client's errors share no base class.
        raise InputError(
            f"'{repo}' is no folder here, is not cached, and could not be fetched from the "
            f"Hugging Face hub ({type(error).__name__}). Check the name and the network."
        ) from error
    raise InputError(f"{repo}: the hub has no PyTorch weights for this model.")
