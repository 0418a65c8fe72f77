"""The judge folder: judge.json, and one safetensors file of the weights that were trained."""

import filecmp
import json
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from entscore.errors import InputError, describe_faults
from entscore.models.source import ModelSource
from entscore.support.atomic import make_folder, replacing, write_bytes, write_text
from entscore.support.hashing import SHORT, digest_files

FORMAT = 1
MANIFEST = "judge.json"
WEIGHTS = "weights-*.safetensors"
# Only `entscore train --resume` reads this file.
CHECKPOINT = "checkpoint.pt"
# A backbone that is not on the hub is kept inside the folder, so that the judge can be moved.
_OWN_BACKBONE = "./backbone"


@dataclass(frozen=True)
class Manifest:
    """The score is sigmoid(scale * log-odds of the yes labels + bias)."""

    __pydantic_config__: ClassVar[dict[str, bool]] = {"strict": True, "allow_inf_nan": False}

    backbone: str
    revision: str | None
    labels: list[str]
    yes_labels: list[int]
    # An int stays one, because the judge's hash tells 1 from 1.0.
    scale: int | float
    bias: int | float
    lora_scale: int | float | None
    weights: str
    training: dict[str, Any]
    # The scale and bias for the sentence head, in a judge that has one.
    sentence_calibration: tuple[float, float] | None = None


def read_manifest(folder: Path) -> Manifest:
    manifest = _parse(folder / MANIFEST)
    weights = folder / Path(manifest.weights).name
    if not weights.is_file() or _weights_name(weights) != manifest.weights:
        raise InputError(f"{weights}: the judge's weights are missing or damaged. Copy them again.")
    if manifest.backbone != _OWN_BACKBONE:
        return manifest
    backbone = _own_backbone(folder)
    if not backbone.is_dir():
        raise InputError(f"{backbone}: the judge's backbone is missing. Copy the whole folder.")
    return replace(manifest, backbone=str(backbone))


def _parse(path: Path) -> Manifest:
    # Imported here, so that a run with no judge does not wait for it.
    from pydantic import TypeAdapter, ValidationError

    try:
        text = path.read_text(encoding="utf-8-sig")
        version = json.loads(text)["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a judge's manifest ({error!r}).") from error
    if version != FORMAT:
        raise InputError(f"{path}: judge format {version!r} is not known. Upgrade entscore.")
    try:
        manifest = TypeAdapter(Manifest).validate_json(text)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)}.") from error
    yes = manifest.yes_labels
    if not (0 < len(yes) == len(set(yes)) and set(yes) < set(range(len(manifest.labels)))):
        raise InputError(f"{path}: yes_labels must list some of the labels' indices, once each.")
    return manifest


def keep_backbone(folder: Path, backbone: ModelSource) -> None:
    """Copy a local backbone into the judge's folder, unless it is there already."""
    copy = ModelSource(backbone.name, _own_backbone(folder))
    if backbone.revision or copy.version == backbone.version:
        return
    names = [path.name for path in copy.files]
    same, *_ = filecmp.cmpfiles(copy.folder, backbone.folder, names, shallow=False)
    if same != names:
        raise InputError(f"{copy.folder} holds another model. Move it, or choose another output.")
    make_folder(copy.folder)
    for path in backbone.files:
        with replacing(copy.folder / path.name) as scratch:
            shutil.copyfile(path, scratch)


def backbone_name(folder: Path, backbone: ModelSource) -> str:
    return backbone.name if backbone.revision else str(_own_backbone(folder))


def write_weights(folder: Path, content: bytes) -> str:
    """Store weights under their hash, so that the old judge stays whole until its manifest goes."""
    unnamed = folder / "weights-new.safetensors"
    write_bytes(unnamed, content)
    return unnamed.replace(folder / _weights_name(unnamed)).name


def write_manifest(folder: Path, manifest: Manifest) -> None:
    fields = {"format": FORMAT, **asdict(manifest)}
    if manifest.backbone == str(_own_backbone(folder)):
        fields["backbone"] = _OWN_BACKBONE
    write_text(folder / MANIFEST, json.dumps(fields, indent=2) + "\n")
    for weights in folder.glob(WEIGHTS):
        if weights.name != manifest.weights:
            weights.unlink()


def _own_backbone(folder: Path) -> Path:
    return folder.absolute() / _OWN_BACKBONE


def _weights_name(path: Path) -> str:
    return f"weights-{digest_files([path])[:SHORT]}.safetensors"
