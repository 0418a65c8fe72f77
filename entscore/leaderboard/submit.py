"""Scoring systems into entries."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from entscore.errors import InputError
from entscore.io.data import Data
from entscore.io.formats.reader import Source
from entscore.io.predictions.patches import apply_patch, make_patch
from entscore.io.predictions.read import Reading, read_systems
from entscore.leaderboard.entry import About, Entry, Track, entry_path, read_entries, write_entry
from entscore.metrics import METRICS
from entscore.scoring.baselines import COPY, HUMAN, copy_system, human_entrant
from entscore.scoring.scorer import Entrant, Scorer
from entscore.scoring.signature import describe_stories
from entscore.settings import Settings
from entscore.stories import Story, System
from entscore.support.atomic import check_writable, make_folder
from entscore.support.hashing import digest
from entscore.support.notes import Notes

SHORT_TRACK = 200
_BASELINES = (
    About(name=COPY, role="copy", supervision="none"),
    About(name=HUMAN, role="human", supervision="human"),
)


class Submissions:
    """The entries in a folder, scored on one data set with one judge."""

    def __init__(self, folder: Path, data: Source, settings: Settings, notes: Notes) -> None:
        self._folder, self._data, self._notes = folder, data, notes
        self._stories = Data(data, notes).stories
        self._scorer = Scorer(METRICS, settings)
        self._scorer.computable(self._stories, notes, insist=True)
        make_folder(folder)

    def add(self, source: Source, about: About, *, keep_edits: bool, overwrite: bool) -> None:
        """Score a system, and the baselines that its tracks still lack."""
        path = entry_path(self._folder, about.name)
        check_writable(path)
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another --name, or add --replace.")
        if path in [entry_path(self._folder, baseline.name) for baseline in _BASELINES]:
            raise InputError(f"'{about.name}' is the name of a baseline. Choose another --name.")
        system = self._read(source)
        about = about.model_copy(update={"used_judge": about.used_judge or system.used_judge})
        entry = self._score(about, system, keep_edits=keep_edits)
        write_entry(path, entry)
        self._add_baselines(entry)

    def rescore(self, sources: Sequence[Source]) -> None:
        """Score every entry again: from its edits, or from the file that has its hash."""
        given = {digest(system.predictions): system for system in map(self._read, sources)}
        entries = read_entries(self._folder)
        for unknown in given.keys() - {entry.predictions_hash for entry in entries.values()}:
            raise InputError(f"{given[unknown].name}: no entry has these predictions. Use `add`.")
        systems = {path: self._recover(path, entry, given) for path, entry in entries.items()}
        for path, entry in entries.items():
            if (system := systems[path]) is None:
                self._notes.add(f"{entry.name} holds scores only. Name its file to rescore it.")
            elif self._tracks(system.stories) != entry.tracks:
                about = About.model_validate(entry.model_dump())
                write_entry(path, self._score(about, system, keep_edits=entry.patches is not None))
        for path, entry in read_entries(self._folder).items():
            if systems[path] is not None:
                self._add_baselines(entry)

    def _recover(self, path: Path, entry: Entry, given: dict[str, System]) -> System | None:
        stories = tuple(self._stories[: max(track.stories for track in entry.tracks)])
        fields = {field for metric in METRICS.values() for field in metric.needs}
        if describe_stories(stories, fields)["hash"] not in entry.tracks[-1].signature:
            raise InputError(f"{path}: this entry is of other stories. Name them with --data.")
        if entry.role in ("copy", "human"):
            return copy_system(stories)
        if entry.patches is None:
            return given.get(entry.predictions_hash)
        predictions = tuple(map(apply_patch, stories, entry.patches))
        if digest(predictions) != entry.predictions_hash:
            raise InputError(f"{path}: the edits do not give its predictions back. Add it again.")
        return System(entry.name, stories, predictions)

    def _read(self, source: Source) -> System:
        """A file's one system, on all the stories or else the short track's, in their order."""
        reading = Reading(data=self._data or "test", allow_partial=True)
        [system, *others] = read_systems([(None, source)], reading, self._notes)
        if others:
            raise InputError(f"{source}: the file holds several systems. Add each from its own.")
        written = {
            (story.context, story.original_ending): prediction
            for story, prediction in zip(system.stories, system.predictions, strict=True)
        }
        found = [written.get((story.context, story.original_ending)) for story in self._stories]
        count = len(found) if None not in found else SHORT_TRACK
        if None in found[:count]:
            raise InputError(
                f"{source}: predictions for {len(found) - found.count(None):,} of {len(found):,} "
                f"stories. An entry needs them all, or the first {SHORT_TRACK}."
            )
        if count < len(written):
            self._notes.add(f"{source}: not all stories are covered, so the first {count} count.")
        predictions = tuple(text or "" for text in found[:count])
        return replace(system, stories=tuple(self._stories[:count]), predictions=predictions)

    def _add_baselines(self, entry: Entry) -> None:
        stories = self._stories[: entry.tracks[-1].stories]
        has_humans = min(len(story.references) for story in stories) > 1
        for about in _BASELINES[: 1 + has_humans]:
            present = read_entries(self._folder)
            own = {p: {t.key for t in e.tracks} for p, e in present.items() if e.role == about.role}
            if any(entry.tracks[-1].key in keys for keys in own.values()):
                continue
            # A baseline under another key stays, for the entries that share that key.
            short = entry.tracks[0].key
            path = next((p for p, keys in own.items() if short in keys), None)
            path = path or entry_path(self._folder, f"{about.name} {short}" if own else about.name)
            write_entry(path, self._score(about, copy_system(stories), keep_edits=False))

    def _tracks(self, stories: Sequence[Story]) -> list[Track]:
        tracks = []
        for count in sorted({min(SHORT_TRACK, len(stories)), len(stories)}):
            signature = self._scorer.signature(stories[:count], list(METRICS), {})
            is_full = count == len(self._stories)
            tracks.append(
                Track(stories=count, is_full=is_full, key=signature.key, signature=str(signature))
            )
        return tracks

    def _score(self, about: About, system: System, *, keep_edits: bool) -> Entry:
        is_human, stories = about.role == "human", system.stories
        entrant = human_entrant(stories, is_tested=False) if is_human else Entrant.of(system)
        tracks = self._tracks(stories)
        [measured] = self._scorer.measure([entrant], list(METRICS), self._notes)
        patches = list(map(make_patch, stories, system.predictions)) if keep_edits else None
        statistics = {
            name: [
                [int(v) if v.is_integer() else v for v in row] for row in table.round(6).tolist()
            ]
            for name, table in measured.statistics.items()
        }
        scored = {"tracks": tracks, "statistics": statistics, "patches": patches}
        hashed = {"predictions_hash": digest(entrant.system.predictions)}
        return Entry.model_validate({**about.model_dump(), **hashed, **scored})
