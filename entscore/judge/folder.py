"""The judge folder: judge.json, and one safetensors file of the weights that were trained."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from entscore.errors import InputError
from entscore.support.atomic import write_bytes, write_text
from entscore.support.hashing import SHORT, digest_files

FORMAT = 1
MANIFEST = "judge.json"
WEIGHTS = "weights-*.safetensors"
# Only `entscore train --resume` reads this file.
CHECKPOINT = "checkpoint.pt"
_FIELD_TYPES: dict[str, Any] = {
    "backbone": str,
    "revision": str | None,
    "labels": list,
    "yes_labels": list,
    "scale": int | float,
    "bias": int | float,
    "lora_scale": int | float | None,
    "weights": str,
    "training": dict,
}


@dataclass(frozen=True)
class Manifest:
    """The score is sigmoid(scale * log-odds of the yes labels + bias)."""

    backbone: str
    revision: str | None
    labels: list[str]
    yes_labels: list[int]
    scale: float
    bias: float
    lora_scale: float | None
    weights: str
    training: dict[str, Any] = field(default_factory=dict)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        version = fields["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a judge's manifest ({error!r}).") from error
    if version != FORMAT:
        raise InputError(f"{path}: judge format {version!r} is not known. Upgrade entscore.")
    for name, kind in _FIELD_TYPES.items():
        if name not in fields or not isinstance(fields[name], kind):
            raise InputError(f"{path}: '{name}' is missing or has the wrong type.")
    manifest = Manifest(**{name: fields[name] for name in _FIELD_TYPES})
    _check_values(manifest, path)
    weights = folder / Path(manifest.weights).name
    if not weights.is_file() or _weights_name(weights) != manifest.weights:
        raise InputError(f"{weights}: the judge's weights are missing or damaged. Copy them again.")
    return manifest


def _check_values(manifest: Manifest, path: Path) -> None:
    for name in ("scale", "bias", "lora_scale"):
        if not math.isfinite(getattr(manifest, name) or 0):
            raise InputError(f"{path}: '{name}' is not a finite number.")
    yes, indices = manifest.yes_labels, set(range(len(manifest.labels)))
    are_indices = all(type(label) is int and label in indices for label in yes)
    if not (are_indices and 0 < len(yes) == len(set(yes)) < len(indices)):
        raise InputError(f"{path}: 'yes_labels' must list some of the labels' indices, once each.")


def write_weights(folder: Path, content: bytes) -> str:
    """Store weights under their hash, so that the old judge stays whole until its manifest goes."""
    unnamed = folder / "weights-new.safetensors"
    write_bytes(unnamed, content)
    return unnamed.replace(folder / _weights_name(unnamed)).name


def write_manifest(folder: Path, manifest: Manifest) -> None:
    fields = {"format": FORMAT, **asdict(manifest)}
    write_text(folder / MANIFEST, json.dumps(fields, indent=2) + "\n")
    for weights in folder.glob(WEIGHTS):
        if weights.name != manifest.weights:
            weights.unlink()


def _weights_name(path: Path) -> str:
    return f"weights-{digest_files([path])[:SHORT]}.safetensors"
