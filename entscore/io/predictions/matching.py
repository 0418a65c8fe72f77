"""Every prediction beside the right story, or an error."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from entscore.errors import InputError
from entscore.io.data import Data, check_same_premise, merge_references
from entscore.io.fields import Fields
from entscore.io.predictions.drift import Overlap
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.text import count_of


class Matched(NamedTuple):
    story: Story
    prediction: str
    place: str


class Matcher:
    def __init__(
        self, name: str, data: Data, limit: int | None, allow_partial: bool, notes: Notes
    ) -> None:
        self._name, self._data, self._notes = name, data, notes
        self._limit, self._allow_partial = limit, allow_partial
        self.out_of: int | None = None

    def match(self, rows: list[Fields]) -> list[Matched]:
        data = self._data
        entries = [Matched(row.story(), row.prediction(), row.place) for row in rows]
        partials = [entry.story for entry in entries if data.lacks_story(entry.story)]
        if not partials:
            return self._self_contained(self._merge(entries))
        data.note_overruled(partials)
        if len(partials) == len(entries) and not any(story.story_id for story in partials):
            entries = self._by_position(entries[: self._length_without_padding(rows)])
        else:
            entries = self._merge(entries)
        return self._covering(entries)

    def _self_contained(self, entries: list[Matched]) -> list[Matched]:
        total, limit = len(entries), self._limit
        if self._data.holds_all(entry.story for entry in entries):
            total = max(total, len(self._data.stories))
        if len(entries) < min(total, limit or total) and not self._allow_partial:
            raise self._too_few(len(entries), min(total, limit or total))
        return self._counted(entries[:limit], total)

    def _length_without_padding(self, rows: Sequence[Fields]) -> int:
        """Blank lines at the end are empty predictions only where they make the count exact."""
        length = len(rows)
        if length != len(self._data.stories):
            while length not in (0, self._limit) and rows[length - 1].row.is_blank_line:
                length -= 1
        return length

    def _by_position(self, entries: list[Matched]) -> list[Matched]:
        stories = self._data.stories
        if len(entries) > len(stories):
            raise InputError(
                f"{self._name}: {len(entries):,} predictions for the {len(stories):,} stories of "
                f"{self._data.name}. Look for an ending that spans lines, or name other --data."
            )
        for entry, story in zip(entries, stories, strict=False):
            check_same_premise(entry.story, story)
        overlap = Overlap(stories, [entry.prediction for entry in entries])
        if overlap.is_chance():
            self._notes.add(
                f"{self._name}: matched by position, predictions fit their own stories of "
                f"{self._data.name} no better than others. Check their order and --data, or name "
                "their ids with --column story_id=NAME."
            )
        if drift := overlap.drift():
            self._notes.add(
                f"{entries[drift.start].place}: from about here, predictions fit the story "
                f"{abs(drift.shift)} {'after' if drift.shift > 0 else 'before'} their own better. "
                "Look for a missing or an extra line."
            )
        return [e._replace(story=story) for e, story in zip(entries, stories, strict=False)]

    def _merge(self, entries: list[Matched]) -> list[Matched]:
        merged: dict[object, Matched] = {}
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
        self._note_repeats(list(merged.values()))
        return list(merged.values())

    def _note_repeats(self, entries: list[Matched]) -> None:
        """Rows that look like one story's, but cannot be merged."""
        unknown = [e.prediction for e in entries if not (e.story.story_id or e.story.context)]
        if repeats := sum(bool(first) and first == again for first, again in pairwise(unknown)):
            self._notes.add(
                f"{self._name}: {count_of(repeats, 'row')} repeat the prediction above, and count "
                "as stories of their own. If there is a row for each reference, add a story_id."
            )
        stories = [entry.story for entry in entries if entry.story.context]
        texts = Counter((story.context, story.original_ending) for story in stories)
        if len(texts) < len(stories):
            self._notes.add(
                f"{self._name}: {count_of(len(stories) - len(texts), 'row')} repeat a story under "
                "another id, and count as stories of their own. If the ids only number the rows, "
                "drop them with --column story_id= to merge such rows."
            )

    def _covering(self, entries: list[Matched]) -> list[Matched]:
        data, limit = self._data, self._limit
        wanted = {story.key for story in data.stories[:limit]}
        kept = [e for e in entries if e.story.key in wanted or e.story.key not in data.by_key]
        covered = wanted & {entry.story.key for entry in kept}
        if not kept or (covered != wanted and not self._allow_partial):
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

    def _counted(self, entries: list[Matched], total: int) -> list[Matched]:
        if len(entries) < total:
            self.out_of = total
        return entries
