"""The runs of one system: in a list of sources, or in one file."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from entscore.errors import InputError
from entscore.io.data import Data
from entscore.io.formats.objects import are_whole_endings
from entscore.io.formats.reader import Source, as_list
from entscore.io.nested import chat_reply
from entscore.io.predictions.matching import Matched

_FILE_NAME = re.compile(r"\S+\.(?:jsonl?|ndjson|[ct]sv|txt|xlsx|parquet|gz)", re.IGNORECASE)


def listed_runs(source: Source) -> list[Source]:
    """The runs in a list of them. Any other source is one run."""
    if getattr(source, "ndim", 0) == 2 and hasattr(source, "tolist"):
        source = source.tolist()
    is_listed = isinstance(source, list | tuple) and source and all(map(_is_run, source))
    return list(source) if is_listed else [source]


def _is_run(item: Any) -> bool:
    """Anything but an ending, a row, or the sentences of one ending."""
    if isinstance(item, str):
        return bool(_FILE_NAME.fullmatch(item)) or os.path.isfile(item)
    if isinstance(item, Mapping):
        item = chat_reply(item.get("prediction", item.get("predictions")))
    if isinstance(item, os.PathLike) or hasattr(item, "columns") or hasattr(item, "features"):
        return True
    is_list = isinstance(item, Iterable) and not isinstance(item, str | bytes | Mapping)
    return is_list and are_whole_endings(as_list(item, "predictions"))


def split_runs(
    entries: list[Matched], data: Data, limit: int | None, *, samples_are_runs: bool
) -> dict[str, list[Matched]]:
    """A file's rows by run. With no column that tells a story's rows apart, the one run is ""."""
    columns = zip(*(entry.labels for entry in entries), strict=False)
    telling = [labels for labels in columns if _tells_apart(entries, labels, data, limit)]
    samples = tuple(entry.sample for entry in entries)
    has_samples = _tells_apart(entries, samples, data, limit)
    if has_samples and samples_are_runs:
        telling.append(samples)
    runs: dict[str, list[Matched]] = {}
    for entry, *labels in zip(entries, *telling, strict=True):
        if entry.sample and not has_samples:
            entry = entry._replace(labels=(*entry.labels, entry.sample), sample="")
        runs.setdefault("/".join(labels), []).append(entry)
    if has_samples and len(runs) > 1 and not samples_are_runs:
        _check_complete(runs)
    return runs


def _tells_apart(
    entries: list[Matched], labels: Sequence[str], data: Data, limit: int | None
) -> bool:
    """Whether the stories come again under each label."""
    sizes = Counter(labels)
    if len(sizes) == 1:
        return False
    if all(not entry.story.story_id and data.lacks_story(entry.story) for entry in entries):
        # Rows are matched by position, so only their count shows that stories come again.
        is_longer = len(entries) > len(data.stories) and len(sizes) < len(entries)
        return is_longer or (len(entries) < len(data.stories) and {*sizes.values()} == {limit})
    stories: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for entry, label in zip(entries, labels, strict=True):
        stories[entry.story.key][label].update(entry.story.references)
    # Runs share their labels and their references. Otherwise the rows are one run's samples.
    repeated = [runs for runs in stories.values() if len(runs) > 1]
    alike = sum(len({*map(frozenset, runs.values())}) == 1 for runs in repeated)
    return 2 * alike > len(repeated) and 2 * max(map(len, repeated)) > len(sizes)


def _check_complete(runs: Mapping[str, list[Matched]]) -> None:
    shortest, longest = (choose(runs, key=lambda run: len(runs[run])) for choose in (min, max))
    if len(runs[shortest]) < len(runs[longest]):
        raise InputError(
            f"{runs[shortest][0].replies[0].place}: the run {shortest} has "
            f"{len(runs[shortest]):,} rows, and the run {longest} has {len(runs[longest]):,}. "
            "Give every run the same stories and as many samples, or leave that run out."
        )
