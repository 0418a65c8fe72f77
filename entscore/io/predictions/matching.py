"""Every prediction beside the right story, or an error."""

from collections import Counter
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from math import gcd
from statistics import fmean
from typing import NamedTuple

from entscore.errors import InputError
from entscore.io.data import Data, check_same_premise, merge_references
from entscore.io.predictions.options import Reading
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.spelling import column_option, option
from entscore.support.text import count_of


class Matched(NamedTuple):
    story: Story
    prediction: str
    place: str
    is_blank_line: bool = False
    # The row's values in the columns that can tell runs apart.
    labels: tuple[str, ...] = ()
    scores: tuple[float, ...] = ()
    samples: tuple[str, ...] = ()


class Matcher:
    def __init__(self, name: str, data: Data, reading: Reading, notes: Notes) -> None:
        self._name, self._data, self._notes = name, data, notes
        self._limit, self._allow_partial = reading.limit, reading.allow_partial or reading.common
        self._only_the_datas = reading.common and data.was_named
        self.out_of: int | None = None

    def match(self, entries: list[Matched]) -> list[Matched]:
        data = self._data
        if self._only_the_datas:
            entries = self._pointing_to_data(entries)
        partials = [entry.story for entry in entries if data.lacks_story(entry.story)]
        if not partials:
            return self._self_contained(self._merge(entries))
        data.note_overruled(partials)
        if len(partials) == len(entries) and not any(story.story_id for story in partials):
            return self.covering(self._by_position(entries))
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
                pointer = replace(entry.story, counterfactual="", premise="", story_id=found.key)
                kept.append(entry._replace(story=pointer))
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

    def _by_position(self, entries: list[Matched]) -> list[Matched]:
        stories, length = self._data.stories, len(entries)
        # Blank lines at the end are empty predictions only where they make the count exact.
        if length != len(stories):
            while length not in (0, self._limit) and entries[length - 1].is_blank_line:
                length -= 1
        if length > len(stories):
            raise InputError(
                f"{self._name}: {length:,} predictions for the {len(stories):,} stories of "
                f"{self._data.name}. Look for an ending that spans lines, or name other "
                f"{option('data')}."
            )
        pairs = list(zip(entries[:length], stories, strict=False))
        for entry, story in pairs:
            check_same_premise(entry.story, story)
        return [entry._replace(story=story) for entry, story in pairs]

    def _merge(self, entries: list[Matched]) -> list[Matched]:
        """One entry for each story, however many rows it has."""
        data = self._data
        by_story: dict[object, list[Matched]] = {}
        for index, entry in enumerate(entries):
            # A row with nothing but references cannot be told from another story's.
            story = data.look_up(entry.story) if data.lacks_story(entry.story) else entry.story
            key = story.key if story.story_id or story.context else index
            by_story.setdefault(key, []).append(entry)
        groups = list(by_story.values())
        has_samples = any(len({entry.prediction for entry in group}) > 1 for group in groups)
        repeats_references = has_samples and all(
            len({entry.story.references for entry in group}) == 1 for group in groups
        )
        merged = []
        for first, *rest in groups:
            story = data.look_up(first.story) if data.lacks_story(first.story) else first.story
            own = [entry.story for entry in rest if not data.lacks_story(entry.story)]
            whole = reduce(merge_references, own, story)
            if has_samples and not repeats_references:
                whole = replace(whole, references=_once_for_all_samples(whole.references))
            story = data.complete(story if repeats_references else whole)
            samples = tuple(entry.prediction for entry in (first, *rest) if has_samples)
            scores = tuple(map(fmean, zip(*(e.scores for e in (first, *rest)), strict=True)))
            merged.append(first._replace(story=story, scores=scores, samples=samples))
        _check_samples_differ(groups)
        if len(merged) < len(entries):
            stories = count_of(len(merged), "story", "stories")
            self._notes.add(
                f"{self._name}: {len(entries):,} rows are samples for {stories}. Every sample is "
                "scored against all of its story's references, and each story weighs the same."
                if has_samples
                else f"{self._name}: {len(entries):,} rows were merged into {stories}, since rows "
                "share a story and its prediction."
            )
        self._note_repeats(merged)
        return merged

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
                f"drop them with {column_option('story_id', '')} to merge such rows."
            )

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


def _once_for_all_samples(references: tuple[str, ...]) -> tuple[str, ...]:
    """With several samples on each reference's row, every reference comes that many times."""
    counts = Counter(references)
    samples = gcd(*counts.values()) if len(counts) > 1 else 1
    return tuple(text for text, count in counts.items() for _ in range(count // samples))


def _check_samples_differ(groups: list[list[Matched]]) -> None:
    """A story's predictions may differ only where a reference or a seed tells its rows apart."""
    varied = [group for group in groups if len({entry.prediction for entry in group}) > 1]
    distinct = sum(len({(e.story.references, e.labels) for e in group}) for group in varied)
    if varied and 2 * distinct <= sum(map(len, varied)):
        first, *rest = varied[0]
        other = next(entry for entry in rest if entry.prediction != first.prediction)
        raise InputError(
            f"{other.place}: the same story has another prediction at {first.place}. "
            "Keep one, or tell them apart with a 'system' or a 'run' column."
        )
