"""EntScore: the judge's probability that an ending follows from its context."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from entscore.judge.spec import JudgeSpec, find_judge
from entscore.metrics.base import Case, Measurement, Metric, pack_score, ratio, unpack_score
from entscore.settings import Settings
from entscore.stories import Story
from entscore.support.cache import Store, cache_key
from entscore.support.notes import Notes
from entscore.support.progress import progress

if TYPE_CHECKING:
    from entscore.judge.model import JudgeModel


class Entailment:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def spec(self) -> JudgeSpec:
        return find_judge(self._settings.judge, self._settings.judge_label)

    @cached_property
    def model(self) -> "JudgeModel":
        from entscore.judge.model import JudgeModel

        return JudgeModel(self.spec, self._settings)

    def describe(self) -> dict[str, str]:
        return {
            "judge": self.spec.name,
            "hash": self.spec.hash,
            "revision": self.spec.model.version,
            "precision": self._settings.precision,
        }

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        scores = self.judge([(case.story.context, case.prediction) for case in cases], notes)
        return [Measurement((chance, 1), was_cut) for chance, was_cut in scores]

    def judge(self, pairs: Sequence[tuple[str, str]], notes: Notes) -> list[tuple[float, bool]]:
        """Each (context, ending) pair's probability of "yes", and whether it was cut."""
        if self.spec.warning:
            notes.add(self.spec.warning)
        store = Store("scores", notes, enabled=self._settings.cache)
        identity = ("entscore", self.spec.hash, self._settings.precision)
        keys = {pair: cache_key(*identity, *pair) for pair in pairs if pair[1]}
        known = store.get(keys.values())
        if pending := [pair for pair, key in keys.items() if key not in known]:
            model = self.model
            with progress("EntScore", len(keys), "pairs", len(known)) as bar:
                for batch in model.score(pending):
                    fresh = {keys[pending[i]]: pack_score(*score) for i, score in batch.items()}
                    store.put(fresh)
                    known.update(fresh)
                    bar.update(len(batch))
        return [unpack_score(known[keys[pair]]) if pair[1] else (0.0, False) for pair in pairs]


METRIC = Metric("EntScore", ("entscore",), ("context",), ratio, ratio)
