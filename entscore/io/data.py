"""A data set of stories, and matching rows to it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from entscore.errors import InputError
from entscore.io import downloads
from entscore.io.columns import Columns, list_names
from entscore.io.fields import Fields, record_columns
from entscore.io.formats.reader import Source, read_rows, source_name
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.spelling import column_option, option
from entscore.support.text import fingerprint, quoted

if TYPE_CHECKING:
    import datasets

DEFAULT_DATA = "test"
WHATIF = "whatif"
WHATIF_FILE = Path(__file__).parent.parent / "data" / "whatif.jsonl"
_TEXT_COLUMNS = ("premise", "initial", "counterfactual", "context", "original_ending")
_TIMETRAVEL_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9A-Z]{30}")


def locate(source: Source) -> Source:
    """The name of a published file becomes its path."""
    if not isinstance(source, str):
        return source
    if source == WHATIF:
        return WHATIF_FILE
    return downloads.pull(source) if source in downloads.FILES else source


def read_stories(source: Source, notes: Notes, columns: Columns | None = None) -> list[Story]:
    """One story for each row."""
    columns, stories = (columns or Columns()).for_data(), []
    rows = [Fields(row, columns, notes) for row in read_rows(locate(source), columns, "data")]
    for row in rows:
        stories.append(row.story())
        if not (stories[-1].context or stories[-1].references):
            raise InputError(
                f"{row.place}: no story here. A row of the data needs a premise and a "
                f"counterfactual, or references; this one has {list_names(row.row.values)}."
            )
    record_columns(source_name(source, "data"), rows, notes)
    return stories


def load_data(name: Source = DEFAULT_DATA) -> "datasets.Dataset":
    """The stories of a published data set, a file or a table, in the order that `eval` uses.

    The columns are story_id, premise, initial, counterfactual, context, original_ending,
    references and, for whatif, kind. A story without an id gets a hash of its text, which `eval`
    can look up too.
    """
    import datasets

    is_whatif = isinstance(name, str) and name == WHATIF
    stories = Data(name, Notes(), Columns(group="kind" if is_whatif else None)).stories
    table = {
        "story_id": [story.key for story in stories],
        **{column: [getattr(story, column) for story in stories] for column in _TEXT_COLUMNS},
        "references": [list(story.references) for story in stories],
    }
    if is_whatif:
        table["kind"] = [story.group for story in stories]
    text = datasets.Value("string")
    features = datasets.Features(dict.fromkeys(table, text), references=datasets.List(text))
    return datasets.Dataset.from_dict(table, features)


def merge_references(first: Story, again: Story) -> Story:
    """One story from two of its rows."""
    if (first.context, first.original_ending) != (again.context, again.original_ending):
        raise InputError(
            f"{again.place}: the id {quoted(again.story_id)} names another story at {first.place}. "
            "Give each story an id of its own."
        )
    return replace(first, references=first.references + again.references)


def check_same_premise(partial: Story, matched: Story) -> None:
    if not partial.premise:
        return
    own, theirs = fingerprint(partial.premise), fingerprint(matched.premise)
    if own not in theirs and theirs not in own:
        raise InputError(
            f"{partial.place}: its premise is not that of the story it was matched to, at "
            f"{matched.place}. Check {option('data')}, or name the rows' own stories with "
            f"{column_option('counterfactual')}."
        )


class Data:
    """The stories that rows without their own are looked up in. It is read on first use."""

    def __init__(self, source: Source, notes: Notes, columns: Columns | None = None) -> None:
        self.was_named = source is not None
        self._source = source if self.was_named else DEFAULT_DATA
        self.name = source_name(self._source, "the data")
        self._notes, self._columns = notes, columns or Columns()
        self._has_lent = False

    @cached_property
    def by_key(self) -> dict[str, Story]:
        merged: dict[str, Story] = {}
        for story in read_stories(self._source, self._notes, self._columns):
            key = story.key
            merged[key] = merge_references(merged[key], story) if key in merged else story
        return merged

    @cached_property
    def stories(self) -> Sequence[Story]:
        return list(self.by_key.values())

    def lacks_story(self, story: Story) -> bool:
        """Whether a row has to be looked up. References are a story if nothing points to data."""
        points_to_data = self.was_named or bool(_TIMETRAVEL_ID.fullmatch(story.story_id))
        return not story.context and (points_to_data or not story.references)

    def check_columns_used(self) -> None:
        """A name that `--column` gave and the rows lack may be one of the data's."""
        if self._columns.unused and self.was_named:
            _ = self.by_key
        self._columns.check_all_used()

    def look_up(self, partial: Story) -> Story:
        if not partial.story_id:
            raise InputError(
                f"{partial.place}: this row has neither a story_id nor a counterfactual. Add one."
            )
        try:
            known = self.by_key
        except InputError as error:
            raise InputError(f"{error}\n{partial.place} has to be looked up there.") from error
        # A table with one empty id writes all the other whole numbers as 1.0.
        story = known.get(partial.story_id) or known.get(
            re.sub(r"^(\d+)\.0+$", r"\1", partial.story_id)
        )
        if story is None:
            raise InputError(
                f"{partial.place}: the story_id {quoted(partial.story_id)} is not in {self.name}. "
                f"Name the right stories with {option('data')}, or the right column with "
                f"{column_option('story_id')}, or drop the ids with "
                f"{column_option('story_id', '')}."
            )
        check_same_premise(partial, story)
        return replace(story, group=partial.group) if partial.group else story

    def find(self, story: Story) -> Story | None:
        """The data's copy of a row's own story, whatever its case, spacing and punctuation."""
        found = self._by_context.get(fingerprint(story.context), [])
        if len(found) > 1:
            ending = fingerprint(story.original_ending)
            found = [other for other in found if other.story_id == story.story_id != ""] or [
                other for other in found if fingerprint(other.original_ending) == ending
            ]
        return found[0] if found else None

    @cached_property
    def _by_context(self) -> dict[str, list[Story]]:
        stories: dict[str, list[Story]] = {}
        for story in self.stories:
            stories.setdefault(fingerprint(story.context), []).append(story)
        return stories

    def complete(self, story: Story) -> Story:
        """A row's story, with what it lacks taken from the data."""
        return self.look_up(story) if self.lacks_story(story) else self.with_references(story)

    def with_references(self, story: Story) -> Story:
        if story.references or not self.was_named or not (found := self.find(story)):
            return story
        self._has_lent = True
        return replace(
            story,
            initial=story.initial or found.initial,
            original_ending=story.original_ending or found.original_ending,
            references=found.references,
        )

    def note_overruled(self, partials: Iterable[Story]) -> None:
        if any(story.references or story.original_ending for story in partials):
            self._notes.add(
                f"Rows were looked up in {self.name}, whose references and original endings were "
                "used in place of the rows' own."
            )

    def holds_all(self, stories: Iterable[Story]) -> bool:
        """Whether rows that hold their own stories hold the named data's. If not, that is noted."""
        if not self.was_named:
            return False
        known = {repr(story.content) for story in self.stories}
        if all(repr(story.content) in known for story in stories):
            return True
        if not self._has_lent:
            self._notes.add(
                f"The rows hold stories of their own, so those in {self.name} were not used. "
                "Only rows without a counterfactual or without references are looked up."
            )
        return False
