"""What a judge is, and what it returns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from entscore.stories import Case, Story
from entscore.support.notes import Notes
from entscore.support.text import TextPair


class Verdict(NamedTuple):
    # The probability that the ending fits its context.
    fit: float
    # The same for each of `split_sentences(ending)`, from a judge that gives them.
    sentences: tuple[float, ...] = ()
    was_cut: bool = False
    reason: str = ""


class Judge:
    """Any kind can score, teach or guide EDUCAT. A model loads on first use."""

    # The fields of Settings that it reads.
    options: tuple[str, ...] = ()
    # The fields of Story that it reads.
    needs: tuple[str, ...] = ("context",)

    @property
    def reads_sentences(self) -> bool:
        """Whether its verdicts have a probability for each sentence."""
        return False

    def describe(self) -> dict[str, str]:
        """All that decides its verdicts, for the signature."""
        raise NotImplementedError

    def judge(self, cases: Sequence[Case], notes: Notes) -> list[Verdict]:
        """Each distinct case is read once. An empty ending scores 0, unasked."""
        shown = [Case(case.story.with_only(self.needs), case.prediction) for case in cases]
        distinct = list(dict.fromkeys(case for case in shown if case.prediction))
        verdicts = dict(zip(distinct, self._read(distinct, notes), strict=True))
        return [verdicts.get(case, Verdict(0.0)) for case in shown]

    def judge_pairs(self, pairs: Iterable[TextPair], notes: Notes) -> list[Verdict]:
        """For (context, ending) pairs that belong to no story."""
        cases = [Case(Story(counterfactual=context), ending) for context, ending in pairs]
        return self.judge(cases, notes)

    def _read(self, cases: Sequence[Case], notes: Notes) -> list[Verdict]:
        raise NotImplementedError
