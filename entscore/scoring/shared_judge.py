"""The one judge that all of a run's metrics ask."""

from collections.abc import Sequence

from entscore.judge.verdict import Judge, Verdict
from entscore.stories import Case
from entscore.support.notes import Notes


class SharedJudge(Judge):
    """Passes each story and ending on once, whether or not the cache is on, until it forgets."""

    def __init__(self, judge: Judge) -> None:
        self.inner, self.options, self.needs = judge, judge.options, judge.needs
        self._verdicts: dict[tuple[str, ...], Verdict] = {}

    @property
    def reads_sentences(self) -> bool:
        return self.inner.reads_sentences

    def describe(self) -> dict[str, str]:
        return self.inner.describe()

    def forget(self) -> None:
        self._verdicts.clear()

    def judge(self, cases: Sequence[Case], notes: Notes) -> list[Verdict]:
        keys = [(c.prediction, *(getattr(c.story, field) for field in self.needs)) for c in cases]
        pairs = zip(keys, cases, strict=True)
        if new := {key: case for key, case in pairs if key not in self._verdicts}:
            self._verdicts.update(zip(new, self.inner.judge([*new.values()], notes), strict=True))
        return [self._verdicts[key] for key in keys]
