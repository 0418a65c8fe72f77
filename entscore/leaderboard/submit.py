"""Adding systems to a board, and scoring its entries again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from entscore.checks.reading import Reading, read_systems
from entscore.errors import InputError
from entscore.io.data import Data
from entscore.io.formats.reader import Source
from entscore.io.predictions.patches import apply_patch
from entscore.leaderboard import panel
from entscore.leaderboard.entry import (
    About,
    Entry,
    file_stem,
    free_path,
    read_entries,
    read_entry,
    write_entry,
)
from entscore.leaderboard.rules import read_rules, record_rules
from entscore.metrics import list_metrics
from entscore.scoring.baselines import COPY, HUMAN, copy_system, human_system
from entscore.scoring.controls import CONTROLS, control_systems
from entscore.scoring.signature import describe_stories
from entscore.settings import Settings
from entscore.stories import System
from entscore.support.atomic import check_writable
from entscore.support.hashing import digest
from entscore.support.notes import Notes

_SCORED_FIELDS = {"context", "original_ending", "references"}


class Submissions:
    """The entries of a board, scored on one data set. Its settings are written last, on success."""

    def __init__(
        self, board: Path, reading: Reading, metrics: str | None, settings: Settings, notes: Notes
    ) -> None:
        """`metrics` take the place of those that the board records."""
        self._board, self._folder, self._notes = board, board / "entries", notes
        self._reading = replace(reading, data=reading.data or "test", allow_partial=True)
        self._rules = read_rules(board)
        if metrics:
            self._rules = self._rules.model_copy(update={"metrics": list_metrics(metrics)})
        self._stories = tuple(Data(reading.data, notes).stories)
        self._panel = panel.Panel(self._stories, self._rules, settings, notes)
        self._baselines = [About(name=COPY, role="copy", supervision="none")]
        self._baselines += [About(name=HUMAN, role="human", supervision="human")]
        if self._rules.controls:
            self._baselines += [About(name=n, role="control", supervision="none") for n in CONTROLS]

    def add(self, source: Source, about: About, *, keep_edits: bool, overwrite: bool) -> None:
        """Score a system, and the baselines that its tracks still lack."""
        name = about.name.casefold()
        if name in (baseline.name for baseline in self._baselines):
            raise InputError(f"'{about.name}' is the name of a baseline. Choose another --name.")
        path, entries = self._place(about.name, overwrite)
        check_writable(path)
        system = replace(self._read(source, self._reading, self._notes), name=about.name)
        about = about.model_copy(update={"used_judge": about.used_judge or system.used_judge})
        before = entries.get(path)
        if before and not self._is_of(before, system):
            before = None
        entries[path] = self._panel.score(about, system, keep_edits=keep_edits, before=before)
        write_entry(path, entries[path])
        if names := ", ".join(self._panel.unversioned):
            self._notes.inform(f"{names}: no version is stated, so every entry is measured again.")
            alike = {file: entry for file, entry in entries.items() if self._has_stories(entry)}
            entries |= self._update(alike, {digest(system.predictions): system})
        self._add_baselines(entries, len(system.stories))
        record_rules(self._board, self._rules)

    def rescore(self, sources: Sequence[Source]) -> None:
        """Bring every entry up to date: from its edits, or from the file that has its hash."""
        entries = read_entries(self._folder)
        for path, entry in entries.items():
            if not self._has_stories(entry):
                raise InputError(f"{path}: this entry is of other stories. Name them with --data.")
        hashes = {entry.predictions_hash for entry in entries.values()}
        given = [system for source in sources for system in self._recognise(source, hashes)]
        updated = self._update(entries, {digest(system.predictions): system for system in given})
        if updated:
            self._add_baselines(entries | updated, max(e.stories for e in updated.values()))
        record_rules(self._board, self._rules)

    def _update(self, entries: dict[Path, Entry], given: dict[str, System]) -> dict[Path, Entry]:
        """Each entry is written once it is done, so a run that stops loses none."""
        systems = {path: self._recover(path, entry, given) for path, entry in entries.items()}
        # The baselines stay in the tables of entries that cannot be scored again.
        stale = {key for path, entry in entries.items() if not systems[path] for key in entry.keys}
        updated = {}
        for path, entry in entries.items():
            if (system := systems[path]) is None:
                self._notes.add(f"{entry.name} holds scores only. Give `rescore` its file.")
                continue
            pinned = set() if entry.role == "system" else stale
            updated[path] = self._rescore(path, entry, system, pinned)
        return updated

    def _rescore(self, path: Path, entry: Entry, system: System, pinned: set[str]) -> Entry:
        keep_edits = entry.patches is not None
        entry = self._panel.score(entry, system, keep_edits=keep_edits, before=entry, pinned=pinned)
        write_entry(path, entry)
        return entry

    def _place(self, name: str, overwrite: bool) -> tuple[Path, dict[Path, Entry]]:
        """The file of the entry of this name, or a new one, and the entries that can be read."""
        entries, place = {}, free_path(self._folder, name)
        for path in sorted(self._folder.glob("*.json")):
            try:
                entries[path] = read_entry(path)
            except InputError:
                # Adding it again is the advice for a damaged entry.
                if overwrite and path.stem == file_stem(name):
                    place = path
        for path, entry in entries.items():
            if entry.name.casefold() == name.casefold():
                if overwrite:
                    return path, entries
                raise InputError(
                    f"{path} is the entry '{entry.name}'. Choose another --name, or add --replace."
                )
        return place, entries

    def _has_stories(self, entry: Entry) -> bool:
        stories, signature = self._stories[: entry.stories], entry.scorings[0].tracks[-1].signature
        read = (_SCORED_FIELDS, {*_SCORED_FIELDS, "initial"})
        return any(describe_stories(stories, fields)["hash"] in signature for fields in read)

    def _is_of(self, entry: Entry, system: System) -> bool:
        return entry.predictions_hash == digest(system.predictions) and self._has_stories(entry)

    def _recover(self, path: Path, entry: Entry, given: dict[str, System]) -> System | None:
        if entry.role in ("copy", "human"):
            return self._baseline(entry.name, entry.stories)
        if entry.patches is None:
            if entry.role == "control" and entry.name in CONTROLS:
                control = self._baseline(entry.name, entry.stories)
                given = {digest(control.predictions): control, **given}
            system = given.get(entry.predictions_hash)
            return system and replace(system, name=entry.name)
        stories = self._stories[: entry.stories]
        predictions = tuple(map(apply_patch, stories, entry.patches))
        if digest(predictions) != entry.predictions_hash:
            raise InputError(f"{path}: the edits do not give its predictions back. Add it again.")
        return System(entry.name, stories, predictions)

    def _recognise(self, source: Source, hashes: set[str]) -> list[System]:
        """The hash vouches for the endings, be they cleaned or not, and forced or not."""
        readings = (replace(self._reading, clean=clean, force=True) for clean in (True, False))
        systems = (self._read(source, reading, Notes(lambda text: None)) for reading in readings)
        if known := [system for system in systems if digest(system.predictions) in hashes]:
            return known
        raise InputError(
            f"{source}: no entry has these predictions. Use `add`, or give the --extract that it "
            "was added with."
        )

    def _read(self, source: Source, reading: Reading, notes: Notes) -> System:
        """A file's one system, on all the stories or else the short track's, in their order."""
        [system, *others] = read_systems([(None, source)], reading, notes)
        if others or system.samples:
            raise InputError(
                f"{source}: the file holds several systems, runs or samples. "
                "An entry has one ending a story, so add each from a file of its own."
            )
        written = {
            (story.context, story.original_ending): prediction
            for story, prediction in zip(system.stories, system.predictions, strict=True)
        }
        found = [written.get((story.context, story.original_ending)) for story in self._stories]
        count = len(found) if None not in found else panel.SHORT_TRACK
        if None in found[:count]:
            raise InputError(
                f"{source}: predictions for {len(found) - found.count(None):,} of {len(found):,} "
                f"stories. An entry needs them all, or the first {panel.SHORT_TRACK}."
            )
        if count < len(written):
            notes.add(f"{source}: not all stories are covered, so the first {count} count.")
        predictions = tuple(text or "" for text in found[:count])
        return replace(system, stories=self._stories[:count], predictions=predictions)

    def _add_baselines(self, entries: dict[Path, Entry], count: int) -> None:
        has_humans = min(len(story.references) for story in self._stories[:count]) > 1
        wanted = self._panel.keys(count)
        for about in self._baselines:
            if about.role == "human" and not has_humans:
                continue
            held = {
                p: e for p, e in entries.items() if (e.name, e.role) == (about.name, about.role)
            }
            system = self._baseline(about.name, count)
            if path := next((p for p, entry in held.items() if self._is_of(entry, system)), None):
                self._rescore(path, entries[path], system, entries[path].keys)
            elif not wanted <= {key for entry in held.values() for key in entry.keys}:
                # One for the short track alone gives way to one that has all its keys.
                shorter = (path for path, entry in held.items() if entry.keys <= wanted)
                path = next(shorter, free_path(self._folder, about.name))
                write_entry(path, self._panel.score(about, system))

    def _baseline(self, name: str, count: int) -> System:
        if name not in CONTROLS:
            return (human_system if name == HUMAN else copy_system)(self._stories[:count])
        whole = self._controls[name]
        return replace(whole, stories=whole.stories[:count], predictions=whole.predictions[:count])

    @cached_property
    def _controls(self) -> dict[str, System]:
        return {control.name: control for control in control_systems(self._stories)}
