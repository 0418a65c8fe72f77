"""The stories that a recipe trains on."""

from collections.abc import Callable
from pathlib import Path

from entscore.errors import InputError
from entscore.io import downloads
from entscore.io.data import read_stories
from entscore.io.formats.raw import Text, read_bytes
from entscore.judge.pairs import contradicts_itself
from entscore.stories import Story
from entscore.support.hashing import digest
from entscore.support.notes import Notes
from entscore.support.text import count_of, fingerprint, split_sentences
from entscore.training.recipe import AnyRecipe

_HASH_LIST = ".sha256"


def premise_hash(story: Story) -> str:
    """A story with no premise of its own is known by the first sentence that it has."""
    told = story.premise or (story.original_ending if story.initial else story.context)
    first = story.premise or next(iter(split_sentences(told)), "")
    return digest(fingerprint(first))[:16]


def load_corpus(
    recipe: AnyRecipe, folder: Path, notes: Notes, tell: Callable[[str], None]
) -> tuple[list[Story], list[Story]]:
    """The usable training stories, and the dev stories. Paths are relative to `folder`."""
    data = recipe.data

    def place(name: str) -> str:
        return name if name in downloads.FILES else str(folder / Path(name).expanduser())

    stories, dev = read_stories(place(data.train), notes), read_stories(place(data.dev), notes)
    recipe.check_stories([*stories, *dev])
    held_out = {premise for name in data.held_out for premise in _premises(place(name), notes)}
    unseen = [story for story in stories if premise_hash(story) not in held_out]
    usable = [story for story in unseen if not (data.drop_unchanged and contradicts_itself(story))]
    tell(
        f"Read {count_of(len(stories), 'training story', 'training stories')}. Dropped "
        f"{len(stories) - len(unseen):,} whose premise is held out, and "
        f"{len(unseen) - len(usable):,} whose edit changes nothing. {len(usable):,} remain."
    )
    if not usable:
        raise InputError(f"{data.train}: no story is left to train on. Check data.held_out.")
    if shared := len(set(map(premise_hash, usable)) & set(map(premise_hash, dev))):
        notes.add(f"{count_of(shared, 'dev premise')} also in training. List dev under held_out.")
    return usable[: data.limit], dev


def _premises(source: str, notes: Notes) -> set[str]:
    if source.endswith(_HASH_LIST):
        return {line.strip() for line in Text(read_bytes(source, source), source).lines()}
    return set(map(premise_hash, read_stories(source, notes)))
