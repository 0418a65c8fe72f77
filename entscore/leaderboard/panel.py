"""Scoring one system into an entry, under each of a board's judges."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from entscore.io.predictions.patches import make_patch
from entscore.leaderboard.entry import About, Entry, Scoring, Tables, Track
from entscore.leaderboard.rules import BoardRules
from entscore.metrics import DEFAULTS, built_in, choose_metrics
from entscore.scoring.baselines import human_entrant
from entscore.scoring.scorer import Entrant, Scorer
from entscore.settings import Settings
from entscore.stats.arrays import Floats
from entscore.stories import Story, System
from entscore.support.hashing import digest
from entscore.support.notes import Notes

SHORT_TRACK = 200


class Panel:
    def __init__(
        self, stories: Sequence[Story], rules: BoardRules, settings: Settings, notes: Notes
    ) -> None:
        self._stories, self._notes = stories, notes
        listed = [replace(settings, judge=judge, judge_label=None) for judge in rules.judges]
        chosen = [*listed, settings] if settings.judge or not listed else listed
        metrics = choose_metrics([*DEFAULTS, *rules.metrics])
        scorers = [Scorer(metrics, judged) for judged in chosen]
        scorers[0].computable(stories, notes, insist=True)
        self._scorers = list({self._tracks(s, len(stories))[0].key: s for s in scorers}.values())
        own = [metric.name for metric in metrics if metric not in built_in().values()]
        self._own = {name: part["source"] for name, part in scorers[0].describe(own).items()}

    def keys(self, stories: int) -> set[str]:
        return {track.key for scorer in self._scorers for track in self._tracks(scorer, stories)}

    def score(
        self, about: About, system: System, *, keep_edits: bool, before: Entry | None = None
    ) -> Entry:
        """Whatever `before` holds of these same predictions is kept, and not measured again."""
        is_human, count = about.role == "human", len(system.stories)
        entrant = human_entrant(system.stories) if is_human else Entrant.of(system)
        keys = self.keys(count)
        # A key in common shows that the stories and the settings are the same.
        kept = {s.keys[-1]: s for s in (before.scorings if before else []) if s.keys[-1] in keys}
        shared = self._current(before) if before and kept else {}
        former = {n: v for n, v in (before.own_metrics if before else {}).items() if n in shared}
        scorings = []
        for scorer in self._scorers:
            tracks = self._tracks(scorer, count)
            judged = dict(kept[tracks[-1].key].statistics) if tracks[-1].key in kept else {}
            for name, rows in self._measure(scorer, entrant, {**shared, **judged}).items():
                is_judged = name in scorer.metrics and scorer.uses_judge([name])
                (judged if is_judged else shared).setdefault(name, rows)
            judge = scorer.describe(["entscore"])["entscore"]["judge"]
            scorings.append(Scoring(judge=judge, tracks=tracks, statistics=judged))
        patches = list(map(make_patch, system.stories, system.predictions)) if keep_edits else None
        return Entry(
            **about.model_dump(include=set(About.model_fields)),
            predictions_hash=digest(entrant.system.predictions),
            own_metrics={**former, **self._own},
            statistics=shared,
            scorings=scorings,
            patches=patches,  # type: ignore[arg-type]
        )

    def _current(self, entry: Entry) -> Tables:
        """Its statistics, but for those that the board now takes from another function."""
        outdated = {
            name
            for name in self._scorers[0].metrics
            if entry.own_metrics.get(name) != self._own.get(name)
        }
        return {name: rows for name, rows in entry.statistics.items() if name not in outdated}

    def _measure(self, scorer: Scorer, entrant: Entrant, held: Tables) -> Tables:
        missing = [n for n, metric in scorer.metrics.items() if set(metric.tables) - held.keys()]
        if not missing:
            return {}
        # The human rows are means over several endings, from which no other table follows.
        known = {n: np.array(rows, float) for n, rows in held.items() if entrant.role != "human"}
        return _stored(scorer.measure([entrant], missing, self._notes, known)[0].statistics)

    def _tracks(self, scorer: Scorer, stories: int) -> list[Track]:
        tracks = []
        for count in sorted({min(SHORT_TRACK, stories), stories}):
            signature = scorer.signature(self._stories[:count], DEFAULTS, {})
            is_full = count == len(self._stories)
            tracks.append(
                Track(stories=count, is_full=is_full, key=signature.key, signature=str(signature))
            )
        return tracks


def _stored(tables: Mapping[str, Floats]) -> Tables:
    return {
        name: [[int(v) if v.is_integer() else v for v in row] for row in table.round(6).tolist()]
        for name, table in tables.items()
    }
