"""Edits that an ending fits as well without."""

from typing import NamedTuple

from entscore.metrics.faults.alignment import align
from entscore.metrics.faults.thresholds import THRESHOLDS, Thresholds
from entscore.support.text import fingerprint, split_sentences

NEEDLESS_EDIT = "needless_edit"


class Restoration(NamedTuple):
    """The ending with one edit undone, and the places of the sentences that this replaced."""

    ending: str
    places: range


def restorations(original: str, ending: str, limits: Thresholds = THRESHOLDS) -> list[Restoration]:
    """One for each changed sentence. One that was only added or dropped was not changed."""
    old, new = split_sentences(original), split_sentences(ending)
    restored = []
    for was, now in align(old, new, limits.overlap):
        before, after = old[was.start : was.stop], new[now.start : now.stop]
        if was and now and fingerprint("".join(before)) != fingerprint("".join(after)):
            restored.append(
                Restoration(" ".join([*new[: now.start], *before, *new[now.stop :]]), now)
            )
    return restored


def is_needless(fit: float, restored_fit: float, limits: Thresholds = THRESHOLDS) -> bool:
    return restored_fit >= max(limits.restored, fit - limits.loss)
