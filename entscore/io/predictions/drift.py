"""Noticing predictions that were matched by position to the wrong stories."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from entscore.stories import Story

_SHIFTS = (1, -1, 2, -2, 3, -3)
# A run of predictions must prefer the same neighbour this many more times than their own story.
_EVIDENCE = 6
_LEAST_EVIDENCE = 2
# Rightly matched predictions prefer their own story to a far one many times as often as not.
_LEAST_ODDS = 2


class Drift(NamedTuple):
    start: int
    shift: int


class Overlap:
    """The words that predictions share with stories."""

    def __init__(self, stories: Sequence[Story], predictions: Sequence[str]) -> None:
        self._said = [_words(prediction) for prediction in predictions]
        self._told = [
            _words(" ".join([story.context, story.original_ending, *story.references[:1]]))
            for story in stories[: len(predictions) + max(_SHIFTS)]
        ]

    def drift(self) -> Drift | None:
        """The longest stretch in which predictions share more words with a neighbouring story."""
        said, told = self._said, self._told
        found, strongest = None, max(_LEAST_EVIDENCE, min(_EVIDENCE, len(said) // 2)) - 1
        for shift in _SHIFTS:
            start = evidence = 0
            for index, words in enumerate(said):
                if not words or not 0 <= index + shift < len(told):
                    continue
                if evidence <= 0:
                    start, evidence = index, 0
                own, other = len(words & told[index]), len(words & told[index + shift])
                # Weak outputs share a word or two with any story, so a lead must be clear.
                evidence += 1 if other > own + 1 else -1
                if evidence > strongest:
                    found, strongest = Drift(start, shift), evidence
        return found

    def is_chance(self) -> bool:
        """Whether predictions share hardly more words with their own stories than with far ones."""
        told, half = self._told, len(self._told) // 2
        leads = [
            len(words & told[index]) - len(words & told[index - half])
            for index, words in enumerate(self._said)
        ]
        wins, losses = sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads)
        return wins + losses >= _EVIDENCE and wins <= _LEAST_ODDS * losses


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.casefold()))
