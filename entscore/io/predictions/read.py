"""Prediction files to named systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from entscore.io.columns import Columns
from entscore.io.data import Data
from entscore.io.fields import Fields
from entscore.io.formats.reader import Source, is_path, read_rows, source_name
from entscore.io.predictions.matching import Matcher
from entscore.io.predictions.wrapping import unwrap
from entscore.settings import check_count
from entscore.stories import System
from entscore.support.notes import Notes
from entscore.support.text import count_of, quoted


@dataclass(frozen=True)
class Reading:
    data: Source = None
    limit: int | None = None
    allow_partial: bool = False
    clean: bool = False
    columns: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if self.limit is not None:
            check_count("--limit", self.limit)


def read_systems(
    sources: Sequence[tuple[str | None, Source]], reading: Reading, notes: Notes
) -> list[System]:
    """Each source's systems. One with no name is named after its file."""
    columns = Columns(reading.columns)
    data = Data(reading.data, notes, columns)
    tables = [read_rows(source, columns, name or "predictions") for name, source in sources]
    parsed = [[Fields(row, columns, notes) for row in rows] for rows in tables]
    data.check_columns_used()
    systems: list[System] = []
    for (given, source), default, rows in zip(sources, _names(sources), parsed, strict=True):
        groups = _by_system(rows)
        for label, group in groups.items():
            name = label if label and (len(groups) > 1 or not given) else default
            if name in {system.name for system in systems} and name != default:
                name = f"{default}: {name}"
            where = source_name(source, default) + (f" ({label})" if len(groups) > 1 else "")
            matcher = Matcher(where, data, reading.limit, reading.allow_partial, notes)
            entries = matcher.match(group)
            system = System(
                name=name,
                stories=tuple(entry.story for entry in entries),
                predictions=tuple(entry.prediction for entry in entries),
                used_judge=any(row.flag("used_judge") for row in group),
                out_of=matcher.out_of,
            )
            systems.append(check_system(system, reading.clean, notes))
    return _numbered(systems)


def check_system(system: System, clean: bool, notes: Notes) -> System:
    unwrapped = tuple(map(unwrap, system.predictions))
    wrapped = [a for a, b in zip(system.predictions, unwrapped, strict=True) if a != b]
    if wrapped:
        done = "was stripped" if clean else "is scored as it stands; --clean strips it"
        notes.add(
            f"{system.name}: chat-model wrapping in {count_of(len(wrapped), 'prediction')}, "
            f"such as {quoted(wrapped[0], 40)}, {done}."
        )
    return replace(system, predictions=unwrapped) if clean else system


def _names(sources: Sequence[tuple[str | None, Source]]) -> list[str]:
    paths = [source_name(source, "predictions") for _, source in sources]
    stems = [Path(path.removesuffix(".gz")).stem for path in paths]
    return [
        name or (path if is_path(source) and stems.count(stem) > 1 else stem)
        for (name, source), path, stem in zip(sources, paths, stems, strict=True)
    ]


def _numbered(systems: list[System]) -> list[System]:
    taken: dict[str, System] = {}
    for system in systems:
        name, number = system.name, 1
        while name in taken:
            number += 1
            name = f"{system.name} ({number})"
        taken[name] = replace(system, name=name)
    return list(taken.values())


def _by_system(rows: list[Fields]) -> dict[str, list[Fields]]:
    groups: dict[str, list[Fields]] = {}
    for row in rows:
        groups.setdefault(row.label("system"), []).append(row)
    if "" in groups and len(groups) > 1:
        raise groups[""][0].error("this row names no system, and others do. Fill it in.")
    return groups
