"""Rows that hold several candidate endings for a story."""

from itertools import chain, repeat

from entscore.io.columns import Columns
from entscore.io.data import Data
from entscore.io.fields import Fields, as_number, is_missing, record_columns
from entscore.io.formats.reader import Source, by_label, read_rows, source_name
from entscore.io.predictions.matching import RawPrediction
from entscore.stories import Candidates, Story
from entscore.support.notes import Notes

_ROUNDING = 1e-3


def read_candidates(
    source: Source,
    data: Data,
    columns: Columns,
    notes: Notes,
    *,
    need_context: bool,
) -> list[tuple[Candidates, list[RawPrediction]]]:
    """The texts are as they were written, and come again as replies, to be checked."""
    table = read_rows(by_label(source, notes), columns, "candidates")
    rows = [Fields(row, columns, notes) for row in table]
    data.check_columns_used()
    record_columns(source_name(source, "candidates"), rows, notes)
    stories = [row.story() for row in rows]
    if all(story.context for story in stories):
        stories = list(map(data.complete, stories))
        data.holds_all(stories)
    elif data.was_named or (need_context and any(story.story_id for story in stories)):
        stories = [story if story.context else data.look_up(story) for story in stories]
    return [
        (candidates := _candidates(row, story), _replies(row, candidates))
        for row, story in zip(rows, stories, strict=True)
    ]


def _replies(row: Fields, candidates: Candidates) -> list[RawPrediction]:
    given = row.row.values.get("candidate_statuses")
    statuses = chain(map(str, given if isinstance(given, list) else []), repeat(""))
    return list(map(RawPrediction, candidates.texts, repeat(row.place), statuses))


def _candidates(row: Fields, story: Story) -> Candidates:
    row.require("candidates")
    given, logprobs = row.value("candidates"), row.value("logprobs")
    if not isinstance(given, list) or not given:
        raise row.error("candidates must be a list of one ending or more.")
    texts = tuple(row.as_written(text, "candidate") for text in given)
    if is_missing(logprobs) or logprobs == "":
        return Candidates(story, texts, None, row.flag("used_judge"))
    numbers = [as_number(value) for value in logprobs] if isinstance(logprobs, list) else [None]
    if None in numbers or len(numbers) != len(texts):
        raise row.error(f"logprobs must be {len(texts):,} finite numbers, one for each candidate.")
    known = tuple(number or 0.0 for number in numbers)
    if max(known) > _ROUNDING:
        raise row.error(
            f"logprobs holds {max(known):g}, but a log-probability is never above 0. "
            "If these are losses, negate them."
        )
    return Candidates(story, texts, known, row.flag("used_judge"))
