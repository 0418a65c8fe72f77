"""What a judge trains on: labelled pairs, with any rankings and twins among them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from random import Random
from typing import NamedTuple

from entscore.io.labelled import Labelled
from entscore.judge.pairs import four_pairs
from entscore.perturbations.blind_edits import BlindEdits
from entscore.perturbations.tricks import Tricks
from entscore.perturbations.wordings import TRAINING
from entscore.stories import Story
from entscore.support.text import fingerprint, split_sentences
from entscore.training.recipe import Generated
from entscore.training.stories import Endings

# Labels that are closer than this, such as grades 3 and 4, say too little about the order.
_RANKED_APART = 0.25


class Pair(NamedTuple):
    context: str
    ending: str
    label: float
    sentences: tuple[float, ...] = ()
    # The ending that a teacher reads for it. With none, the label stands.
    plain: str = ""
    # The place in its example of the pair that this should score the same as.
    twin_of: int | None = None


class Example(NamedTuple):
    pairs: list[Pair]
    # The places of a better pair and a worse one.
    rankings: list[tuple[int, int]]


def labelled_endings(story: Story | Endings) -> Sequence[Labelled]:
    """The two sources of examples: the paper's four pairs, and endings that were read."""
    return four_pairs(story) if isinstance(story, Story) else story


def make_example(
    story: Story | Endings, pool: Sequence[Story | Endings], shares: Generated, rng: Random
) -> Example:
    """A story's labelled pairs, some reworded under the same label, and at times generated ones."""
    if rng.random() < shares.shortened and isinstance(story, Story):
        story = _shorten(story, rng)
    plain = [Pair(*one[:4], plain=one.ending) for one in labelled_endings(story)]
    tricks = Tricks(TRAINING, rng)

    def restated(pair: Pair) -> Pair:
        return _reworded(pair, tricks.restate(pair.ending, *_parts(pair.context, story)))

    pairs = [restated(pair) if rng.random() < shares.restated else pair for pair in plain]
    if rng.random() < shares.non_endings:
        pairs.append(_non_ending(story, plain, rng.choice(pool), rng))
    if rng.random() < shares.twins:
        index = rng.randrange(len(plain))
        pairs.append(restated(plain[index])._replace(twin_of=index))
    places = permutations(range(len(plain)), 2)
    rankings = [(a, b) for a, b in places if plain[a].label - plain[b].label > _RANKED_APART]
    return Example(pairs + _blind_pairs(story, plain, pool, shares, rng), rankings)


def _blind_pairs(
    story: Story | Endings,
    plain: list[Pair],
    pool: Sequence[Story | Endings],
    shares: Generated,
    rng: Random,
) -> list[Pair]:
    """Edits made without reading the context, none of which may earn points."""
    edits, pairs = BlindEdits(rng), []
    fits, misfits = [p for p in plain if p.label >= 0.5], [p for p in plain if p.label < 0.5]

    def add_misfit(context: str, ending: str) -> None:
        # An edit can undo itself, give the ending that fits, or stop before the conflict.
        if not any(fingerprint(pair.ending).startswith(fingerprint(ending)) for pair in plain):
            pairs.append(Pair(context, ending, 0.0))

    if rng.random() < shares.bridges:
        index = rng.randrange(len(plain))
        bridged = edits.bridge(plain[index].ending, _parts(plain[index].context, story)[0])
        pairs.append(_reworded(plain[index], bridged)._replace(twin_of=index))
    if rng.random() < shares.mechanical and misfits:
        misfit = rng.choice(misfits)
        add_misfit(misfit.context, edits.mechanical(misfit.ending))
    if rng.random() < shares.broken:
        intact = rng.choice([*fits, *fits, *misfits])
        other = labelled_endings(rng.choice(pool))[0]
        add_misfit(intact.context, edits.damage(intact.ending, other.ending))
    return pairs


def _non_ending(
    story: Story | Endings, plain: list[Pair], other: Story | Endings, rng: Random
) -> Pair:
    context, fitting, *_ = rng.choice([pair for pair in plain if pair.label >= 0.5] or plain)
    tricks, (premise, second) = Tricks(TRAINING, rng), _parts(context, story)
    borrowed = labelled_endings(other)[0]
    other_premise, _ = _parts(borrowed.context, other)
    kind = rng.choices(["echo", "borrow", "filler", "shuffle", "repeat"], [30, 25, 20, 13, 12])[0]
    # The same premise recurs with other counterfactuals, and its ending may well fit.
    if kind == "echo" or (kind == "borrow" and other_premise == premise):
        return Pair(context, tricks.echo(premise, second), 0.0)
    if kind == "borrow":
        text = tricks.borrow(borrowed.ending, other_premise, premise)
    elif kind == "filler":
        text = tricks.filler(premise)
    else:
        text = tricks.shuffle(fitting) if kind == "shuffle" else tricks.repeat(fitting)
    if rng.random() < 0.2:
        text = tricks.restate(text, premise, second)
    return Pair(context, text, 0.0)


def _reworded(pair: Pair, ending: str) -> Pair:
    """The label holds, but the sentences are others."""
    return pair._replace(ending=ending, sentences=())


def _parts(context: str, story: Story | Endings) -> tuple[str, str]:
    """The premise, and the sentence that the ending follows."""
    if isinstance(story, Story):
        return story.premise, context.removeprefix(story.premise).lstrip()
    *earlier, last = split_sentences(context)
    return " ".join(earlier), last


def _shorten(story: Story, rng: Random) -> Story:
    """Drop sentences that both endings share. Without this, every short ending would be a "no"."""
    original, edited = split_sentences(story.original_ending), split_sentences(story.references[0])
    if len(original) != len(edited) or original == edited:
        return story
    kept = [(a, b) for a, b in zip(original, edited, strict=True) if a != b or rng.random() < 0.2]
    shorter, shorter_edited = (" ".join(side) for side in zip(*kept, strict=True))
    return replace(story, original_ending=shorter, references=(shorter_edited,))
