"""What a board measures, which it records in its own folder."""

import json
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from entscore.errors import InputError, describe_faults
from entscore.support.atomic import write_text

FILE = "settings.toml"


class BoardRules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    # The columns, in order. The default metrics are scored in any case, since they make the key.
    metrics: list[str] = [
        *("hmean", "minimal_fit", "rouge_l", "edit_agreement"),
        *("bleu", "entscore", "bertscore", "edit_f1", "edit_rate", "copy_rate"),
    ]
    # Every entry is scored under each. The page opens on the first.
    judges: list[str] = []
    controls: bool = False


def read_rules(folder: Path) -> BoardRules:
    path = folder / FILE
    if not path.exists():
        return BoardRules()
    try:
        return BoardRules.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)}.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not TOML in UTF-8: {error}.") from error


def record_rules(folder: Path, rules: BoardRules) -> None:
    if not (folder / FILE).exists() or read_rules(folder) != rules:
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in rules.model_dump().items())
        write_text(folder / FILE, "".join(lines))
