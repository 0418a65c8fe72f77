"""A rewriter's folder: a transformers model that also says how it was trained.

config.json names the method, so that it travels with the model. The record of the best step is in
the header of the weights, so that a kill cannot part the two.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from entscore.errors import InputError
from entscore.judge.folder import MANIFEST
from entscore.models.source import ModelSource
from entscore.rewriter.methods import METHODS
from entscore.support.atomic import write_bytes, write_text

FORMAT = 1
WEIGHTS = "model.safetensors"
_CONFIG, _KEY = "config.json", "entscore"


class Tuning(NamedTuple):
    method: str
    max_tokens: int


def read_tuning(model: ModelSource) -> Tuning:
    match model.config.get(_KEY):
        case None:
            raise InputError(
                f"{model.name}: its {_CONFIG} names no method, so `entscore train` did not write "
                "it, and its prompt is not known. Train one with a recipe such as sup-small, or "
                "run a plain language model with `generate zero-shot`."
            )
        case {"format": version} if version != FORMAT:
            raise InputError(f"{model.name}: format {version!r} is not known. Upgrade entscore.")
        case {"method": str(method), "max_tokens": int(length)} if method in METHODS:
            return Tuning(method, length)
    raise InputError(
        f'{model.name}: "{_KEY}" in its {_CONFIG} must give max_tokens, and one of the methods '
        f"{', '.join(METHODS)}. Copy the file again."
    )


def check_output(folder: Path, backbone: ModelSource) -> None:
    """Training replaces a model's files, so those in the folder must be a rewriter's."""
    if folder.samefile(backbone.folder):
        raise InputError(
            f"{folder} is model.backbone, which training would replace. Choose another output."
        )
    held = ModelSource(str(folder), folder)
    is_foreign = held.files and not ((folder / _CONFIG).exists() and _KEY in held.config)
    if is_foreign or (folder / MANIFEST).exists():
        raise InputError(f"{folder} holds another model. Move it, or choose another output.")


def write_settings(folder: Path, tuning: Tuning, config: Any, tokenizer: Any) -> None:
    fields = {**json.loads(config.to_json_string()), _KEY: {"format": FORMAT, **tuning._asdict()}}
    write_text(folder / _CONFIG, json.dumps(fields, indent=2) + "\n")
    with TemporaryDirectory() as scratch:
        tokenizer.save_pretrained(scratch)
        for path in filter(Path.is_file, Path(scratch).iterdir()):
            write_bytes(folder / path.name, path.read_bytes())


def write_model(folder: Path, weights: dict[str, Any], record: dict[str, Any]) -> None:
    from safetensors.torch import save

    write_bytes(folder / WEIGHTS, save(weights, {"format": "pt", _KEY: json.dumps(record)}))


def read_record(folder: Path) -> dict[str, Any]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(folder / WEIGHTS, "pt") as file:
            return json.loads((file.metadata() or {})[_KEY])
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{folder / WEIGHTS}: damaged, or saved again without its record of training, so it "
            "cannot be resumed. Copy it again, or train into a new folder."
        ) from error
