"""Which sentences of a rewritten ending stand for which of the original."""

import re
from collections.abc import Sequence
from itertools import chain, product
from typing import NamedTuple

from rapidfuzz.distance import Indel

# How many original and rewritten sentences a link may join: a change, a merger or a split.
_SHAPES = ((1, 1), (2, 1), (1, 2), (3, 1), (1, 3))


class Link(NamedTuple):
    """Places of sentences. An addition has no `original`, and a drop no `rewritten`."""

    original: range
    rewritten: range


def plain_words(text: str) -> list[str]:
    """Without punctuation, and with "n't" spelt out."""
    return re.findall(r"[^\W_]+", re.sub(r"n['\u2019]t\b", " not", text))


def align(original: Sequence[str], rewritten: Sequence[str], overlap: float) -> list[Link]:
    """Links that cover both endings in order.

    Sentences are linked where they share `overlap` of their words. What lies between two such
    links was replaced: sentence by sentence if the counts agree, and otherwise as a whole.
    """
    links, old, new = [], 0, 0
    end = Link(range(len(original), len(original)), range(len(rewritten), len(rewritten)))
    for link in [*_anchors(original, rewritten, overlap), end]:
        gone, come = range(old, link.original.start), range(new, link.rewritten.start)
        if len(gone) == len(come):
            pairs = zip(gone, come, strict=True)
            links += [Link(range(i, i + 1), range(j, j + 1)) for i, j in pairs]
        else:
            links.append(Link(gone, come))
        links.append(link)
        old, new = link.original.stop, link.rewritten.stop
    return links[:-1]


def _anchors(original: Sequence[str], rewritten: Sequence[str], overlap: float) -> list[Link]:
    """The links, in order, that share the most words beyond `overlap`."""
    old, new = ([plain_words(text.lower()) for text in side] for side in (original, rewritten))
    best: dict[tuple[int, int], tuple[float, list[Link]]] = {}
    for i, j in product(range(len(old) + 1), range(len(new) + 1)):
        ways = [best.get(place, (0.0, [])) for place in ((i - 1, j), (i, j - 1))]
        for many_old, many_new in _SHAPES:
            if before := best.get((i - many_old, j - many_new)):
                ours, theirs = [*chain(*old[i - many_old : i])], [*chain(*new[j - many_new : j])]
                gain = Indel.similarity(ours, theirs) - overlap * (len(ours) + len(theirs))
                link = Link(range(i - many_old, i), range(j - many_new, j))
                ways.append((before[0] + gain, [*before[1], link]))
        best[i, j] = max(ways, key=lambda way: way[0])
    return best[len(old), len(new)][1]
