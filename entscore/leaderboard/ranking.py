"""Entries to ranked tables. It needs no model and no data."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from entscore.leaderboard.entry import Entry, Scoring, Track
from entscore.leaderboard.rules import BoardRules
from entscore.metrics import built_in, hmean
from entscore.metrics.base import Metric
from entscore.metrics.own import column_metric
from entscore.scoring.comparison import Comparison, Resampling
from entscore.stats.arrays import Estimate, Floats
from entscore.stats.resampling import resamples_needed

_LEAST_RESAMPLES = 2000


@dataclass(frozen=True)
class Standing:
    """`scores` lacks the metrics that the entry was not scored with."""

    entry: Entry
    rank: int | None
    scores: dict[str, Estimate]
    beats_copy: bool | None
    beats_controls: bool | None


@dataclass(frozen=True)
class Group:
    """The entries that share a comparison key."""

    track: Track
    judge: str
    columns: list[Metric]
    rows: list[Standing]

    @property
    def title(self) -> str:
        return f"{'All' if self.track.is_full else 'The first'} {self.track.stories:,} stories"

    @property
    def judged_by(self) -> str:
        """One judge has a table for each precision. An entry states that only in its signature."""
        precisions = re.findall(r"\|entscore:[^|]*,precision=(?!fp32)(\w+)", self.signature)
        return " in ".join([self.judge, *precisions])

    @property
    def signature(self) -> str:
        return self.track.signature

    @property
    def verdict(self) -> str:
        if not any(row.entry.role == "copy" for row in self.rows):
            return "The copied ending has not been scored under this key."
        failing = "; ".join(row.entry.name for row in self.rows if row.beats_copy is False)
        verdict = f"Not significantly better than the copied ending on HMean: {failing or 'none'}."
        best = next(row.entry for row in self.rows if row.entry.role in ("copy", "control"))
        if best.role == "copy":
            return verdict
        failing = "; ".join(row.entry.name for row in self.rows if row.beats_controls is False)
        return f"{verdict} Nor than the best control, '{best.name}': {failing or 'none'}."


def rank_entries(entries: Iterable[Entry], rules: BoardRules) -> list[Group]:
    members: dict[str, list[tuple[Track, Scoring, Entry]]] = {}
    for entry in entries:
        for scoring in entry.scorings:
            for track in scoring.tracks:
                held = members.setdefault(track.key, [])
                # A baseline can have a file for each set of judges, and those sets can overlap.
                if all((e.name, e.role) != (entry.name, entry.role) for _, _, e in held):
                    held.append((track, scoring, entry))

    def place(group: Group) -> tuple[int, int, int]:
        names = (group.judge, group.judge.removesuffix("-v1"))
        listed = [judge.rpartition(":")[2] in names for judge in rules.judges]
        return [*listed, True].index(True), -group.track.stories, -len(group.rows)

    return sorted((_rank(scored, rules) for scored in members.values()), key=place)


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
    # The plot's axes and the ranking are scored whichever columns are shown.
    always = {metric: range(len(entries)) for metric in ("hmean", "bleu", "entscore")}
    estimated = [*columns, *((built_in()[name], holders) for name, holders in always.items())]
    scores = [
        {m.name: comparison.estimate(index, m) for m, holders in estimated if index in holders}
        for index in range(len(entries))
    ]
    order = sorted(range(len(entries)), key=lambda i: (-scores[i]["hmean"].value, entries[i].name))
    ranked = [index for index in order if entries[index].role != "human"]
    better = {
        base: comparison.better_than(base, [i for i in ranked if i != base], hmean.METRIC)
        for base in ranked
    }

    def beats_best(index: int, *roles: str) -> bool | None:
        best = next((i for i in ranked if entries[i].role in roles), None)
        is_rival = best is not None and entries[index].role not in (*roles, "human")
        return index in better[best or 0] if is_rival else None

    ranks = rank_groups(ranked, better)
    rows = [
        Standing(
            entries[i],
            ranks.get(i),
            scores[i],
            beats_best(i, "copy"),
            beats_best(i, "copy", "control"),
        )
        for i in order
    ]
    return Group(track, first.judge, [metric for metric, _ in columns], rows)


def _columns(
    entries: Sequence[Entry], tables: Sequence[Mapping[str, Floats]], rules: BoardRules
) -> list[tuple[Metric, list[int]]]:
    """Each metric that the board shows, with the entries that hold it."""
    known, columns = built_in(), []
    own = Counter(version for entry in entries for version in entry.own_metrics.items())
    for metric in (
        known[name] for name in dict.fromkeys(["hmean", *rules.metrics]) if name in known
    ):
        holders = [i for i, held in enumerate(tables) if held.keys() >= set(metric.tables)]
        columns.append((metric, [i for i in holders if metric.name not in entries[i].own_metrics]))
    # Two versions of a function do not compare, so a column has the most common one.
    for (name, source), _ in own.most_common():
        if not any(metric.name == name and holders for metric, holders in columns):
            holders = [
                i for i, entry in enumerate(entries) if entry.own_metrics.get(name) == source
            ]
            columns.append((column_metric(name), holders))
    return [(metric, holders) for metric, holders in columns if holders]
