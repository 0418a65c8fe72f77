"""Noticing endings that lie beside the wrong stories, by the rare words that they share."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import permutations

from entscore.checks.refusal import refuse
from entscore.io.predictions.matching import RawRun
from entscore.io.predictions.options import Reading
from entscore.stories import Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option

# What one ending adds to the evidence, by how its own story compares with the best other one.
_OWN_WINS, _OTHER_WINS, _OTHER_WINS_CLEARLY = -2, 1, 4
# The evidence that a refusal needs grows with the number of endings, between these bounds.
_LEAST_EVIDENCE, _MOST_EVIDENCE = 7, 20
_NEIGHBOURS = (1, -1, 2, -2, 3, -3)
_NEAR = [offset for offset in range(-10, 11) if offset]
_COMMON_SHARE, _SAMPLE, _LOOKS = 0.05, 200, 400
# An ending that begins or ends with this many characters of its story is its own.
_QUOTATION = 20


def check_alignment(system: System, run: RawRun, reading: Reading, notes: Notes) -> None:
    stories = [*system.stories, *run.following]
    told = [f"{story.context} {story.original_ending}" for story in stories]
    references = [" ".join(story.references) for story in stories]
    whole = [f"{story} {endings}" for story, endings in zip(told, references, strict=True)]
    # Given as a list of their own, references can slip while the predictions stay in place.
    for what, pairing, places in (
        ("predictions", Pairing(system.predictions, whole), [own[0].place for own in run.replies]),
        ("references", Pairing(references, told), [story.place for story in stories]),
    ):
        is_ordered = run.is_by_position and what == "predictions"
        stretch = pairing.misfits() or (pairing.last_misfit() if is_ordered else None)
        if not stretch:
            continue
        owners = pairing.owners(stretch)
        advice = "Look for a missing or an extra line, a changed order, wrong ids or the wrong "
        advice += f"{option('data')}."
        if 3 * len(owners) > len(stretch[:50]):
            first, owner = next(iter(owners.items()))
            side = "after" if owner > first else "before"
            found = f"{places[first]}: from here, {what} belong to other stories. This one fits "
            refuse(
                f"{found}the story {abs(owner - first):,} {side} its own. {advice}", reading, notes
            )
            continue
        found = f"{places[stretch[0]]}: from about here, {what} fit their own stories no better "
        if is_ordered:
            refuse(f"{found}than others. {advice}", reading, notes)
        else:  # Each row names its story, and its ending is no other's: the endings are just bad.
            notes.add(f"{found}than others.")


class Pairing:
    """Endings beside their stories. There may be more stories, which follow the last ending's."""

    def __init__(self, endings: Sequence[str], stories: Sequence[str]) -> None:
        self._endings, self._stories = endings, stories

    def misfits(self) -> range | None:
        """The first long stretch of endings that fit their own stories no better than others."""
        size = len(self._stories)
        offsets = {*_NEIGHBOURS, *(size * fifth // 5 for fifth in range(1, 5))}
        needed = min(_MOST_EVIDENCE, max(_LEAST_EVIDENCE, 0.6 * size))
        # A slip that moves a score lasts, so of many endings only some need be looked at.
        step, start, evidence = 1 + size // _LOOKS, 0, 0
        for index in range(0, len(self._endings), step):
            if evidence <= 0:
                start, evidence = index, 0
            evidence += self._evidence(index, [(index + offset) % size for offset in offsets])
            if evidence >= needed:
                return range(self._slip_before(start), index + 1)
        return None

    def last_misfit(self) -> range | None:
        """A line that was lost or added near the end leaves no long stretch, but moves the last."""
        return range(self._slip_before(len(self._endings)), len(self._endings))

    def _slip_before(self, end: int) -> int:
        """Where the endings up to here begin to fit their neighbours' stories, or else `end`."""
        start, evidence, most = end, 0, _OTHER_WINS_CLEARLY - 1
        for index in reversed(range(end)):
            near = (index + offset for offset in _NEAR)
            one = self._evidence(index, [i for i in near if 0 <= i < len(self._stories)])
            evidence += one if one != _OTHER_WINS else 0
            if evidence > most:
                start, most = index, evidence
            elif evidence < most - _MOST_EVIDENCE:
                break
        return start

    def owners(self, stretch: range) -> dict[int, int]:
        """For each ending of a stretch that clearly has one, the other story that it belongs to."""
        found, told = {}, list(map(_words, self._stories))
        for index in stretch[:50]:
            said = self._rare_words(index)
            fits = [len(said & story) for story in told]
            if _is_clear(max(fits), fits[index]) and 2 * max(fits) > len(said):
                found[index] = fits.index(max(fits))
        return found

    def _evidence(self, index: int, others: Sequence[int]) -> int:
        ending, story = self._endings[index], self._stories[index]
        if not (ending and story.strip()):
            return 0
        if ending[:_QUOTATION] in story or ending[-_QUOTATION:] in story:
            return _OWN_WINS
        said, own = self._rare_words(index), _words(story)
        # Rows of one story, or of its variants, are no rivals.
        told = (_words(self._stories[other]) for other in others)
        rivals = (words for words in told if 2 * len(words & own) < len(own))
        fit, best = len(said & own), max((len(said & words) for words in rivals), default=0)
        if fit >= best:
            return _OWN_WINS if fit > best else 0
        # A long ending shares a few words with any story.
        is_clear = _is_clear(best, fit) and 3 * best > len(said)
        return _OTHER_WINS_CLEARLY if is_clear else _OTHER_WINS

    def _rare_words(self, index: int) -> frozenset[str]:
        return _words(self._endings[index]) - self._common

    @cached_property
    def _common(self) -> set[str]:
        """Words of many stories, or of many endings: a weak system says the same everywhere."""
        common = set()
        for texts in (set(self._stories[:_SAMPLE]), self._endings[:_SAMPLE]):
            counts = Counter(word for text in texts for word in _words(text))
            common |= {w for w, n in counts.items() if n > max(4, _COMMON_SHARE * len(texts))}
        return common


def check_transposed(batch: Sequence[tuple[Story, str]], reading: Reading, notes: Notes) -> None:
    """With as many references as stories, a list for each reference set has the right length."""
    if any(len(story.references) != len(batch) for story, _ in batch):
        return
    said = [_words(prediction) for _, prediction in batch]
    told = [list(map(_words, story.references)) for story, _ in batch]
    pairs = list(permutations(range(len(batch)), 2))
    as_given = sum(len(said[i] & told[i][j]) for i, j in pairs)
    if _is_clear(sum(len(said[i] & told[j][i]) for i, j in pairs), as_given):
        refuse(
            "The references look transposed, with a list for each reference set as in sacrebleu. "
            "Give a list for each story: list(zip(*references)).",
            reading,
            notes,
        )


def _is_clear(shared: int, rival: int) -> bool:
    return shared >= 2 * rival + 3


# Every system of a sweep meets the same stories.
@lru_cache(maxsize=1 << 13)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w{3,}", text.casefold()))
