"""Entries to ranked tables. It needs no model and no data."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from entscore.leaderboard.entry import Entry, Scoring, Track
from entscore.leaderboard.rules import BoardRules
from entscore.metrics import built_in, hmean
from entscore.metrics.base import Metric
from entscore.metrics.own import column_metric
from entscore.scoring.comparison import Comparison, Resampling, Statistics
from entscore.stats.arrays import Estimate
from entscore.stats.resampling import resamples_needed

_LEAST_RESAMPLES = 2000
_CONTROLS = ("copy", "control")
# An entry states these two only in its signature.
_LANGUAGE_MODEL = re.compile(r"\|entscore:[^|]*,model=([^,|]+)")
_PRECISION = re.compile(r"\|entscore:[^|]*,precision=(?!fp32)(\w+)")


@dataclass(frozen=True)
class Standing:
    """`scores` lacks the metrics that the entry was not scored with."""

    entry: Entry
    rank: int | None
    scores: dict[str, Estimate]
    beats_copy: bool | None
    beats_controls: bool | None

    @property
    def beats(self) -> str:
        return {True: "yes", False: "no", None: ""}[self.beats_controls]


@dataclass(frozen=True)
class Group:
    """The entries that share a comparison key."""

    track: Track
    judge: str
    judged_by: str
    title: str
    columns: list[Metric]
    rows: list[Standing]

    @property
    def signature(self) -> str:
        return self.track.signature

    @property
    def verdict(self) -> str:
        for row in self.rows:
            if row.entry.role in _CONTROLS:
                score = row.scores["hmean"].value
                return f"The best control is '{row.entry.name}', with an HMean of {score:.1f}."
        return "No control has been scored under this key."


def rank_entries(entries: Iterable[Entry], rules: BoardRules) -> list[Group]:
    """The first group is the full track of the judge that the board opens on."""
    members: dict[str, list[tuple[Track, Scoring, Entry]]] = {}
    for entry in entries:
        for scoring in entry.scorings:
            if any(_names(judge, scoring.judge) for judge in rules.hidden_judges):
                continue
            for track in scoring.tracks:
                held = members.setdefault(track.key, [])
                # A baseline can have a file for each length, and they share the short track.
                if all((e.name, e.role) != (entry.name, entry.role) for _, _, e in held):
                    held.append((track, scoring, entry))
    groups = _told_apart([_rank(scored, rules) for scored in members.values()])
    judges = list(dict.fromkeys(group.judged_by for group in groups))

    def place(group: Group) -> tuple[int, ...]:
        listed = [*(_names(judge, group.judge) for judge in rules.judges), True].index(True)
        is_rounded = bool(_PRECISION.search(group.signature))
        rows = max(len(other.rows) for other in groups if other.judged_by == group.judged_by)
        within = -group.track.stories, -len(group.rows)
        return listed, is_rounded, -rows, judges.index(group.judged_by), *within

    return sorted(groups, key=place)


def _names(listed: str, judge: str) -> bool:
    return listed.rpartition(":")[2] in (judge, judge.removesuffix("-v1")) or listed == judge


def _told_apart(groups: list[Group]) -> list[Group]:
    """Two judges can have one name, and two tracks one size."""

    def identity(group: Group) -> str:
        return "".join(re.findall(r"\|entscore:[^|]*", group.signature))

    def name(group: Group) -> str:
        alike = list(dict.fromkeys(identity(g) for g in groups if g.judged_by == group.judged_by))
        number = alike.index(identity(group))
        return f"{group.judged_by} ({number + 1})" if number else group.judged_by

    named = [replace(group, judged_by=name(group)) for group in groups]
    counts = Counter((group.judged_by, group.title) for group in named)
    return [
        replace(g, title=f"{g.title} (key {g.track.key})")
        if counts[g.judged_by, g.title] > 1
        else g
        for g in named
    ]


def rank_groups(order: Sequence[int], better: Mapping[int, set[int]]) -> dict[int, int]:
    """Going down, a new rank begins at the first that is worse than one of the current rank."""
    ranks: dict[int, int] = {}
    rank = 1
    for index in order:
        rank += any(ranks.get(rival) == rank for rival in better[index])
        ranks[index] = rank
    return ranks


def _rank(scored: Sequence[tuple[Track, Scoring, Entry]], rules: BoardRules) -> Group:
    (track, first, _), entries = scored[0], [entry for _, _, entry in scored]
    tables = [
        {name: rows[: track.stories] for name, rows in entry.tables(scoring).items()}
        for _, scoring, entry in scored
    ]
    resamples = max(_LEAST_RESAMPLES, resamples_needed(len(entries)))
    comparison = Comparison([[own] for own in tables], Resampling(resamples))
    columns = _columns(entries, tables, rules)
    # board.json has every score that an entry holds, whichever columns are shown.
    estimated = [*((m, _holders(m, entries, tables)) for m in built_in().values()), *columns]
    scores = [
        {m.name: comparison.estimate(index, m) for m, holders in estimated if index in holders}
        for index in range(len(entries))
    ]
    order = sorted(range(len(entries)), key=lambda i: (-scores[i]["hmean"].value, entries[i].name))
    tested = [index for index in order if entries[index].role != "human"]
    better = {
        base: comparison.better_than(base, [i for i in tested if i != base], hmean.METRIC)
        for base in tested
    }

    def beats_best(index: int, *roles: str) -> bool | None:
        best = next((i for i in tested if entries[i].role in roles), None)
        if best is None or entries[index].role in (*roles, "human"):
            return None
        return index in better[best]

    ranks = rank_groups([index for index in order if entries[index].role == "system"], better)
    rows = [
        Standing(
            entries[i], ranks.get(i), scores[i], beats_best(i, "copy"), beats_best(i, *_CONTROLS)
        )
        for i in order
    ]
    judge = " ".join([first.judge, *_LANGUAGE_MODEL.findall(track.signature)])
    judged_by = " in ".join([judge, *_PRECISION.findall(track.signature)])
    title = f"{'All' if track.is_full else 'The first'} {track.stories:,} stories"
    return Group(track, first.judge, judged_by, title, [metric for metric, _ in columns], rows)


def _holders(metric: Metric, entries: Sequence[Entry], tables: Sequence[Statistics]) -> list[int]:
    return [
        index
        for index, (entry, held) in enumerate(zip(entries, tables, strict=True))
        if held.keys() >= set(metric.tables) and metric.name not in entry.own_metrics
    ]


def _columns(
    entries: Sequence[Entry], tables: Sequence[Statistics], rules: BoardRules
) -> list[tuple[Metric, list[int]]]:
    """Each metric that the board shows, with the entries that hold it."""
    known, listed = built_in(), dict.fromkeys(["hmean", *rules.metrics])
    columns = [(known[n], _holders(known[n], entries, tables)) for n in listed if n in known]
    own = Counter(version for entry in entries for version in entry.own_metrics.items())
    # Two versions of a function do not compare, so a column has the most common one.
    for (name, identity), _ in own.most_common():
        if not any(metric.name == name and holders for metric, holders in columns):
            holders = [
                i for i, entry in enumerate(entries) if entry.own_metrics.get(name) == identity
            ]
            columns.append((column_metric(name), holders))
    return [(metric, holders) for metric, holders in columns if holders]
