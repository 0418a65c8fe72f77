"""The runs of one system: in a list of sources, or in one file."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from entscore.io.columns import Columns
from entscore.io.data import Data
from entscore.io.formats.objects import are_whole_endings, has_ids_as_keys, rows_within
from entscore.io.formats.reader import Source, as_list
from entscore.io.predictions.matching import Matched

_FILE_NAME = re.compile(r"\S+\.(?:jsonl?|ndjson|[ct]sv|txt|xlsx|parquet|gz)", re.IGNORECASE)


def listed_runs(source: Source, columns: Columns, data: Data, limit: int | None) -> list[Source]:
    """The runs in a list of them. Any other source is one run."""
    source = (
        source.tolist() if getattr(source, "ndim", 0) == 2 and hasattr(source, "tolist") else source
    )
    if not isinstance(source, list | tuple) or not source:
        return [source]
    lists = []
    for item in source:
        if not _is_table(item, columns):
            if isinstance(item, str | bytes | Mapping) or not isinstance(item, Iterable):
                return [source]
            lists.append(as_list(item, "predictions"))
    if len(lists) < len(source) or any(isinstance(v, dict | list) for v in lists[0]):
        return list(source)
    # Lists of strings are each a run's endings, or each one ending's sentences.
    counts = {len(data.stories), limit}
    fit_as_runs, fit_as_endings = {*map(len, lists)} <= counts, len(lists) in counts
    if are_whole_endings(lists[0]):
        return list(source) if fit_as_runs or not fit_as_endings else [source]
    is_runs = fit_as_runs and not fit_as_endings and len(lists) < len(lists[0])
    return list(source) if is_runs else [source]


def _is_table(item: Any, columns: Columns) -> bool:
    if isinstance(item, str):
        return bool(_FILE_NAME.fullmatch(item)) or os.path.isfile(item)
    if isinstance(item, Mapping):
        if any(isinstance(value, str) for value in item.values()):
            return has_ids_as_keys(item) and not columns.count_known(item)
        listed = {k: v for k, v in item.items() if isinstance(v, list) or hasattr(v, "iloc")}
        lists = {str(key): as_list(values, key) for key, values in listed.items()}
        is_even = len(lists) == len(item) and len({*map(len, lists.values())}) == 1
        return is_even and rows_within(lists, columns) is not None
    return isinstance(item, os.PathLike) or hasattr(item, "columns") or hasattr(item, "features")


def split_runs(entries: list[Matched], data: Data, limit: int | None) -> dict[str, list[Matched]]:
    """A file's rows by run. With no column that tells a story's rows apart, the one run is ""."""
    width = min(len(entry.labels) for entry in entries)
    telling = [column for column in range(width) if _tells_runs(entries, column, data, limit)]
    runs: dict[str, list[Matched]] = {}
    for entry in entries:
        runs.setdefault("/".join(entry.labels[column] for column in telling), []).append(entry)
    return runs


def _tells_runs(entries: list[Matched], column: int, data: Data, limit: int | None) -> bool:
    sizes = Counter(entry.labels[column] for entry in entries)
    if len(sizes) == 1:
        return False
    if all(not entry.story.story_id and data.lacks_story(entry.story) for entry in entries):
        # Rows are matched by position, so only their count shows that stories come again.
        is_longer = len(entries) > len(data.stories) and len(sizes) < len(entries)
        return is_longer or (len(entries) < len(data.stories) and {*sizes.values()} == {limit})
    stories: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for entry in entries:
        stories[entry.story.key][entry.labels[column]].update(entry.story.references)
    # Runs share their labels and their references. Otherwise the rows are one run's samples.
    repeated = [runs for runs in stories.values() if len(runs) > 1]
    alike = sum(len({*map(frozenset, runs.values())}) == 1 for runs in repeated)
    return 2 * alike > len(repeated) and max(map(len, repeated)) == len(sizes)
