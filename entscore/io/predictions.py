"""Rows to systems: every prediction beside the right story, or an error."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from entscore.errors import InputError
from entscore.io.columns import Columns
from entscore.io.data import Data, merge_references
from entscore.io.drift import find_drift
from entscore.io.fields import Fields
from entscore.io.reader import Source, is_path, read_rows, source_name
from entscore.io.wrapping import unwrap
from entscore.notes import Notes
from entscore.settings import check_count
from entscore.stories import Story, System
from entscore.text import count_of, quoted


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


class _Entry(NamedTuple):
    story: Story
    prediction: str
    place: str


def read_systems(
    sources: Sequence[tuple[str | None, Source]], reading: Reading, notes: Notes
) -> list[System]:
    """Each source's systems. One with no name is named after its file."""
    data, columns = Data(reading.data, notes), Columns(reading.columns)
    tables = [read_rows(source, columns, name or "predictions") for name, source in sources]
    parsed = [[Fields(row, columns, notes) for row in rows] for rows in tables]
    columns.check_all_used()
    systems: list[System] = []
    for (given, source), default, rows in zip(sources, _names(sources), parsed, strict=True):
        groups = _by_system(rows)
        for label, group in groups.items():
            name = label if label and (len(groups) > 1 or not given) else default
            if name in {system.name for system in systems} and name != default:
                name = f"{default}: {name}"
            where = source_name(source, default) + (f" ({label})" if len(groups) > 1 else "")
            entries = _Matcher(where, data, reading, notes).match(group)
            system = System(
                name=name,
                stories=tuple(entry.story for entry in entries),
                predictions=tuple(entry.prediction for entry in entries),
                used_judge=any(row.flag("used_judge") for row in group),
            )
            systems.append(handle_wrapping(system, reading.clean, notes))
    return _numbered(systems)


def handle_wrapping(system: System, clean: bool, notes: Notes) -> System:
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


class _Matcher:
    def __init__(self, name: str, data: Data, reading: Reading, notes: Notes) -> None:
        self._name, self._data, self._reading, self._notes = name, data, reading, notes

    def match(self, rows: list[Fields]) -> list[_Entry]:
        data = self._data
        entries = [_Entry(row.story(), row.prediction(), row.place) for row in rows]
        partials = [entry.story for entry in entries if data.lacks_story(entry.story)]
        if not partials:
            return self._self_contained(self._merge(entries))
        data.note_overruled(partials)
        if len(partials) == len(entries) and not any(story.story_id for story in partials):
            entries = self._by_position(entries)
        else:
            entries = self._merge(entries)
        return self._covering(entries)

    def _self_contained(self, entries: list[_Entry]) -> list[_Entry]:
        total, limit = len(entries), self._reading.limit
        if self._data.holds_all(entry.story for entry in entries):
            total = max(total, len(self._data.stories))
        if len(entries) < min(total, limit or total) and not self._reading.allow_partial:
            raise self._too_few(len(entries), min(total, limit or total))
        return self._counted(entries[:limit], total)

    def _by_position(self, entries: list[_Entry]) -> list[_Entry]:
        stories = self._data.stories
        # Blank lines at the end are empty predictions only where they make the count exact.
        if len(entries) not in (len(stories), self._reading.limit):
            while entries and not entries[-1].prediction:
                entries.pop()
        if len(entries) > len(stories):
            raise InputError(
                f"{self._name}: {len(entries):,} predictions for the {len(stories):,} stories of "
                f"{self._data.name}. Look for an ending that spans lines, or name other --data."
            )
        if drift := find_drift(stories, [entry.prediction for entry in entries]):
            self._notes.add(
                f"{entries[drift.start].place}: from about here, predictions fit the story "
                f"{abs(drift.shift)} {'after' if drift.shift > 0 else 'before'} their own better. "
                "Look for a missing or an extra line."
            )
        return [e._replace(story=story) for e, story in zip(entries, stories, strict=False)]

    def _merge(self, entries: list[_Entry]) -> list[_Entry]:
        merged: dict[object, _Entry] = {}
        for index, entry in enumerate(entries):
            looked_up = self._data.lacks_story(entry.story)
            story = self._data.look_up(entry.story) if looked_up else entry.story
            # A row with nothing but references cannot be told from another story's.
            key = story.key if story.story_id or story.context else index
            first = merged.get(key)
            if first is None:
                merged[key] = entry._replace(story=story)
                continue
            if not looked_up:
                merged[key] = first._replace(story=merge_references(first.story, story))
            if first.prediction != entry.prediction:
                raise InputError(
                    f"{entry.place}: the same story has another prediction at {first.place}. "
                    "Keep one, or tell them apart with a 'system' column."
                )
        if len(merged) < len(entries):
            self._notes.add(
                f"{self._name}: {len(entries):,} rows were merged into "
                f"{count_of(len(merged), 'story', 'stories')}, since rows share a story and its "
                "prediction."
            )
        stories = [entry.story for entry in merged.values() if entry.story.context]
        texts = Counter((story.context, story.original_ending) for story in stories)
        if len(texts) < len(stories):
            self._notes.add(
                f"{self._name}: {count_of(len(stories) - len(texts), 'row')} repeat a story under "
                "another id, and count as stories of their own. If the ids only number the rows, "
                "drop them with --column story_id= to merge such rows."
            )
        return list(merged.values())

    def _covering(self, entries: list[_Entry]) -> list[_Entry]:
        data, limit = self._data, self._reading.limit
        wanted = {story.key for story in data.stories[:limit]}
        kept = [e for e in entries if e.story.key in wanted or e.story.key not in data.by_key]
        covered = wanted & {entry.story.key for entry in kept}
        if not kept or (covered != wanted and not self._reading.allow_partial):
            missing = next(story for story in data.stories if story.key not in covered)
            raise self._too_few(len(covered), len(wanted), f" (none for {missing.place})")
        return self._counted(kept, len(data.stories) + len(kept) - len(covered))

    def _too_few(self, covered: int, wanted: int, example: str = "") -> InputError:
        which = "the first" if wanted < len(self._data.stories) else "the"
        return InputError(
            f"{self._name}: predictions for {covered:,} of {which} {wanted:,} stories of "
            f"{self._data.name}{example}. "
            "Add the rest, or score a part with --limit N or --allow-partial."
        )

    def _counted(self, entries: list[_Entry], total: int) -> list[_Entry]:
        if len(entries) < total:
            self._notes.add(f"Partial result: {len(entries):,} of {total:,} stories are scored.")
        return entries
