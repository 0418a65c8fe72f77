"""Entries to ranked tables. It needs no model and no data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from entscore.leaderboard.entry import Entry, Track
from entscore.scoring.comparison import Comparison, Resampling
from entscore.stats.arrays import Estimate

SHOWN = ("hmean", "bleu", "entscore", "bertscore", "edit_f1", "edit_rate", "copy_rate")
LEVEL = 0.05
# Enough for a p-value to stay under the level after Holm's correction for a hundred systems.
_RESAMPLING = Resampling(resamples=2000)


@dataclass(frozen=True)
class Standing:
    entry: Entry
    rank: int | None
    scores: dict[str, Estimate]
    beats_copy: bool | None


@dataclass(frozen=True)
class Group:
    """The entries that share a comparison key."""

    track: Track
    rows: list[Standing]

    @property
    def title(self) -> str:
        return f"{'All' if self.track.is_full else 'The first'} {self.track.stories:,} stories"

    @property
    def signature(self) -> str:
        return self.track.signature

    @property
    def verdict(self) -> str:
        if not any(row.entry.role == "copy" for row in self.rows):
            return "The copied ending has not been scored under this key."
        failing = [row.entry.name for row in self.rows if row.beats_copy is False]
        listed = "; ".join(failing) or "none"
        return f"Not significantly better than the copied ending on HMean: {listed}."


def rank_entries(entries: Iterable[Entry]) -> list[Group]:
    members: dict[str, list[tuple[Track, Entry]]] = {}
    for entry in entries:
        for track in entry.tracks:
            members.setdefault(track.key, []).append((track, entry))
    groups = [_rank(pairs[0][0], [entry for _, entry in pairs]) for pairs in members.values()]
    return sorted(groups, key=lambda group: (-group.track.stories, -len(group.rows)))


def _rank(track: Track, entries: Sequence[Entry]) -> Group:
    tables = [
        {name: np.array(rows[: track.stories], float) for name, rows in entry.statistics.items()}
        for entry in entries
    ]
    comparison = Comparison(tables, SHOWN, _RESAMPLING)
    ranked = [index for index, entry in enumerate(entries) if entry.role != "human"]

    def better_than(base: int) -> set[int]:
        others = [index for index in ranked if index != base]
        gaps = zip(others, comparison.differences(base, others, "hmean"), strict=True)
        return {index for index, gap in gaps if gap.value > 0 and gap.p < LEVEL}

    better = {index: better_than(index) for index in ranked}
    copy = next((index for index in ranked if entries[index].role == "copy"), None)
    rows = [
        Standing(
            entry,
            1 + len(better[index]) if index in better else None,
            {name: comparison.estimate(index, name) for name in SHOWN},
            index in better[copy] if copy not in (None, index) and index in better else None,
        )
        for index, entry in enumerate(entries)
    ]
    return Group(track, sorted(rows, key=lambda row: (-row.scores["hmean"].value, row.entry.name)))
