"""Prediction files to the runs of named systems."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from entscore.errors import InputError
from entscore.io.columns import Columns
from entscore.io.data import WHATIF, Data
from entscore.io.fields import Fields, MissingPathError, record_columns
from entscore.io.formats.reader import Source, by_label, is_path, read_rows, source_name
from entscore.io.formats.rows import is_entry
from entscore.io.predictions.common import on_common_stories
from entscore.io.predictions.entries import entry_predictions
from entscore.io.predictions.matching import Matched, Matcher, RawPrediction, RawRun
from entscore.io.predictions.options import Reading
from entscore.io.predictions.runs import listed_runs, split_runs
from entscore.stories import System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of


def read_runs(
    sources: Sequence[tuple[str | None, Source]], reading: Reading, notes: Notes
) -> list[RawRun]:
    columns = Columns(reading.columns, reading.slice_by)
    data = Data(reading.data, notes, columns)
    sources = [(name, run) for name, source in sources for run in listed_runs(source)]
    runs, tables = _run_labels(sources), []
    for (given, source), run in zip(sources, runs, strict=True):
        where = source_name(source, f"{given} (run {run})" if run else given or "predictions")
        tables.append((where, _read_table(source, where, columns, reading, notes)))
    data.check_columns_used()
    names: dict[tuple[object, str], str] = {}
    systems: dict[str, dict[str, RawRun]] = {}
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
            for read in _runs(place, group, bool(runs[index]), data, reading, notes):
                run = _unique("/".join(filter(None, [runs[index], read.system.run])), own)
                own[run] = read._replace(system=replace(read.system, name=name, run=run))
    found = [run for own in systems.values() for run in own.values()]
    if reading.slice_by:
        found = _with_groups(found, reading, columns)
    return on_common_stories(found, notes) if reading.common else found


def _read_table(
    source: Source, where: str, columns: Columns, reading: Reading, notes: Notes
) -> list[Fields]:
    """A log's rows. Those of failed requests lack the path that the others have."""
    rows, failed = [], []
    for row in read_rows(by_label(source, notes), columns, where):
        try:
            rows.append(Fields(row, columns, notes))
        except MissingPathError as error:
            failed.append(error)
    if failed and not rows:
        raise failed[0]
    if failed:
        found = f"{failed[0]} The request seems to have failed, in {count_of(len(failed), 'row')}."
        if not ((reading.allow_partial or reading.common) and "story_id" in rows[0].layout):
            raise InputError(
                f"{found} Send it again, or score the rest by their ids with "
                f"{option('allow_partial', True)}."
            )
        notes.add(f"{found} Those were left out.")
    return rows


def _runs(
    where: str, rows: list[Fields], is_one_run: bool, data: Data, reading: Reading, notes: Notes
) -> Iterator[RawRun]:
    """Each run in one system's rows, as yet unnamed."""
    if from_entry := is_entry(rows[0].row.values):
        if reading.scores:
            raise InputError(f"{where}: a leaderboard entry has no column for {option('scores')}.")
        # An entry says itself that it is for the first stories only.
        reading = replace(reading, allow_partial=reading.allow_partial or not reading.limit)
        runs = {"": entry_predictions(rows[0].row, data)}
    else:
        # Samples are averaged within their run. With nothing else for a run, each sample is one.
        has_runs = is_one_run or "run" in rows[0].layout or rows[0].was_chosen("sample")
        entries = [_matched(row, reading) for row in rows]
        runs = split_runs(entries, data, reading.limit, samples_are_runs=not has_runs)
    used_judge = any(row.flag("used_judge") for row in rows)
    for run, entries in runs.items():
        matcher = Matcher(f"{where} (run {run})" if run else where, data, reading, notes)
        entries = matcher.covering(entries) if from_entry else matcher.match(entries)
        system = System(
            name="",
            stories=tuple(entry.story for entry in entries),
            predictions=(),
            used_judge=used_judge,
            out_of=matcher.out_of,
            run=run,
            own_scores={
                column: tuple(entry.scores[place] for entry in entries)
                for place, column in enumerate(reading.scores)
            },
        )
        replies, is_by_position = [entry.replies for entry in entries], matcher.is_by_position
        following = data.stories[len(entries) :][:3] if is_by_position else ()
        yield RawRun(system, replies, is_by_position, following, () if from_entry else rows)


def _matched(row: Fields, reading: Reading) -> Matched:
    reply = RawPrediction(row.reply(), row.place, str(row.row.values.get("status", "")))
    labels, sample = row.labels("run"), "".join(row.labels("sample"))
    scores = row.numbers(reading.scores)
    return Matched(row.story(), (reply,), row.row.is_blank_line, labels, sample, scores)


def _with_groups(runs: list[RawRun], reading: Reading, columns: Columns) -> list[RawRun]:
    """A story's group may be in any system's rows, or else in the data."""
    groups = {repr(s.content): s.group for run in runs for s in run.system.stories if s.group}
    # The rows that `generate` writes hold their stories, but not the data's other columns.
    data = Data(WHATIF if reading.data is None else reading.data, Notes(), columns)
    for story in [] if groups else runs[0].system.stories:
        if (found := data.find(story)) and found.group:
            groups[repr(story.content)] = found.group
    if not groups:
        raise InputError(
            f"{option('slice_by', reading.slice_by)}: neither the rows nor {option('data')} have "
            f"values in a column of that name. There are: {columns.names_seen()}."
        )
    grouped = []
    for run in runs:
        stories = (replace(s, group=groups.get(repr(s.content), "")) for s in run.system.stories)
        grouped.append(run._replace(system=replace(run.system, stories=tuple(stories))))
    return grouped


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
