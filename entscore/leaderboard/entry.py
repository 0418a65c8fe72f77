"""A leaderboard entry, and its JSON file."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from entscore.errors import InputError, describe_faults
from entscore.metrics import MEASURES
from entscore.metrics.bleu import COLUMNS
from entscore.support.atomic import write_text

FORMAT = 1
Supervision = Literal["unstated", "none", "unsupervised", "supervised", "prompted", "human"]


class _Checked(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class About(_Checked):
    """What its submitter says of a system."""

    name: Annotated[str, Field(pattern=r"\S", max_length=200)]
    link: Annotated[str, Field(pattern=r"^(https?://[^\s<>\"'`|\\]+)?$")] = ""
    supervision: Supervision = "unstated"
    role: Literal["system", "control", "copy", "human"] = "system"
    used_judge: bool = False
    command: str = ""
    credit: str = ""

    @property
    def remarks(self) -> str:
        kind = {"control": "control", "copy": "baseline", "human": "one reference fewer"}
        remarks = [kind.get(self.role, self.supervision), "used the judge" * self.used_judge]
        return "; ".join(filter(None, [*remarks, self.credit]))


class Track(_Checked):
    """The entry's scores on the first `stories` stories of the data."""

    stories: Annotated[int, Field(ge=1)]
    is_full: bool
    key: Annotated[str, Field(pattern=r"^[0-9a-f]+$")]
    signature: Annotated[str, Field(pattern=r"^[^`\n]+$")]


class Entry(About):
    predictions_hash: str
    tracks: Annotated[list[Track], Field(min_length=1)]
    statistics: dict[str, list[list[int | float]]]
    patches: list[list[str | tuple[int, int]]] | None = None

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        count = max(track.stories for track in self.tracks)
        for name in MEASURES:
            widths = [len(row) for row in self.statistics.get(name, [])]
            if widths != [COLUMNS if name == "bleu" else 2] * count:
                raise ValueError(f"statistics.{name} must have a whole row for {count} stories")
        return self


def read_entries(folder: Path) -> dict[Path, Entry]:
    return {path: _read_entry(path) for path in sorted(folder.glob("*.json"))}


def _read_entry(path: Path) -> Entry:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] != FORMAT:
            raise InputError(f"{path}: the entry's format is not known. Upgrade entscore.")
        return Entry.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)}. Add the entry again.") from error
    except (
        OSError,
        json.JSONDecodeError,
        UnicodeError,
        KeyError,
        TypeError,
        RecursionError,
    ) as error:
        raise InputError(f"{path}: not an entry ({error!r}). Add it again.") from error


def entry_path(folder: Path, name: str) -> Path:
    return folder / f"{re.sub(r'[^a-z0-9]+', '-', name.lower()).strip('-')[:80] or 'entry'}.json"


def write_entry(path: Path, entry: Entry) -> None:
    """A line for each field, so that a diff shows what changed."""
    fields = {"format": FORMAT, **entry.model_dump()}
    lines = (
        f' "{name}": {json.dumps(value, separators=(",", ":"))}' for name, value in fields.items()
    )
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")
