"""The pairs that a training step draws from a story."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from entscore.judge.pairs import NO, YES, Pair, four_pairs
from entscore.perturbations.blind_edits import BlindEdits
from entscore.perturbations.tricks import Tricks
from entscore.perturbations.wordings import TRAINING
from entscore.stories import Story
from entscore.support.text import fingerprint, split_sentences
from entscore.training.recipe import Generated


class Lesson(NamedTuple):
    """A story, and the pairs that one step draws from it."""

    story: Story
    pairs: list[Pair]


def training_pairs(
    story: Story, pool: Sequence[Story], shares: Generated, rng: Random
) -> list[Pair]:
    """The four pairs, some reworded under the same label, and at times generated ones."""
    tricks = Tricks(TRAINING, rng)
    if rng.random() < shares.shortened:
        story = _shorten(story, rng)
    plain, seconds = four_pairs(story), [story.initial, story.counterfactual] * 2

    def restated(index: int) -> Pair:
        ending = tricks.restate(plain[index].ending, story.premise, seconds[index])
        return plain[index]._replace(ending=ending)

    pairs = [restated(i) if rng.random() < shares.restated else p for i, p in enumerate(plain)]
    if rng.random() < shares.non_endings:
        pairs.append(_non_ending(story, rng.choice(pool), tricks, rng))
    if rng.random() < shares.twins:
        index = rng.randrange(len(plain))
        pairs.append(restated(index)._replace(twin_of=index))
    return pairs + _blind_pairs(story, pool, shares, rng)


def _blind_pairs(story: Story, pool: Sequence[Story], shares: Generated, rng: Random) -> list[Pair]:
    """Edits made without reading the context, none of which may earn points."""
    edits, plain, pairs = BlindEdits(rng), four_pairs(story), []
    # By chance an edit can undo itself, or give the very ending that fits.
    whole = {fingerprint(pair.ending) for pair in plain}
    if rng.random() < shares.bridges:
        index = rng.randrange(len(plain))
        bridged = edits.bridge(plain[index].ending, story.premise)
        pairs.append(plain[index]._replace(ending=bridged, twin_of=index))
    if rng.random() < shares.mechanical:
        misfit = plain[rng.choice(NO)]
        edited = edits.mechanical(misfit.ending)
        if fingerprint(edited) not in whole:
            pairs.append(misfit._replace(ending=edited))
    if rng.random() < shares.broken:
        context, ending, *_ = plain[rng.choice([*YES, *YES, *NO])]
        damaged = edits.damage(ending, rng.choice(pool).original_ending)
        if fingerprint(damaged) not in whole:
            pairs.append(Pair(context, damaged, False))
    return pairs


def _shorten(story: Story, rng: Random) -> Story:
    """Drop sentences that both endings share. Without this, every short ending would be a "no"."""
    original, edited = split_sentences(story.original_ending), split_sentences(story.references[0])
    if len(original) != len(edited) or original == edited:
        return story
    kept = [(a, b) for a, b in zip(original, edited, strict=True) if a != b or rng.random() < 0.2]
    shorter, shorter_edited = (" ".join(side) for side in zip(*kept, strict=True))
    return replace(story, original_ending=shorter, references=(shorter_edited,))


def _non_ending(story: Story, other: Story, tricks: Tricks, rng: Random) -> Pair:
    premise = story.premise
    context, second, fitting = rng.choice(
        [
            (story.initial_context, story.initial, story.original_ending),
            (story.context, story.counterfactual, story.references[0]),
        ]
    )
    kind = rng.choices(["echo", "borrow", "filler", "shuffle", "repeat"], [30, 25, 20, 13, 12])[0]
    # The same premise recurs with other counterfactuals, and its ending may well fit.
    if kind == "echo" or (kind == "borrow" and other.premise == premise):
        return Pair(context, tricks.echo(premise, second), False)
    if kind == "borrow":
        text = tricks.borrow(other.original_ending, other.premise, premise)
    elif kind == "filler":
        text = tricks.filler(premise)
    else:
        text = tricks.shuffle(fitting) if kind == "shuffle" else tricks.repeat(fitting)
    if rng.random() < 0.2:
        text = tricks.restate(text, premise, second)
    return Pair(context, text, False)
