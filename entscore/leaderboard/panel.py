"""Scoring one system into an entry, under each of a board's judges."""

import re
import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from entscore.io.predictions.patches import make_patch
from entscore.leaderboard.entry import About, Entry, Scoring, Tables, Track
from entscore.leaderboard.rules import BoardRules
from entscore.metrics import BUILT_IN, choose_metrics
from entscore.scoring.measured import refuse_cut
from entscore.scoring.scorer import Scorer
from entscore.scoring.signature import comparison_key
from entscore.settings import Settings
from entscore.stories import Story, System
from entscore.support.hashing import SHORT, digest
from entscore.support.notes import Notes

SHORT_TRACK = 200
# Those that a judge allows make its tables' keys. Stored entries rely on this list.
KEY_METRICS = (
    *("bleu", "bertscore", "entscore", "hmean", "edit_f1", "edit_rate", "copy_rate"),
    *("leftover_rate", "new_error_rate"),
)
_Value = TypeVar("_Value")


class _Seat:
    """One judge of the panel, with the metrics that it allows."""

    def __init__(
        self, stories: Sequence[Story], rules: BoardRules, settings: Settings, notes: Notes
    ) -> None:
        wanted = choose_metrics([*KEY_METRICS, *rules.metrics])
        self.scorer = Scorer([m for m in wanted if not m.reads_sentences], settings)
        if self.scorer.judge.reads_sentences:
            self.scorer = Scorer(wanted, settings)
        self.metrics = self.scorer.computable(stories, notes, insist=True)
        described = self.scorer.judge.describe()
        self.judge, self.has_identity = described["judge"], bool(comparison_key({"": described}))
        self._stories, self._is_exact = stories, settings.float_format == "fp32"
        self._tracks: dict[int, Track] = {}

    def tracks(self, stories: int) -> list[Track]:
        counts = sorted({min(SHORT_TRACK, stories), stories})
        for count in set(counts) - self._tracks.keys():
            keyed = [name for name in self.metrics if name in KEY_METRICS]
            signature = self.scorer.signature(self._stories[:count], keyed, {})
            self._tracks[count] = Track(
                stories=count,
                is_full=count == len(self._stories),
                key=signature.key or _passing_key(),
                signature=str(signature),
            )
        return [self._tracks[count] for count in counts]

    def own_tables(self) -> set[str]:
        """The statistics that hold only under its judge or its precision."""
        own = {
            measure.name
            for measure, measurer in self.scorer.measurers(self.metrics).items()
            if measure.is_judged or ("precision" in measurer.options and not self._is_exact)
        }
        joined = [metric for metric in self.scorer.records(self.metrics) if metric.join]
        return own | {m.name for m in joined if own & {measure.name for measure in m.measures}}


class Panel:
    def __init__(
        self, stories: Sequence[Story], rules: BoardRules, settings: Settings, notes: Notes
    ) -> None:
        listed = [settings.with_judge(judge) for judge in rules.judges]
        if not listed or settings.judge not in (None, *rules.judges):
            listed.append(settings)
        seats = (_Seat(stories, rules, chosen, notes) for chosen in listed)
        self._seats = list({seat.tracks(len(stories))[0].key: seat for seat in seats}.values())
        self._notes, scorer = notes, self._seats[0].scorer
        functions = [name for name, metric in scorer.metrics.items() if metric not in BUILT_IN]
        keys = {name: comparison_key(scorer.describe([name])) for name in functions}
        self._functions = {name: key or _passing_key() for name, key in keys.items()}
        # The names of the functions, as judges or as metrics, that state no version.
        self.unversioned = [seat.judge for seat in self._seats if not seat.has_identity]
        self.unversioned += [name for name, key in keys.items() if not key]

    def keys(self, stories: int) -> set[str]:
        return {track.key for seat in self._seats for track in seat.tracks(stories)}

    def score(
        self,
        about: About,
        system: System,
        *,
        keep_edits: bool = False,
        before: Entry | None = None,
        pinned: Collection[str] = (),
    ) -> Entry:
        """All that `before` holds of these same predictions is kept, and not measured again.

        Only a judge without a version has its scores replaced, unless their key is `pinned`.
        """
        former = before.own_metrics if before else {}
        changed = {n for n in self._seats[0].metrics if former.get(n) != self._functions.get(n)}
        shared = _without(before.statistics, changed) if before else {}
        held = {scoring.keys[-1]: scoring for scoring in before.scorings} if before else {}
        scorings: list[Scoring] = []
        for seat in self._seats:
            tracks = seat.tracks(len(system.stories))
            kept = held.pop(tracks[-1].key, None)
            if kept:
                known = {**shared, **kept.statistics}
            else:
                known = _reusable(tracks[-1], shared, [*scorings, *held.values()])
                known = _without(known, seat.own_tables())
            is_checked = before is None and about.role == "system" and not about.forced
            tables = {**self._measure(seat, system, known, is_checked), **known}
            own = seat.own_tables()
            for name in tables:
                if name not in own and shared.setdefault(name, tables[name]) is not tables[name]:
                    own.add(name)
            scorings.append(
                Scoring(
                    judge=seat.judge,
                    has_identity=seat.has_identity,
                    tracks=kept.tracks if kept else tracks,
                    statistics={name: rows for name, rows in tables.items() if name in own},
                )
            )
        scorings += [
            scoring
            for key, scoring in held.items()
            if scoring.has_identity or scoring.judge not in self.unversioned or key in pinned
        ]
        patches = before.patches if before else None
        if keep_edits and patches is None:
            patches = list(map(make_patch, system.stories, system.predictions))  # type: ignore[arg-type]
        return Entry(
            **about.model_dump(include=set(About.model_fields)),
            predictions_hash=digest(system.predictions),
            own_metrics={**_without(former, changed), **self._functions},
            statistics=shared,
            scorings=scorings,
            patches=patches if keep_edits else None,
        )

    def _measure(self, seat: _Seat, system: System, held: Tables, is_checked: bool) -> Tables:
        missing = [m.name for m in seat.scorer.records(seat.metrics) if {*m.tables} - held.keys()]
        if not missing:
            return {}
        self._notes.inform(f"Scoring {system.name} under {seat.judge}: {', '.join(missing)}.")
        # The human rows are means over several endings, from which no other table follows.
        known = {} if system.role == "human" else held
        measured = seat.scorer.measure([system], missing, self._notes, known)
        if is_checked:
            refuse_cut(measured)
        return measured[0].statistics


def _passing_key() -> str:
    """For a function without a version, which compares with itself within one command only."""
    return secrets.token_hex(SHORT // 2)


def _reusable(track: Track, shared: Tables, scorings: Sequence[Scoring]) -> Tables:
    """An entry's statistics without its judges', and without a BERTScore of other settings."""

    def bertscore(signature: str) -> list[str]:
        return re.findall(r"\|bertscore:model=[^,]*([^|]*)", signature)

    for scoring in scorings:
        is_alike = bertscore(scoring.tracks[-1].signature) == bertscore(track.signature)
        if is_alike and "bertscore" not in scoring.statistics:
            return shared
    return _without(shared, {"bertscore"})


def _without(named: Mapping[str, _Value], names: Collection[str]) -> dict[str, _Value]:
    return {name: value for name, value in named.items() if name not in names}
