"""Finding a model's files and naming their version, without importing torch."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from entscore.errors import InputError
from entscore.models.hub import Repository
from entscore.support.hashing import SHORT, digest_files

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
        return digest_files(self.files)[:SHORT]

    @property
    def files(self) -> list[Path]:
        """Those that make up the model and its tokenizer."""
        patterns = (*_SETTINGS, *_VOCABULARIES, *_WEIGHTS)
        return sorted({path for pattern in patterns for path in self.folder.glob(pattern)})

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

    def precision_marks(self, float_format: str) -> list[str]:
        """For cache keys. Caches up to 0.2.0 hold scores from fp32 parts that were rounded."""
        is_rotary = any({"rope", "rotary"} & set(key.split("_")) for key in self.config)
        has_fp32_parts = is_rotary or "t5" in self.config.get("model_type", "")
        return ["fp32 parts"] if has_fp32_parts and float_format != "fp32" else []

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
    repository = Repository(name, revision)
    snapshot = repository.cached("config.json")
    if not (snapshot and _has_all_weights(snapshot) and _holds(snapshot, _VOCABULARIES)):
        snapshot = _download(repository)
    return ModelSource(repository.name, snapshot, snapshot.name)


def _holds(folder: Path, patterns: tuple[str, ...]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _has_all_weights(folder: Path) -> bool:
    """Whether the file that transformers would load is there, or every shard of it."""
    for name in (pattern.replace("*", "") for pattern in _WEIGHTS):
        if (folder / name).is_file():
            return True
        if (index := folder / f"{name}.index.json").is_file():
            try:
                shards = set(json.loads(index.read_bytes())["weight_map"].values())
                return all((folder / shard).is_file() for shard in shards)
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InputError(f"{index}: damaged. Delete it, and run again.") from error
    return False


def _download(repository: Repository) -> Path:
    # Weights come last, so that a snapshot with weights is a whole one.
    repository.download([*_SETTINGS, *_VOCABULARIES])
    for pattern in _WEIGHTS:
        if _has_all_weights(folder := repository.download([pattern])):
            return folder
        if _holds(folder, _WEIGHTS):
            raise InputError(
                f"{repository.name}: only some of its weights are downloaded, and the rest could "
                "not be fetched. Check the network."
            )
    raise InputError(f"{repository.name}: the hub has no PyTorch weights for this model.")
