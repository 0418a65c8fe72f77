"""What a board measures, which it records in its own folder."""

import json
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from entscore.errors import InputError, describe_faults
from entscore.metrics import list_metrics
from entscore.support.atomic import write_text

FILE = "settings.toml"


class BoardRules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    # The columns, in order. The metrics that make the key are scored in any case.
    metrics: list[str] = [
        *("hmean", "entscore", "bleu", "leftover_rate", "new_error_rate"),
        *("minimal_fit", "edit_rate"),
    ]
    # Every entry is scored under each. The page opens on the first.
    judges: list[str] = []
    # Entries keep their scores under these, and no table shows them.
    hidden_judges: list[str] = []
    controls: bool = False

    @field_validator("metrics")
    @classmethod
    def _spell_out(cls, metrics: list[str]) -> list[str]:
        return list(dict.fromkeys(list_metrics(",".join(metrics))))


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
        values = rules.model_dump().items()
        lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values)
        write_text(folder / FILE, "".join(lines))
