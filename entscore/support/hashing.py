"""Stable hashes, for signatures, cache keys and seeds."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

SHORT = 12


def digest(value: object) -> str:
    """The SHA-256 of any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def digest_files(paths: Iterable[Path]) -> str:
    """The SHA-256 of some files' contents, wherever they lie."""
    combined = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            combined.update(hashlib.file_digest(file, "sha256").digest())
    return combined.hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed that depends on its parts alone, not on what was drawn before."""
    return int(digest(parts)[:15], 16)
