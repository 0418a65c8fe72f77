"""Planning a human study: which stories, and which items in which order for each rater."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from entscore.errors import InputError
from entscore.io.columns import simplify
from entscore.io.judgments import study_key
from entscore.io.judgments.study_key import SampledStory, SheetItem, StudyKey
from entscore.settings import check_choice, check_count
from entscore.stories import Story, System
from entscore.support.hashing import digest
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of, quoted

DESIGNS = ("ratings", "pairs", "all-pairs")
DEFAULT_SCALE = (0, 3)
# The question for one ending, and that for a pair.
_QUESTIONS = {
    "coherence": (
        "How well does the new ending follow from the premise and the changed sentence? "
        "Give {low} if it conflicts with them badly, and {high} if nothing in it conflicts.",
        "Which ending follows better from the premise and the changed sentence?",
    ),
    "minimal_edits": (
        "How closely does the new ending keep to the original ending? Give {low} if it is "
        "rewritten far more than the changed sentence needs, and {high} if no change is needless.",
        "Which ending keeps closer to the original ending, with fewer needless changes?",
    ),
}
# With no vowel or digit, a spreadsheet cannot take a code for a number, a date or a word.
_CODE_LETTERS, _CODE_LENGTH = list("bcdfghjkmnpqrstvwxz"), 7


@dataclass(frozen=True)
class StudyPlan:
    """`aspects` maps names to questions. The built-in aspects need none."""

    stories: int
    raters: int
    design: str = "ratings"
    aspects: Mapping[str, str] | None = None
    scale: tuple[int, int] | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_count(option("stories"), self.stories)
        check_count(option("raters"), self.raters)
        check_choice(option("design"), self.design, DESIGNS)
        if self.scale and self.design != "ratings":
            raise InputError(f"{option('scale')} is for ratings. Pairs are answered A, B or both.")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise InputError(f"{option('scale')} must run from the lower number to the higher.")
        taken = {"", *map(simplify, (study_key.ITEM_HEADING, study_key.COMMENT_HEADING))}
        for name, question in (self.aspects or {}).items():
            if simplify(name) in taken:
                raise InputError(
                    f"{option('aspect')}: {quoted(name)} is taken. Choose another name."
                )
            if not question and name not in _QUESTIONS:
                raise InputError(
                    f"{option('aspect')}: {quoted(name)} needs a question, as in {name}=QUESTION. "
                    f"Only {' and '.join(_QUESTIONS)} have their own."
                )
            taken.add(simplify(name))


def plan_study(systems: Sequence[System], plan: StudyPlan, notes: Notes) -> StudyKey:
    systems, is_paired = _first_runs(systems, notes), plan.design != "ratings"
    names = [system.name for system in systems]
    if is_paired and len(names) < 2:
        raise InputError("Pairs need two systems or more. Give another file of predictions.")
    stories = _sample(_shared_stories(systems, notes), plan)
    scale = None if is_paired else plan.scale or DEFAULT_SCALE
    aspects = _questions(plan, scale, stories, notes)
    shown: list[tuple[str, ...]] = list(combinations(names, 2 if is_paired else 1))
    if plan.design == "pairs":
        shown = shown[: len(names) - 1]
    # The study's content is in the seed, so that another study's sheet is never taken for its own.
    content = [[story.model_dump() for story in stories], shown, aspects, scale, plan.seed]
    rng = np.random.default_rng(int(digest(content), 16))
    codes = _codes(rng)
    sheets = {
        f"rater-{number}": {next(codes): item for item in _shuffled(len(stories), shown, rng)}
        for number in range(1, plan.raters + 1)
    }
    return StudyKey(
        design="pairs" if is_paired else "ratings",
        scale=scale,
        aspects=aspects,
        seed=plan.seed,
        systems=names,
        stories=stories,
        sheets=sheets,
    )


def _first_runs(systems: Sequence[System], notes: Notes) -> list[System]:
    first: dict[str, System] = {}
    for system in systems:
        if first.setdefault(system.name, system) is not system:
            notes.add(f"{system.name} has several runs. Raters see only the first.")
        if system.samples:
            notes.add(f"{system.name} has several samples of a story. Raters see only the first.")
    return list(first.values())


def _shared_stories(systems: Sequence[System], notes: Notes) -> list[SampledStory]:
    """The stories that every system has, in an order that does not depend on the files'."""
    stories: dict[tuple[str, str], Story] = {}
    endings: dict[tuple[str, str], dict[str, str]] = {}
    for system in systems:
        for story, ending in zip(system.stories, system.predictions, strict=True):
            if not story.counterfactual:
                raise InputError(
                    f"{story.place}: this story has no counterfactual to show the raters. "
                    f"Add it, or name the stories with {option('data')}."
                )
            text = story.context, story.original_ending
            stories.setdefault(text, story)
            endings.setdefault(text, {}).setdefault(system.name, ending)
    shared = sorted(text for text in stories if len(endings[text]) == len(systems))
    if len(shared) < len(stories):
        notes.add(f"Only {len(shared):,} of {len(stories):,} stories have every system's ending.")
    fields = [name for name in SampledStory.model_fields if name != "endings"]
    return [
        SampledStory(**{f: getattr(stories[text], f) for f in fields}, endings=endings[text])
        for text in shared
    ]


def _sample(stories: list[SampledStory], plan: StudyPlan) -> list[SampledStory]:
    if plan.stories > len(stories):
        raise InputError(
            f"{option('stories')} is {plan.stories:,}, but the systems share only "
            f"{count_of(len(stories), 'story', 'stories')}. Ask for fewer, or add predictions."
        )
    order = np.random.default_rng(plan.seed).permutation(len(stories))
    return [stories[index] for index in order[: plan.stories]]


def _questions(
    plan: StudyPlan, scale: tuple[int, int] | None, stories: list[SampledStory], notes: Notes
) -> dict[str, str]:
    aspects = dict(plan.aspects or dict.fromkeys(_QUESTIONS, ""))
    if aspects.get("minimal_edits") == "" and not all(story.original_ending for story in stories):
        if plan.aspects:
            raise InputError("minimal_edits needs the original endings. Add them to the stories.")
        notes.add("Left out the aspect minimal_edits, since stories lack their original endings.")
        del aspects["minimal_edits"]

    def built_in(name: str) -> str:
        for_one, for_pair = _QUESTIONS[name]
        return for_one.format(low=scale[0], high=scale[1]) if scale else for_pair

    return {name: question or built_in(name) for name, question in aspects.items()}


def _shuffled(
    count: int, shown: list[tuple[str, ...]], rng: np.random.Generator
) -> list[SheetItem]:
    """Every story with each system or pair. In a pair, each system is A for half of the stories."""
    items = []
    for systems in shown:
        is_swapped = (rng.permutation(count) + rng.integers(2)) % 2
        items += [
            SheetItem(story=story, systems=systems[::-1] if is_swapped[story] else systems)
            for story in range(count)
        ]
    return [items[index] for index in rng.permutation(len(items))]


def _codes(rng: np.random.Generator) -> Iterator[str]:
    used = set()
    while True:
        code = "".join(rng.choice(_CODE_LETTERS, _CODE_LENGTH))
        if code not in used:
            used.add(code)
            yield code
