"""Every prediction beside the right story, or an error."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from math import gcd
from statistics import fmean
from typing import NamedTuple

from entscore.errors import InputError
from entscore.io.data import Data, check_same_premise, merge_references
from entscore.io.fields import Fields
from entscore.io.predictions.options import Reading
from entscore.stories import Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import column_option, option
from entscore.support.text import count_of


class RawPrediction(NamedTuple):
    """A prediction as it was written, with its line breaks, and the status that its row gives."""

    text: str
    place: str
    status: str = ""


class Matched(NamedTuple):
    """A row, or all the rows of a story once they are merged."""

    story: Story
    replies: tuple[RawPrediction, ...]
    is_blank_line: bool = False
    # The row's values in the columns that can tell runs, and samples, apart.
    labels: tuple[str, ...] = ()
    sample: str = ""
    scores: tuple[float, ...] = ()

    @property
    def text(self) -> str:
        return self.replies[0].text


class RawRun(NamedTuple):
    """A system as it was read. Its predictions come from `replies`, once those are checked."""

    system: System
    replies: Sequence[tuple[RawPrediction, ...]]
    is_by_position: bool
    # Where rows were matched by position: the data's next few stories.
    following: Sequence[Story] = ()
    rows: Sequence[Fields] = ()

    @property
    def label(self) -> str:
        name, run = self.system.name, self.system.run
        return f"{name} (run {run})" if run else name


class Matcher:
    def __init__(self, name: str, data: Data, reading: Reading, notes: Notes) -> None:
        self._name, self._data, self._notes = name, data, notes
        self._limit, self._allow_partial = reading.limit, reading.allow_partial or reading.common
        self._only_the_datas = reading.common and data.was_named
        self.out_of: int | None = None
        self.is_by_position = False

    def match(self, entries: list[Matched]) -> list[Matched]:
        data = self._data
        if self._only_the_datas:
            entries = self._pointing_to_data(entries)
        partials = [entry.story for entry in entries if data.lacks_story(entry.story)]
        if not partials:
            return self._self_contained(self._merge(self._unpadded(entries)))
        data.note_overruled(partials)
        self.is_by_position = len(partials) == len(entries) and not any(
            s.story_id for s in partials
        )
        if self.is_by_position:
            samples: dict[str, list[Matched]] = {}
            for entry in entries:
                samples.setdefault(entry.sample, []).append(entry)
            entries = [entry for rows in samples.values() for entry in self._by_position(rows)]
        return self.covering(self._merge(entries))

    def covering(self, entries: list[Matched]) -> list[Matched]:
        """The entries within the limit, which must cover the data unless a part is allowed."""
        data, limit = self._data, self._limit
        wanted = {story.key for story in data.stories[:limit]}
        kept = [e for e in entries if e.story.key in wanted or e.story.key not in data.by_key]
        covered = wanted & {entry.story.key for entry in kept}
        if not kept or (covered != wanted and not self._allow_partial):
            missing = next(story for story in data.stories if story.key not in covered)
            raise self._too_few(len(covered), len(wanted), f" (none for {missing.place})")
        return self._counted(kept, len(data.stories) + len(kept) - len(covered))

    def _pointing_to_data(self, entries: list[Matched]) -> list[Matched]:
        """Each row's own story becomes an id to look up. Those not in the data are dropped."""
        kept = []
        for entry in entries:
            if not entry.story.context:
                kept.append(entry)
            elif found := self._data.find(entry.story):
                kept.append(_pointing_to(found, entry))
        if not kept:
            raise InputError(
                f"{self._name}: none of its stories is in {self._data.name}. "
                f"Name the right ones with {option('data')}."
            )
        if len(kept) < len(entries):
            dropped = count_of(len(entries) - len(kept), "row")
            self._notes.add(
                f"{self._name}: left out {dropped} whose story {self._data.name} lacks."
            )
        return kept

    def _self_contained(self, entries: list[Matched]) -> list[Matched]:
        total, limit = len(entries), self._limit
        if self._data.holds_all(entry.story for entry in entries):
            total = max(total, len(self._data.stories))
        if len(entries) < min(total, limit or total) and not self._allow_partial:
            raise self._too_few(len(entries), min(total, limit or total))
        return self._counted(entries[:limit], total)

    def _unpadded(self, entries: list[Matched], least: int = 1) -> list[Matched]:
        """Without rows at the end that only repeat earlier ones, to fill a last batch."""
        if entries[-1].story.story_id or entries[-1].story.context:
            return entries  # Those are merged.
        rows = [(entry.text, entry.story.references) for entry in entries]
        firsts = {row: index for index, row in reversed(list(enumerate(rows)))}
        length = max(least, max(firsts.values()) + 1)
        if length == len(entries) or 2 * len(firsts) <= length:
            return entries
        padding = count_of(len(entries) - length, "row")
        self._notes.add(f"{self._name}: left out {padding} at the end, repeating earlier ones.")
        return entries[:length]

    def _by_position(self, entries: list[Matched]) -> list[Matched]:
        stories, length = self._data.stories, len(entries)
        # Blank lines at the end are empty predictions only where they make the count exact.
        if length != len(stories):
            while length not in (0, self._limit) and entries[length - 1].is_blank_line:
                length -= 1
        # Twice the rows are no padding, but a row for each reference, or several samples.
        if len(stories) < length < 2 * len(stories):
            length = len(self._unpadded(entries[:length], len(stories)))
        if length > len(stories):
            raise InputError(
                f"{self._name}: {length:,} predictions for the {len(stories):,} stories of "
                f"{self._data.name}. Look for an ending that spans lines, or name other "
                f"{option('data')}."
            )
        pairs = list(zip(stories, entries[:length], strict=False))
        for story, entry in pairs:
            check_same_premise(entry.story, story)
        return [_pointing_to(story, entry) for story, entry in pairs]

    def _merge(self, entries: list[Matched]) -> list[Matched]:
        """One entry for each story, however many rows it has."""
        data = self._data
        by_story: dict[object, list[Matched]] = {}
        for index, entry in enumerate(entries):
            if data.lacks_story(entry.story):
                # The row's own reference still tells it from the story's other rows.
                labels = (*entry.labels, *entry.story.references)
                entry = entry._replace(story=data.look_up(entry.story), labels=labels)
            # A row with nothing but references cannot be told from another story's.
            is_known = entry.story.story_id or entry.story.context or self.is_by_position
            by_story.setdefault(entry.story.key if is_known else index, []).append(entry)
        groups = list(by_story.values())
        if len(groups) == len(entries):
            return [entry._replace(story=data.with_references(entry.story)) for [entry] in groups]
        has_samples = _have_samples(groups)
        is_repeated = all(len({e.story.references for e in group}) == 1 for group in groups)
        merged = []
        for group in groups:
            first, story = group[0], reduce(merge_references, (entry.story for entry in group))
            if is_repeated:
                story = first.story
            elif has_samples:
                story = replace(story, references=_once_for_all_samples(story.references))
            replies = tuple(e.replies[0] for e in group) if has_samples else first.replies
            scores = tuple(map(fmean, zip(*(entry.scores for entry in group), strict=True)))
            merged.append(
                first._replace(story=data.with_references(story), replies=replies, scores=scores)
            )
        stories = count_of(len(merged), "story", "stories")
        self._notes.add(
            f"{self._name}: {len(entries):,} rows are samples for {stories}. Every sample is "
            "scored against all of its story's references, and each story weighs the same."
            if has_samples
            else f"{self._name}: {len(entries):,} rows were merged into {stories}, since rows "
            "share a story and its prediction."
        )
        return merged

    def _too_few(self, covered: int, wanted: int, example: str = "") -> InputError:
        which = "the first" if wanted < len(self._data.stories) else "the"
        return InputError(
            f"{self._name}: predictions for {covered:,} of {which} {wanted:,} stories of "
            f"{self._data.name}{example}. Add the rest, or score a part with {option('limit')}, "
            f"{option('allow_partial', True)} or {option('common', True)}."
        )

    def _counted(self, entries: list[Matched], total: int) -> list[Matched]:
        if len(entries) < total:
            self.out_of = total
        return entries


def _pointing_to(story: Story, entry: Matched) -> Matched:
    return entry._replace(story=Story(story_id=story.key, group=entry.story.group))


def _once_for_all_samples(references: tuple[str, ...]) -> tuple[str, ...]:
    """With several samples on each reference's row, every reference comes that many times."""
    counts = Counter(references)
    samples = gcd(*counts.values()) if len(counts) > 1 else 1
    return tuple(text for text, count in counts.items() for _ in range(count // samples))


def _have_samples(groups: list[list[Matched]]) -> bool:
    """A story's predictions may differ only where a reference or a label tells its rows apart."""
    varied = [group for group in groups if len({entry.text for entry in group}) > 1]
    distinct = sum(len({(e.story.references, e.labels, e.sample) for e in g}) for g in varied)
    if varied and 2 * distinct <= sum(map(len, varied)):
        first, *rest = varied[0]
        other = next(entry for entry in rest if entry.text != first.text)
        raise InputError(
            f"{other.replies[0].place}: the same story has another prediction at "
            f"{first.replies[0].place}. Keep one, or name the column that tells them apart: "
            f"{', '.join(map(column_option, ('system', 'run', 'sample')))}."
        )
    return bool(varied)
