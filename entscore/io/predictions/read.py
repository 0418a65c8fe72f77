"""Prediction files to named systems."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from entscore.errors import InputError
from entscore.io.columns import Columns
from entscore.io.data import Data
from entscore.io.fields import Fields, record_columns
from entscore.io.formats.reader import Source, is_path, read_rows, source_name
from entscore.io.formats.rows import is_entry
from entscore.io.predictions.common import on_common_stories
from entscore.io.predictions.entries import entry_predictions
from entscore.io.predictions.matching import Matched, Matcher
from entscore.io.predictions.options import Reading
from entscore.io.predictions.runs import listed_runs, split_runs
from entscore.stories import System
from entscore.support.notes import Notes
from entscore.support.spelling import option


def read_systems(
    sources: Sequence[tuple[str | None, Source]], reading: Reading, notes: Notes
) -> list[System]:
    """Each source's systems. One with no name is named after its file.

    Sources of one name are runs of one system. A system's runs are adjacent in the result.
    """
    columns = Columns(reading.columns)
    data = Data(reading.data, notes, columns)
    sources = [
        (name, run)
        for name, source in sources
        for run in listed_runs(source, columns, data, reading.limit)
    ]
    runs, tables = _run_labels(sources), []
    for (given, source), run in zip(sources, runs, strict=True):
        where = source_name(source, f"{given} (run {run})" if run else given or "predictions")
        tables.append(
            (where, [Fields(r, columns, notes) for r in read_rows(source, columns, where)])
        )
    data.check_columns_used()
    names: dict[tuple[object, str], str] = {}
    systems: dict[str, dict[str, System]] = {}
    for index, ((given, _), default) in enumerate(zip(sources, _file_names(sources), strict=True)):
        where, rows = tables[index]
        groups = _by_system(rows)
        if not is_entry(rows[0].row.values):
            record_columns(where, rows, notes)
        for label, group in groups.items():
            own_label = label if len(groups) > 1 or not given else ""
            name = own_label or given or default
            if name in systems and own_label and name != default:
                name = f"{given or default}: {name}"
            name = names.setdefault((given or index, own_label), _unique(name, systems))
            place = f"{where} ({label})" if len(groups) > 1 else where
            own = systems.setdefault(name, {})
            for system, _ in _runs(place, group, data, reading, notes):
                run = _unique("/".join(filter(None, [runs[index], system.run])), own)
                system = replace(system, name=name, run=run)
                own[run] = system
    read = [system for own in systems.values() for system in own.values()]
    return on_common_stories(read, notes) if reading.common else read


def _runs(
    where: str, rows: list[Fields], data: Data, reading: Reading, notes: Notes
) -> Iterator[tuple[System, list[str]]]:
    """Each run in one system's rows, as yet unnamed, and where each prediction was read."""
    if from_entry := is_entry(rows[0].row.values):
        if reading.scores:
            raise InputError(f"{where}: a leaderboard entry has no column for {option('scores')}.")
        # An entry says itself that it is for the first stories only.
        reading = replace(reading, allow_partial=reading.allow_partial or not reading.limit)
        runs = {"": entry_predictions(rows[0].row, data)}
    else:
        entries = [
            Matched(
                r.story(),
                r.prediction(),
                r.place,
                r.row.is_blank_line,
                r.labels("run"),
                r.numbers(reading.scores),
            )
            for r in rows
        ]
        runs = split_runs(entries, data, reading.limit)
    for run, entries in runs.items():
        matcher = Matcher(f"{where} (run {run})" if run else where, data, reading, notes)
        entries = matcher.covering(entries) if from_entry else matcher.match(entries)
        system = System(
            name="",
            stories=tuple(entry.story for entry in entries),
            predictions=tuple(entry.prediction for entry in entries),
            used_judge=any(row.flag("used_judge") for row in rows),
            out_of=matcher.out_of,
            run=run,
            samples=tuple(entry.samples for entry in entries if entry.samples),
            own_scores={
                column: tuple(entry.scores[place] for entry in entries)
                for place, column in enumerate(reading.scores)
            },
        )
        yield system, [entry.place for entry in entries]


def _file_names(sources: Sequence[tuple[str | None, Source]]) -> list[str]:
    """Each file's stem, or its path where stems are alike."""
    paths = [source_name(source, "predictions") for _, source in sources]
    stems = [Path(path.removesuffix(".gz")).stem for path in paths]
    return [
        path if is_path(source) and stems.count(stem) > 1 else stem
        for (_, source), path, stem in zip(sources, paths, stems, strict=True)
    ]


def _run_labels(sources: Sequence[tuple[str | None, Source]]) -> list[str]:
    """For sources that share a name: the file's name, or else a number."""
    totals = Counter(name for name, _ in sources if name)
    seen: Counter[str | None] = Counter()
    labels = []
    for (name, source), file in zip(sources, _file_names(sources), strict=True):
        seen[name] += 1
        label = file if is_path(source) else str(seen[name])
        labels.append(label if name and totals[name] > 1 else "")
    return labels


def _unique(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 2))
    return next(free for free in (name, *numbered) if free not in taken)


def _by_system(rows: list[Fields]) -> dict[str, list[Fields]]:
    if is_entry(rows[0].row.values):
        return {str(rows[0].row.values["name"]): rows}
    groups: dict[str, list[Fields]] = {}
    for row in rows:
        groups.setdefault(row.label("system"), []).append(row)
    if "" in groups and len(groups) > 1:
        raise groups[""][0].error("this row names no system, and others do. Fill it in.")
    return groups
