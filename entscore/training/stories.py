"""The stories that a recipe trains on, and those that it is measured on."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from entscore.errors import InputError
from entscore.io import downloads, labelled
from entscore.io.data import WHATIF, read_stories
from entscore.io.formats.raw import Text, read_bytes
from entscore.judge.pairs import contradicts_itself
from entscore.stories import Story
from entscore.support.hashing import digest
from entscore.support.notes import Notes
from entscore.support.text import count_of, fingerprint, split_sentences
from entscore.training.recipe import AnyRecipe, JudgeData
from entscore.training.schedule import reserve_last

_HASH_LIST = ".sha256"
_NAMES = {*downloads.FILES, *labelled.SHIPPED, WHATIF}
# So that a story with many samples does not make one step much larger than the others.
_MOST_ENDINGS = 4

# Labelled endings of one context. They count as a story, and are trained on together.
Endings = tuple[labelled.Labelled, ...]


class Corpus(NamedTuple):
    """Each item is a Story, or for a judge may be Endings."""

    train: list[Any]
    dev: list[Any]
    # The part of dev that chooses the best step.
    selection: list[Any]
    reserved: list[Story]


def premise_hash(story: Story) -> str:
    """A story with no premise of its own is known by the first sentence that it has."""
    told = story.premise or (story.original_ending if story.initial else story.context)
    return _hash(story.premise or next(iter(split_sentences(told)), ""))


def load_corpus(
    recipe: AnyRecipe, folder: Path, notes: Notes, tell: Callable[[str], None]
) -> Corpus:
    """Paths are relative to `folder`."""
    data, seed = recipe.data, recipe.steps.seed

    def place(name: str) -> str:
        return name if name in _NAMES else str(folder / Path(name).expanduser())

    stories = read_stories(place(data.train), notes) if data.train else []
    dev: list[Any] = read_stories(place(data.dev), notes) if data.dev else []
    recipe.check_stories([*stories, *dev])
    held_out = {premise for name in data.held_out for premise in _premises(place(name), notes)}
    train: list[Any] = []
    reserved: list[Story] = []
    if stories:
        usable = _usable(stories, held_out, data.drop_unchanged, tell)[: data.limit]
        train, reserved = reserve_last(usable, data.reserve or 0, seed)
    if isinstance(data, JudgeData):
        for file in data.labelled:
            read = labelled.read_labelled(place(file.file), notes)
            unseen = [one for one in read if held_out.isdisjoint(_openings(one.context))]
            tell(
                f"Read {count_of(len(read), 'labelled ending')} from {file.file}. Dropped "
                f"{len(read) - len(unseen):,} whose premise is held out."
            )
            train += _weighted(_by_context(unseen), file.weight, seed)
        if data.labelled_dev:
            dev = _by_context(labelled.read_labelled(place(data.labelled_dev), notes))
    if not train:
        raise InputError("No story is left to train on. Check data.held_out.")
    if shared := len(set(map(_premise_of, train)) & set(map(_premise_of, dev))):
        notes.add(f"{count_of(shared, 'dev premise')} also in training. List dev under held_out.")
    # Evenly spaced, because TimeTravel's dev file ends with a batch of much lighter edits.
    count = min(recipe.dev.stories or len(dev), len(dev))
    return Corpus(train, dev, [dev[i * len(dev) // count] for i in range(count)], reserved)


def _usable(
    stories: Sequence[Story], held_out: set[str], drop_unchanged: bool, tell: Callable[[str], None]
) -> list[Story]:
    unseen = [story for story in stories if premise_hash(story) not in held_out]
    usable = [story for story in unseen if not (drop_unchanged and contradicts_itself(story))]
    tell(
        f"Read {count_of(len(stories), 'training story', 'training stories')}. Dropped "
        f"{len(stories) - len(unseen):,} whose premise is held out, and "
        f"{len(unseen) - len(usable):,} whose edit changes nothing. {len(usable):,} remain."
    )
    if not usable:
        raise InputError("data.train: no story is left to train on. Check data.held_out.")
    return usable


def _by_context(endings: Iterable[labelled.Labelled]) -> list[Endings]:
    groups: dict[str, list[labelled.Labelled]] = {}
    for ending in endings:
        groups.setdefault(ending.context, []).append(ending)
    return [
        tuple(group[start : start + _MOST_ENDINGS])
        for group in groups.values()
        for start in range(0, len(group), _MOST_ENDINGS)
    ]


def _weighted(stories: list[Endings], weight: float, seed: int) -> list[Endings]:
    copies, rest = divmod(round(weight * len(stories)), max(len(stories), 1))
    return stories * copies + Random(seed).sample(stories, rest)


def _premise_of(story: Story | Endings) -> str:
    return premise_hash(story) if isinstance(story, Story) else _openings(story[0].context)[0]


def _openings(context: str) -> list[str]:
    """A context does not say where its premise ends, so each of its beginnings may be that."""
    return list(map(_hash, accumulate(split_sentences(context))))


def _hash(premise: str) -> str:
    return digest(fingerprint(premise))[:16]


def _premises(source: str, notes: Notes) -> set[str]:
    if source.endswith(_HASH_LIST):
        return {line.strip() for line in Text(read_bytes(source, source), source).lines()}
    return set(map(premise_hash, read_stories(source, notes)))
