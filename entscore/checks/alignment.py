"""Noticing endings that lie beside the wrong stories, by the rare words that they share."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any, NamedTuple

from entscore.stories import Story
from entscore.support.notes import Notes

# What one ending adds to the evidence, by how its own story compares with the best other one.
_OWN_WINS, _OTHER_WINS, _OTHER_WINS_CLEARLY = -2, 1, 4
# The evidence that a warning needs grows with the number of endings, between these bounds.
_LEAST_EVIDENCE, _MOST_EVIDENCE = 7, 20
_NEIGHBOURS = (1, -1, 2, -2, 3, -3)
_COMMON_SHARE = 0.05


class Misfit(NamedTuple):
    start: int
    # How far from their own the stories lie that the endings do fit. 0 if there is no one distance.
    shift: int


def find_misfit(endings: Sequence[str], stories: Sequence[str]) -> Misfit | None:
    """The first long stretch of endings that fit their own stories no better than other stories."""
    words = {story: _words(story) for story in stories}
    counts = Counter(word for story in words.values() for word in story)
    common = {word for word, n in counts.items() if n > max(4, _COMMON_SHARE * len(words))}
    said, told = [_words(ending) - common for ending in endings], [words[s] for s in stories]
    size = len(told)
    offsets = {*_NEIGHBOURS, *(size * fifth // 5 for fifth in range(1, 5))}
    start = evidence = 0
    for index, own in enumerate(told):
        # Rows of one story, or of its variants, are no rivals.
        others = [told[(index + offset) % size] for offset in offsets]
        rivals = [other for other in others if 2 * len(other & own) < len(own)]
        fit, best = len(said[index] & own), max((len(said[index] & r) for r in rivals), default=0)
        if evidence <= 0:
            start, evidence = index, 0
        if fit != best:
            # A long ending shares a few words with any story.
            is_clear = _is_clear(best, fit) and 3 * best > len(said[index])
            evidence += (
                _OWN_WINS if fit > best else _OTHER_WINS_CLEARLY if is_clear else _OTHER_WINS
            )
        if evidence >= min(_MOST_EVIDENCE, max(_LEAST_EVIDENCE, 0.6 * size)):
            return _with_shift(said, told, range(max(start - 3, 0), index + 1)) or Misfit(start, 0)
    return None


def _with_shift(said: list[set[str]], told: list[set[str]], stretch: range) -> Misfit | None:
    """Where the endings of a stretch belong, if they all moved the same distance."""
    shifts = {}
    for index in stretch[:50]:
        fits = [len(said[index] & story) for story in told]
        if _is_clear(max(fits), fits[index]):
            shifts[index] = fits.index(max(fits)) - index
    for shift, count in Counter(shifts.values()).most_common(1):
        if count > max(1, len(shifts) / 2):
            return Misfit(next(index for index in shifts if shifts[index] == shift), shift)
    return None


def check_labels(columns: Mapping[str, Any], notes: Notes) -> None:
    """pandas would align Series by their labels; here they are read by position."""
    labels = {name: list(c.index) for name, c in columns.items() if hasattr(c, "iloc")}
    for first, other in permutations(labels, 2):
        if labels[first] != labels[other] and Counter(labels[first]) == Counter(labels[other]):
            notes.add(
                f"{first} and {other} are Series with the same labels in different orders, and "
                "were matched by position. To match them by label, call sort_index() on each."
            )
            return


def check_transposed(batch: Sequence[tuple[Story, str]], notes: Notes) -> None:
    """With as many references as stories, a list for each reference set has the right length."""
    if any(len(story.references) != len(batch) for story, _ in batch):
        return
    said = [_words(prediction) for _, prediction in batch]
    told = [list(map(_words, story.references)) for story, _ in batch]
    pairs = list(permutations(range(len(batch)), 2))
    as_given = sum(len(said[i] & told[i][j]) for i, j in pairs)
    if _is_clear(sum(len(said[i] & told[j][i]) for i, j in pairs), as_given):
        notes.add(
            "The references look transposed, with a list for each reference set as in sacrebleu. "
            "Give a list for each story: list(zip(*references))."
        )


def _is_clear(shared: int, rival: int) -> bool:
    return shared >= 2 * rival + 3


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.casefold()))
