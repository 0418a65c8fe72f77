"""How near whatif's stories are to TimeTravel's and to the judges' training data."""

import re
from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from entscore.io.data import WHATIF, read_stories
from entscore.io.labelled import read_labelled
from entscore.stories import Story
from entscore.support.notes import Notes


def closeness(notes: Notes) -> dict[str, str]:
    """TimeTravel's own test stories against its training stories show what is usual."""
    ours, train, dev, test = (
        list(map(_told, read_stories(name, notes))) for name in (WHATIF, "train", "dev", "test")
    )
    labelled = [
        f"{one.context} {one.ending}"
        for name in ("labelled-train-1", "labelled-train-2", "labelled-dev")
        for one in read_labelled(name, notes)
    ]
    return {
        "whatif against TimeTravel": _describe(ours, [*train, *dev, *test]),
        "whatif against the labelled endings": _describe(ours, labelled),
        "TimeTravel's test against its training set": _describe(test, train),
    }


def _told(story: Story) -> str:
    return f"{story.initial_context} {story.counterfactual} {story.original_ending}"


def _describe(ours: Sequence[str], theirs: Sequence[str]) -> str:
    words = [re.findall(r"[\w']+", text.lower()) for text in [*ours, *theirs]]
    places: dict[str, int] = {}
    cells = [
        (row, places.setdefault(w, len(places))) for row, t in enumerate(words) for w in set(t)
    ]
    present = csr_array((np.ones(len(cells)), tuple(np.array(cells).T)))
    weighted = present * np.log(len(words) / present.sum(0))
    unit = csr_array(weighted / np.sqrt((weighted**2).sum(1))[:, None])
    nearest = (unit[: len(ours)] @ unit[len(ours) :].T).max(1).toarray()

    def runs(texts: list[list[str]], length: int) -> set[tuple[str, ...]]:
        return {tuple(t[i : i + length]) for t in texts for i in range(len(t) - length + 1)}

    own, others = words[: len(ours)], words[len(ours) :]
    longest = next(n for n in count(4) if runs(own, n + 1).isdisjoint(runs(others, n + 1)))
    return (
        f"nearest story by idf-weighted cosine, median {np.median(nearest):.2f} and at most "
        f"{nearest.max():.2f}; longest shared run of words, at most {longest}"
    )
