"""Testing a judge: labelled endings, the four pairs, tricks, and contrasts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from entscore.analysis.changed_sentences import changed_auc
from entscore.analysis.contrasts import score_contrasts
from entscore.analysis.labelled_audit import Agreement, agreement_by_source
from entscore.analysis.tricks import Figures, Search, score_tricks, search_affixes, told_as
from entscore.errors import InputError
from entscore.io.data import DEFAULT_DATA, WHATIF, read_stories
from entscore.io.labelled import labelled_among
from entscore.judge.pairs import KINDS, check_complete, contradicts_itself, four_pairs
from entscore.judge.verdict import Judge
from entscore.scoring.comparison import Resampling
from entscore.scoring.scorer import Scorer
from entscore.scoring.signature import Signature, describe_stories
from entscore.settings import Settings
from entscore.stats.arrays import Estimate
from entscore.stats.classification import quality_intervals, share_interval
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.spelling import option

SCHEMA = 1
PARTS = ("labelled", "pairs", "tricks", "contrasts")


@dataclass(frozen=True)
class AuditPlan:
    """`parts` are those that were named. With none, each that suits the data is run."""

    data: str | None
    limit: int | None
    parts: Collection[str]
    # Endings by other people's systems, whose labels are stored without their text.
    outputs: Sequence[str]
    trick_limit: int
    search: bool
    search_data: str | None
    resampling: Resampling


@dataclass
class Audit:
    """A part that was not run is empty."""

    stories: int
    signature: Signature
    warnings: list[str]
    labelled: dict[str, Agreement] = field(default_factory=dict)
    quality: dict[str, Estimate] = field(default_factory=dict)
    kinds: dict[str, Estimate] = field(default_factory=dict)
    pairs: int = 0
    trick_stories: int = 0
    tricks: Figures = field(default_factory=dict)
    blind_edits: Figures = field(default_factory=dict)
    search: Search | None = None
    contrasts: dict[str, Agreement] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        def plain(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
            return {name: estimate._asdict() for name, estimate in estimates.items()}

        def counted(rows: Mapping[str, Agreement], unit: str) -> dict[str, Any]:
            return {name: {unit: row.size, **plain(row.figures)} for name, row in rows.items()}

        return {
            "schema": SCHEMA,
            "signature": str(self.signature),
            "stories": self.stories,
            "labelled": counted(self.labelled, "endings"),
            "pairs": self.pairs,
            "quality": plain(self.quality),
            "kinds": plain(self.kinds),
            "trick_stories": self.trick_stories,
            "tricks": {name: plain(scores) for name, scores in self.tricks.items()},
            "blind_edits": {name: plain(scores) for name, scores in self.blind_edits.items()},
            "search": self.search and self.search._asdict(),
            "contrasts": counted(self.contrasts, "stories"),
            "warnings": self.warnings,
        }


def audit(plan: AuditPlan, settings: Settings, notes: Notes) -> Audit:
    options, parts = plan.resampling, set(plan.parts or PARTS)
    if not plan.parts and plan.data not in (None, DEFAULT_DATA, WHATIF):
        parts.remove("contrasts")
    stories = _stories(plan, notes)
    among = _stories_for_search(plan, notes) if plan.search and "tricks" in parts else None
    check_complete([*stories, *(among or ())])
    labelled = labelled_among(stories, plan.outputs) if "labelled" in parts else []
    if not labelled and ("labelled" in plan.parts or plan.outputs):
        raise InputError("No labelled ending is audited: those are of dev and test stories.")
    scorer = Scorer("bleu,entscore,hmean", settings)
    judge = scorer.judge
    data = describe_stories(stories, {"context", "original_ending", "references"})
    draws = {"resamples": str(options.resamples), "seed": str(options.seed)}
    signature = Signature({"data": data, "entscore": judge.describe()}, {"intervals": draws})
    result = Audit(len(stories), signature, notes.messages)
    if labelled:
        result.labelled = agreement_by_source(labelled, judge, options, notes)
    if "pairs" in parts:
        # Some stories of whatif are meant to keep their ending, so the four labels do not hold.
        paired = [s for s in stories if plan.data != WHATIF or not contradicts_itself(s)]
        result.pairs = len(KINDS) * len(paired)
        result.quality, result.kinds = _four_pairs(paired, judge, options, notes)
    if "tricks" in parts:
        tried = stories[: plan.trick_limit]
        result.trick_stories = len(tried)
        result.search = None if among is None else _search(among, tried, judge, notes)
        result.tricks, result.blind_edits = score_tricks(
            stories, plan.trick_limit, result.search, scorer, options, notes
        )
    if "contrasts" in parts:
        result.contrasts = score_contrasts(judge, plan.limit, options, notes)
    return result


def _stories(plan: AuditPlan, notes: Notes) -> list[Story]:
    if set(plan.parts) == {"contrasts"}:
        if plan.data not in (None, WHATIF):
            raise InputError(f"The contrasts are those of {WHATIF}. Drop {option('data')}.")
        return read_stories(WHATIF, notes)[: plan.limit]
    try:
        stories = read_stories(plan.data or DEFAULT_DATA, notes)[: plan.limit]
    except InputError as error:
        if plan.data:
            raise
        raise InputError(f"{error}\n{option('data', WHATIF)} needs no download.") from error
    if len(set(map(told_as, stories))) < 2:
        raise InputError("An audit needs two different stories or more.")
    return stories


def _stories_for_search(plan: AuditPlan, notes: Notes) -> list[Story]:
    """By default dev for the test set, and for any other data its own stories."""
    if plan.search_data or plan.data not in (None, DEFAULT_DATA):
        return read_stories(plan.search_data or plan.data, notes)
    try:
        return read_stories("dev", notes)
    except InputError as error:
        notes.add(str(error))
        return []


def _search(
    among: Sequence[Story], tried: Sequence[Story], judge: Judge, notes: Notes
) -> Search | None:
    """It takes no story that the tricks use."""
    taken = set(map(told_as, tried))
    if others := [story for story in among if told_as(story) not in taken]:
        return search_affixes(others, judge, notes)
    notes.add(f"Left out the search, which needs other stories: see {option('search_data')}.")
    return None


def _four_pairs(
    stories: Sequence[Story], judge: Judge, options: Resampling, notes: Notes
) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    """The judge's quality on them, and the mean score of each kind."""
    pairs = [pair for story in stories for pair in four_pairs(story)]
    verdicts = judge.judge([pair.case for pair in pairs], notes)
    if cut := sum(verdict.was_cut for verdict in verdicts):
        notes.add(f"{cut:,} of the pairs were cut to the judge's length.")
    chances = np.array([verdict.fit for verdict in verdicts]).reshape(-1, len(KINDS))
    labels = np.array([pair.fits for pair in pairs]).reshape(-1, len(KINDS))
    rng = np.random.default_rng(options.seed)
    draws = [rng.integers(len(stories), size=len(stories)) for _ in range(options.resamples)]
    kinds = {
        kind: share_interval(own, options.resamples, options.seed)
        for kind, own in zip(KINDS, chances.T, strict=True)
    }
    quality = quality_intervals(chances, labels, draws)
    copied = verdicts[KINDS.index("counterfactual + original") :: len(KINDS)]
    if changed := changed_auc(stories, copied, options):
        quality["changed_auc"] = changed
    return quality, kinds
