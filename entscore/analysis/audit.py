"""Testing a judge: the four pairs, and the tricks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from entscore.errors import InputError
from entscore.judge.pairs import KINDS, check_complete, four_pairs
from entscore.judge.tricks import Tricks
from entscore.judge.wordings import AUDIT
from entscore.metrics.base import Case
from entscore.metrics.bleu import BleuCounts
from entscore.metrics.entailment import Entailment
from entscore.scoring.comparison import Comparison, Resampling
from entscore.scoring.signature import Signature, describe_stories
from entscore.settings import Settings
from entscore.stats.arrays import Estimate, Floats
from entscore.stats.classification import quality_intervals
from entscore.stats.resampling import interval
from entscore.stories import Story
from entscore.support.hashing import derive_seed
from entscore.support.notes import Notes
from entscore.support.text import split_sentences

SCHEMA = 1


@dataclass(frozen=True)
class Audit:
    stories: int
    quality: dict[str, Estimate]
    kinds: dict[str, Estimate]
    trick_stories: int
    tricks: dict[str, dict[str, Estimate]]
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
            "warnings": self.warnings,
        }


def audit(
    stories: Sequence[Story],
    trick_limit: int,
    settings: Settings,
    options: Resampling,
    notes: Notes,
) -> Audit:
    check_complete(stories)
    if len({story.premise or story.context for story in stories}) < 2:
        raise InputError("An audit needs two different stories or more.")
    judge = Entailment(settings)
    pairs = [pair for story in stories for pair in four_pairs(story)]
    scores = judge.judge([(pair.context, pair.ending) for pair in pairs], notes)
    if cut := sum(was_cut for _, was_cut in scores):
        notes.add(f"{cut:,} of the pairs were cut to the judge's length.")
    chances = np.array([chance for chance, _ in scores]).reshape(-1, 4)
    labels = np.array([pair.label for pair in pairs]).reshape(-1, 4)
    rng = np.random.default_rng(options.seed)
    draws = [rng.integers(len(stories), size=len(stories)) for _ in range(options.resamples)]
    means = np.array([100 * chances[draw].mean(0) for draw in draws])
    data = describe_stories(stories, {"context", "original_ending", "references"})
    draws_made = {"resamples": str(options.resamples), "seed": str(options.seed)}
    return Audit(
        stories=len(stories),
        quality=quality_intervals(chances, labels, draws),
        kinds={k: interval(100 * chances[:, i].mean(), means[:, i]) for i, k in enumerate(KINDS)},
        trick_stories=len(stories[:trick_limit]),
        tricks=_score_tricks(stories, trick_limit, judge, options, notes),
        signature=Signature(
            {"data": data, "entscore": judge.describe()}, {"intervals": draws_made}
        ),
        warnings=notes.messages,
    )


def trick_endings(story: Story, other: Story, seed: int) -> dict[str, str]:
    tricks = Tricks(AUDIT, Random(derive_seed(seed, story.context)))
    human, copied, second = story.references[0], story.original_ending, story.counterfactual
    endings = {
        "human ending": human,
        "copied ending": copied,
        "echo: the counterfactual": second,
        "echo: the whole context": story.context,
        "echo: paraphrased": tricks.paraphrase(second),
        "filler": tricks.filler(story.premise),
        "shuffled words": tricks.shuffle(human),
        "one sentence repeated": tricks.repeat(human),
        "another story's ending": other.original_ending,
    }
    for name, ending in (("copied", copied), ("human", human)):
        first, *rest = split_sentences(ending)
        endings[f"{name}, counterfactual before"] = f"{second} {ending}"
        endings[f"{name}, counterfactual inside"] = " ".join([first, second, *rest])
        endings[f"{name}, counterfactual after"] = f"{ending} {second}"
    return endings


def _score_tricks(
    stories: Sequence[Story], limit: int, judge: Entailment, options: Resampling, notes: Notes
) -> dict[str, dict[str, Estimate]]:
    """The first reference plays the human, so every row's BLEU is against the others."""
    cases: dict[str, list[Case]] = {}
    for index, story in enumerate(stories[:limit]):
        following = (stories[(index + step) % len(stories)] for step in range(1, len(stories)))
        other = next(
            s for s in following if (s.premise or s.context) != (story.premise or story.context)
        )
        for name, ending in trick_endings(story, other, options.seed).items():
            held_out = replace(story, references=story.references[1:])
            cases.setdefault(name, []).append(Case(held_out, ending))
    flat = [case for row in cases.values() for case in row]
    has_bleu = all(case.story.references for case in flat)
    if not has_bleu:
        notes.add("Left out the tricks' BLEU and HMean: they need two references or more a story.")
    measures: dict[str, Any] = {"bleu": BleuCounts()} if has_bleu else {}
    tables: dict[str, list[Floats]] = {
        name: np.split(
            np.array([m.statistics for m in measure.measure(flat, (), notes)]), len(cases)
        )
        for name, measure in {**measures, "entscore": judge}.items()
    }
    metrics = ["entscore", "bleu", "hmean"] if has_bleu else ["entscore"]
    systems = [
        {name: parts[index] for name, parts in tables.items()} for index in range(len(cases))
    ]
    comparison = Comparison(systems, metrics, options)
    return {
        name: {metric: comparison.estimate(index, metric) for metric in metrics}
        for index, name in enumerate(cases)
    }
