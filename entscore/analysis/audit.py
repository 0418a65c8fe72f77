"""Testing a judge: the four pairs, and the tricks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from entscore.analysis.tricks import Figures, Search, score_tricks, search_affixes, told_as
from entscore.errors import InputError
from entscore.io.data import DEFAULT_DATA, read_stories
from entscore.judge.pairs import KINDS, check_complete, four_pairs
from entscore.metrics.entailment import FIT, Fit
from entscore.scoring.comparison import Resampling
from entscore.scoring.scorer import Scorer
from entscore.scoring.signature import Signature, describe_stories
from entscore.settings import Settings
from entscore.stats.arrays import Estimate
from entscore.stats.classification import quality_intervals
from entscore.stats.resampling import interval
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.spelling import option

SCHEMA = 1


@dataclass(frozen=True)
class Audit:
    stories: int
    quality: dict[str, Estimate]
    kinds: dict[str, Estimate]
    trick_stories: int
    tricks: Figures
    blind_edits: Figures
    search: Search | None
    signature: Signature
    warnings: list[str]

    def as_json(self) -> dict[str, Any]:
        def plain(estimates: dict[str, Estimate]) -> dict[str, Any]:
            return {name: estimate._asdict() for name, estimate in estimates.items()}

        return {
            "schema": SCHEMA,
            "signature": str(self.signature),
            "stories": self.stories,
            "pairs": 4 * self.stories,
            "quality": plain(self.quality),
            "kinds": plain(self.kinds),
            "trick_stories": self.trick_stories,
            "tricks": {name: plain(scores) for name, scores in self.tricks.items()},
            "blind_edits": {name: plain(scores) for name, scores in self.blind_edits.items()},
            "search": self.search and self.search._asdict(),
            "warnings": self.warnings,
        }


def stories_for_search(data: str | None, search_data: str | None, notes: Notes) -> list[Story]:
    """By default dev for the test set, and for any other data its own stories."""
    if search_data or data not in (None, DEFAULT_DATA):
        return read_stories(search_data or data, notes)
    try:
        return read_stories("dev", notes)
    except InputError as error:
        notes.add(str(error))
        return []


def audit(
    stories: Sequence[Story],
    trick_limit: int,
    search_among: Sequence[Story] | None,
    settings: Settings,
    options: Resampling,
    notes: Notes,
) -> Audit:
    """`search_among` offers stories for the search, which takes none that the tricks use."""
    check_complete([*stories, *(search_among or ())])
    if len(set(map(told_as, stories))) < 2:
        raise InputError("An audit needs two different stories or more.")
    scorer = Scorer("bleu,entscore,hmean", settings)
    judge = cast(Fit, scorer.measurers(["entscore"])[FIT]).judge
    pairs = [pair for story in stories for pair in four_pairs(story)]
    scores = judge.judge_pairs([(pair.context, pair.ending) for pair in pairs], notes)
    if cut := sum(verdict.was_cut for verdict in scores):
        notes.add(f"{cut:,} of the pairs were cut to the judge's length.")
    chances = np.array([verdict.fit for verdict in scores]).reshape(-1, 4)
    labels = np.array([pair.label for pair in pairs]).reshape(-1, 4)
    rng = np.random.default_rng(options.seed)
    draws = [rng.integers(len(stories), size=len(stories)) for _ in range(options.resamples)]
    means = np.array([100 * chances[draw].mean(0) for draw in draws])
    data = describe_stories(stories, {"context", "original_ending", "references"})
    draws_made = {"resamples": str(options.resamples), "seed": str(options.seed)}
    search = None
    if search_among is not None:
        taken = set(map(told_as, stories[:trick_limit]))
        if others := [story for story in search_among if told_as(story) not in taken]:
            search = search_affixes(others, judge, notes)
        else:
            notes.add(
                f"Left out the search, which needs other stories: see {option('search_data')}."
            )
    tricks, blind_edits = score_tricks(stories, trick_limit, search, scorer, options, notes)
    return Audit(
        stories=len(stories),
        quality=quality_intervals(chances, labels, draws),
        kinds={k: interval(100 * chances[:, i].mean(), means[:, i]) for i, k in enumerate(KINDS)},
        trick_stories=len(stories[:trick_limit]),
        tricks=tricks,
        blind_edits=blind_edits,
        search=search,
        signature=Signature(
            {"data": data, "entscore": judge.describe()}, {"intervals": draws_made}
        ),
        warnings=notes.messages,
    )
