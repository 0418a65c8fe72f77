"""Files of the Hugging Face hub, from its cache where they are there."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from entscore.errors import InputError
from entscore.support.atomic import is_disk_full

PINNED = {
    "FacebookAI/roberta-large-mnli": "2a8f12d27941090092df78e4ba6f0928eb5eac98",
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "google-bert/bert-base-cased": "cd5ef92a9fb2f889e972770a36d4ed042daf221e",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "openai-community/gpt2-medium": "6dcaa7a952f72f9298047fd5137cd6e4f05f41da",
    "facebook/bart-large-cnn": "37f520fa929c961707657b28798b30c003dd100b",
}
_FULL_NAMES = {name.split("/")[1]: name for name in PINNED}


class Repository:
    """A hub id, with an optional @revision."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        parts = re.fullmatch(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@([\w.-]+))?", name)
        if not parts or os.path.exists(name):
            raise InputError(f"'{name}' is neither a model's folder nor a hub id. Check the path.")
        self.name = _FULL_NAMES.get(parts[1], parts[1])
        self._revision = parts[2] or revision or PINNED.get(self.name)

    def cached(self, filename: str) -> Path | None:
        """The folder of the cached snapshot, if it has this file."""
        from huggingface_hub import try_to_load_from_cache

        try:
            path = try_to_load_from_cache(self.name, filename, revision=self._revision)
        except ValueError:
            return None
        return Path(path).parent if isinstance(path, str) else None

    def download(self, patterns: Sequence[str]) -> Path:
        """The folder of the snapshot, with those of its files that match."""
        from huggingface_hub import snapshot_download

        try:
            return Path(
                snapshot_download(
                    self.name,
                    revision=self._revision,
                    allow_patterns=list(patterns),
                    ignore_patterns=["*/*"],
                )
            )
        except Exception as error:  # The hub client's errors share no base class.
            if is_disk_full(error):
                raise InputError(
                    f"'{self.name}' could not be fetched: the disk of the Hugging Face cache is "
                    "full. Free some space, or move the cache with HF_HOME."
                ) from error
            raise InputError(
                f"'{self.name}' is no folder here, is not cached, and could not be fetched from "
                f"the Hugging Face hub ({type(error).__name__}). Check the name and the network."
            ) from error
