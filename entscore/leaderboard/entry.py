"""A leaderboard entry, and its JSON file."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)

from entscore.errors import InputError, describe_faults
from entscore.metrics import BUILT_IN, hmean, measures_of
from entscore.stats.arrays import Floats
from entscore.stories import Role
from entscore.support.atomic import write_text
from entscore.support.hashing import digest

FORMAT = 2
Supervision = Literal["unstated", "none", "unsupervised", "supervised", "prompted", "human"]


def _table(rows: Any) -> Floats:
    table = np.array(rows, float).round(6)
    if not np.isfinite(table).all():
        raise ValueError("a statistic must be a finite number")
    return table


def _rows(table: Floats) -> list[list[float]]:
    return [
        [int(value) if value.is_integer() else value for value in row] for row in table.tolist()
    ]


Tables = dict[str, Annotated[Floats, PlainValidator(_table), PlainSerializer(_rows, list)]]


class _Checked(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class About(_Checked):
    """What its submitter says of a system."""

    name: Annotated[str, Field(pattern=r"\S", max_length=200)]
    link: Annotated[str, Field(pattern=r"^(https?://[^\s<>\"'`|\\]+)?$")] = ""
    supervision: Supervision = "unstated"
    role: Role = "system"
    used_judge: bool = False
    forced: bool = False
    command: str = ""
    credit: str = ""

    @property
    def remarks(self) -> str:
        kind = {"control": "control", "copy": "control", "human": "one reference fewer"}
        marks = {"used the judge": self.used_judge, "scored with --force": self.forced}
        remarks = [kind.get(self.role, self.supervision), *filter(marks.get, marks), self.credit]
        return "; ".join(filter(None, remarks))


class Track(_Checked):
    """The entry's scores on the first `stories` stories of the data."""

    stories: Annotated[int, Field(ge=1)]
    is_full: bool
    key: Annotated[str, Field(pattern=r"^[0-9a-f]+$")]
    signature: Annotated[str, Field(pattern=r"^[^`\n]+$")]


class Scoring(_Checked):
    """The part of an entry that depends on the judge and the precision."""

    judge: str
    # Without a version, a function's keys are those of the one command that ran it.
    has_identity: bool = True
    tracks: Annotated[list[Track], Field(min_length=1)]
    statistics: Tables

    @property
    def keys(self) -> list[str]:
        return [track.key for track in self.tracks]


class Entry(About):
    """It holds the statistics of whichever metrics its board had when it was scored."""

    predictions_hash: str
    # Users' functions, by name, with each one's identity.
    own_metrics: dict[str, str] = {}
    statistics: Tables
    scorings: Annotated[list[Scoring], Field(min_length=1)]
    patches: list[list[str | tuple[int, int]]] | None = None

    @property
    def stories(self) -> int:
        return max(track.stories for scoring in self.scorings for track in scoring.tracks)

    @property
    def keys(self) -> set[str]:
        return {key for scoring in self.scorings for key in scoring.keys}

    def tables(self, scoring: Scoring) -> Tables:
        return {**self.statistics, **scoring.statistics}

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        widths = {measure.name: measure.width for measure in measures_of(BUILT_IN)}
        widths.update(dict.fromkeys(self.own_metrics, 2))
        for scoring in self.scorings:
            tables = self.tables(scoring)
            for name in [*hmean.METRIC.tables, *self.own_metrics, *tables]:
                shape = np.shape(tables.get(name, []))
                if shape != (self.stories, widths.get(name, np.prod(shape[1:]))):
                    raise ValueError(
                        f"statistics.{name} must have a whole row for {self.stories} stories"
                    )
        return self


def read_entries(folder: Path) -> dict[Path, Entry]:
    return {path: read_entry(path) for path in sorted(folder.glob("*.json"))}


def read_entry(path: Path) -> Entry:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] not in (1, FORMAT):
            raise InputError(f"{path}: the entry's format is not known. Upgrade entscore.")
        return Entry.model_validate(_from_format_1(fields) if fields["format"] == 1 else fields)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)}. Add the entry again.") from error
    except (
        OSError,
        json.JSONDecodeError,
        UnicodeError,
        LookupError,
        TypeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(f"{path}: not an entry ({error!r}). Add it again.") from error


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one judge, which only its signatures name."""
    statistics, tracks = dict(fields["statistics"]), fields["tracks"]
    [judge] = re.findall(r"\|entscore:judge=([^,]*)", tracks[0]["signature"]) or ["unknown"]
    judged = {"entscore": statistics.pop("entscore", [])}
    scoring = {"judge": judge, "tracks": tracks, "statistics": judged}
    return {**fields, "statistics": statistics, "scorings": [scoring]}


def file_stem(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:80] or "entry"


def free_path(folder: Path, name: str) -> Path:
    """A new file named after a system. Names such as EDUCAT and EDUCAT++ get one each."""
    stem = file_stem(name)
    while (folder / f"{stem}.json").exists():
        stem = f"{stem[:80]}-{digest([name, stem])[:6]}"
    return folder / f"{stem}.json"


def write_entry(path: Path, entry: Entry) -> None:
    """A line for each field, so that a diff shows what changed."""
    fields = {"format": FORMAT, **entry.model_dump()}
    lines = (
        f' "{name}": {json.dumps(value, separators=(",", ":"))}' for name, value in fields.items()
    )
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")
