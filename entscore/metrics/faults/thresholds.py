"""The numbers that decide what counts as a fault. They are in the signature, and so in the keys."""

from typing import NamedTuple


class Thresholds(NamedTuple):
    # Sentences are versions of each other if they share at least this much of their words.
    overlap: float = 0.3
    # A sentence conflicts if its probability is below the first, and its ending's below the second.
    sentence: float = 0.7
    ending: float = 0.7
    # A conflict is a leftover if at least this share of the sentence's content was kept.
    kept: float = 0.8
    # An edit is needless if the ending without it reaches the first, and loses at most the second.
    restored: float = 0.7
    loss: float = 0.1


THRESHOLDS = Thresholds()


def described(*names: str) -> dict[str, str]:
    return {name: f"{getattr(THRESHOLDS, name):g}" for name in names}
