"""Adding systems to a board, and scoring its entries again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from entscore.errors import InputError
from entscore.io.data import Data
from entscore.io.formats.reader import Source
from entscore.io.predictions.patches import apply_patch
from entscore.io.predictions.read import Reading, read_systems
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
from entscore.leaderboard.rules import FILE, read_rules, record_rules
from entscore.metrics import DEFAULTS, choose_metrics, list_metrics
from entscore.scoring.baselines import COPY, HUMAN, copy_system
from entscore.scoring.controls import CONTROLS, control_systems
from entscore.scoring.signature import describe_stories
from entscore.settings import Settings
from entscore.stories import System
from entscore.support.atomic import check_writable, make_folder
from entscore.support.hashing import digest
from entscore.support.notes import Notes


class Submissions:
    """The entries of a board, scored on one data set."""

    def __init__(
        self, board: Path, data: Source, metrics: str | None, settings: Settings, notes: Notes
    ) -> None:
        """`metrics` take the place of those that the board records."""
        self._board, self._folder, self._data, self._notes = board, board / "entries", data, notes
        self._stories = Data(data, notes).stories
        self._rules = read_rules(board)
        if metrics:
            self._rules = self._rules.model_copy(update={"metrics": list_metrics(metrics)})
        self._panel = panel.Panel(self._stories, self._rules, settings, notes)
        self._baselines = [About(name=COPY, role="copy", supervision="none")]
        self._baselines += [About(name=HUMAN, role="human", supervision="human")]
        if self._rules.controls:
            self._baselines += [About(name=n, role="control", supervision="none") for n in CONTROLS]
        make_folder(self._folder)

    def add(self, source: Source, about: About, *, keep_edits: bool, overwrite: bool) -> None:
        """Score a system, and the baselines that its tracks still lack."""
        name = about.name.casefold()
        if name in (baseline.name for baseline in self._baselines):
            raise InputError(f"'{about.name}' is the name of a baseline. Choose another --name.")
        path = self._path_for(about.name, overwrite)
        check_writable(path)
        system = self._read(source)
        about = about.model_copy(update={"used_judge": about.used_judge or system.used_judge})
        write_entry(path, self._panel.score(about, system, keep_edits=keep_edits))
        record_rules(self._board, self._rules)
        self._add_baselines(len(system.stories))

    def rescore(self, sources: Sequence[Source]) -> None:
        """Bring every entry up to date: from its edits, or from the file that has its hash."""
        given = {digest(system.predictions): system for system in map(self._read, sources)}
        entries = read_entries(self._folder)
        for unknown in given.keys() - {entry.predictions_hash for entry in entries.values()}:
            raise InputError(f"{given[unknown].name}: no entry has these predictions. Use `add`.")
        systems = {path: self._recover(path, entry, given) for path, entry in entries.items()}
        record_rules(self._board, self._rules)
        stale = {key for path, entry in entries.items() if not systems[path] for key in entry.keys}
        for path, entry in entries.items():
            if (system := systems[path]) is None:
                self._notes.add(f"{entry.name} holds scores only. Name its file to rescore it.")
                continue
            lost = entry.keys - self._panel.keys(entry.stories)
            # A baseline under another key stays, for the entries that share that key.
            if entry.role in ("copy", "human") and lost & stale:
                continue
            for judge in {scoring.judge for scoring in entry.scorings if lost & {*scoring.keys}}:
                self._notes.add(
                    f"The entries' earlier scores under {judge} are replaced. To keep a judge's "
                    f"scores, list it in {FILE} and use the same precision as before."
                )
            keep_edits = entry.patches is not None
            write_entry(path, self._panel.score(entry, system, keep_edits=keep_edits, before=entry))
        if counts := [len(system.stories) for system in systems.values() if system]:
            self._add_baselines(max(counts))

    def _path_for(self, name: str, overwrite: bool) -> Path:
        """The file of the entry of this name, or a new one."""
        for path in sorted(self._folder.glob("*.json")):
            try:
                taken = read_entry(path).name
            except InputError:
                # Adding it again is the advice for a damaged entry.
                if overwrite and path.stem == file_stem(name):
                    return path
                continue
            if taken.casefold() == name.casefold():
                if overwrite:
                    return path
                raise InputError(
                    f"{path} is the entry '{taken}'. Choose another --name, or add --replace."
                )
        return free_path(self._folder, name)

    def _recover(self, path: Path, entry: Entry, given: dict[str, System]) -> System | None:
        stories = tuple(self._stories[: entry.stories])
        fields = {field for metric in choose_metrics(DEFAULTS) for field in metric.needs}
        if describe_stories(stories, fields)["hash"] not in entry.scorings[0].tracks[-1].signature:
            raise InputError(f"{path}: this entry is of other stories. Name them with --data.")
        if entry.role in ("copy", "human"):
            return copy_system(stories)
        if entry.patches is None:
            controls = (self._baseline(name, entry.stories) for name in CONTROLS)
            known = {**{digest(control.predictions): control for control in controls}, **given}
            return known.get(entry.predictions_hash)
        predictions = tuple(map(apply_patch, stories, entry.patches))
        if digest(predictions) != entry.predictions_hash:
            raise InputError(f"{path}: the edits do not give its predictions back. Add it again.")
        return System(entry.name, stories, predictions)

    def _read(self, source: Source) -> System:
        """A file's one system, on all the stories or else the short track's, in their order."""
        reading = Reading(data=self._data or "test", allow_partial=True)
        [system, *others] = read_systems([(None, source)], reading, self._notes)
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
            self._notes.add(f"{source}: not all stories are covered, so the first {count} count.")
        predictions = tuple(text or "" for text in found[:count])
        return replace(system, stories=tuple(self._stories[:count]), predictions=predictions)

    def _add_baselines(self, count: int) -> None:
        has_humans = min(len(story.references) for story in self._stories[:count]) > 1
        wanted, entries = self._panel.keys(count), read_entries(self._folder)
        for about in self._baselines:
            held = {
                path: entry.keys
                for path, entry in entries.items()
                if (entry.name, entry.role) == (about.name, about.role)
            }
            if wanted <= set().union(*held.values()) or (about.role == "human" and not has_humans):
                continue
            path = next((path for path, keys in held.items() if keys <= wanted), None)
            before = entries[path] if path and entries[path].stories == count else None
            system = self._baseline(about.name, count)
            entry = self._panel.score(about, system, keep_edits=False, before=before)
            write_entry(path or free_path(self._folder, about.name), entry)

    def _baseline(self, name: str, count: int) -> System:
        whole = self._controls.get(name) or copy_system(self._stories)
        return System(name, whole.stories[:count], whole.predictions[:count])

    @cached_property
    def _controls(self) -> dict[str, System]:
        return {control.name: control for control in control_systems(self._stories)}
