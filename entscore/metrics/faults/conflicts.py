"""Which sentences conflict, and whether each conflict was left over or brought in."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from entscore.judge.verdict import Verdict
from entscore.metrics.faults.alignment import align, plain_words
from entscore.metrics.faults.thresholds import THRESHOLDS, Thresholds
from entscore.support.text import fingerprint, split_sentences

LEFTOVER, NEW_ERROR = "leftover", "new_error"
_NEGATIONS = {"no", "not", "never", "none", "nobody", "nothing", "neither", "cannot", "without"}
_NUMBERS = {"two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twelve"}
_GENDERS = {"he": "male", "him": "male", "his": "male", "she": "female", "her": "female"}
# Changing one of these seldom makes or mends a conflict.
_FUNCTION_WORDS = set(
    """a an the this that these those i me my we us our you your he him his she her it its they them
    their am is are was were be been has have had do does did will would could and but or so then
    as because when while though although to of in on at for with by from very really just also
    still even too all some up out there now soon later again finally eventually suddenly quickly
    immediately s d m ll re ve""".split()  # noqa: SIM905 (a list would take a line a word)
)


def conflicts(
    context: str, original: str, ending: str, verdict: Verdict, limits: Thresholds = THRESHOLDS
) -> dict[int, str]:
    """LEFTOVER or NEW_ERROR, by the place of each sentence that conflicts."""
    places = conflicting(verdict, limits)
    kept = _kept_places(context, original, ending, tuple(places), limits) if places else ()
    return {j: LEFTOVER if j in kept else NEW_ERROR for j in places}


# Each rate asks in its turn, and the sentence verdicts ask again.
@lru_cache(1 << 15)
def _kept_places(
    context: str, original: str, ending: str, places: tuple[int, ...], limits: Thresholds
) -> tuple[int, ...]:
    old, new = split_sentences(original), split_sentences(ending)
    # A sentence that was only moved has no link, and is kept all the same.
    unchanged = set(map(fingerprint, old))
    changed = [j for j in places if fingerprint(new[j]) not in unchanged]
    links = align(old, new, limits.overlap) if changed else []
    sources = {j: [old[i] for i in link.original] for link in links for j in link.rewritten}
    return tuple(
        j for j in places if j not in changed or _is_kept(new[j], sources[j], context, limits.kept)
    )


def conflicting(verdict: Verdict, limits: Thresholds = THRESHOLDS) -> list[int]:
    if verdict.fit >= limits.ending:
        return []
    # A sentence that was cut off carries the ending's probability, and none of its own.
    unread = verdict.fit if verdict.was_cut else None
    return [j for j, fit in enumerate(verdict.sentences) if fit < limits.sentence and fit != unread]


def _is_kept(sentence: str, sources: Sequence[str], context: str, least: float) -> bool:
    """Whether the conflict lies in what was kept, going by how little was brought in."""
    old, new = _content(" ".join(sources)), _content(sentence)
    added, removed = set(new - old), set(old - new)
    if added & _NEGATIONS and not removed & _NEGATIONS:
        return False
    was, now = _genders(" ".join(sources)), _genders(sentence)
    if was - now and now - was:
        return False
    names = _names(" ".join([context, *sources, sentence]))
    numbers = {word for word in added | removed if word.isdigit() or word in _NUMBERS}
    if any(added & kind and removed & kind for kind in (names, numbers)):
        return False
    # Words taken from the context adapt the sentence to it, and are seldom what conflicts.
    kept, brought = len(new.keys() & old), len(new.keys() - old - _content(context).keys())
    return kept > 0 and kept >= least * (kept + brought)


def _content(text: str) -> Counter[str]:
    return Counter(word for word in plain_words(text.lower()) if word not in _FUNCTION_WORDS)


def _genders(text: str) -> set[str]:
    return {_GENDERS[word] for word in plain_words(text.lower()) if word in _GENDERS}


def _names(text: str) -> set[str]:
    """Capitalised words that are never seen in lower case."""
    words = set(plain_words(text))
    return {word.lower() for word in words if word.istitle()} - words
