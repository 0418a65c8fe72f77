"""A judge that is a sequence classifier: a shipped one, a trained folder or a hub model."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from entscore.judge.spec import JudgeSpec, find_judge
from entscore.judge.verdict import Judge, Verdict
from entscore.models.batching import UNPADDABLE
from entscore.models.cached import Scored, cached_scores
from entscore.settings import MODEL_OPTIONS, Settings
from entscore.stories import Case
from entscore.support.notes import Notes
from entscore.support.text import TextPair

if TYPE_CHECKING:
    from entscore.judge.network import JudgeModel


class ClassifierJudge(Judge):
    options = ("judge", "judge_label", *MODEL_OPTIONS)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __reduce__(self) -> tuple[type, tuple[Settings]]:
        """A copy loads its own model, since torch can neither copy nor pickle 8-bit weights."""
        return type(self), (self._settings,)

    @cached_property
    def spec(self) -> JudgeSpec:
        return find_judge(self._settings.judge, self._settings.judge_label)

    @property
    def reads_sentences(self) -> bool:
        return self.spec.sentence_calibration is not None

    @cached_property
    def model(self) -> "JudgeModel":
        from entscore.judge.network import JudgeModel

        return JudgeModel(self.spec, self._settings)

    @cached_property
    def arithmetic(self) -> dict[str, str]:
        """int8 rounds the weights more coarsely on some CPUs, which makes it another judge."""
        if self._settings.precision != "int8":
            return {"precision": self._settings.precision}
        from entscore.models import int8

        int8.check_device(self._settings.device)
        return {"precision": "int8", "weight_bits": str(int8.weight_bits()), "method": int8.METHOD}

    def describe(self) -> dict[str, str]:
        return {
            "judge": self.spec.name,
            "hash": self.spec.hash,
            "revision": self.spec.model.version,
            **self.arithmetic,
        }

    def _read(self, cases: Sequence[Case], notes: Notes) -> list[Verdict]:
        if self.spec.warning:
            notes.add(self.spec.warning)
        identity = ["entscore", self.spec.hash, *self.arithmetic.values()]
        if self.spec.model.config.get("model_type") in UNPADDABLE:
            # A cache of release 0.1.0 holds these models' scores with padding, which are wrong.
            identity.append("unpadded")
        identity += self.spec.model.precision_marks(self._settings.float_format)
        pairs = [(case.story.context, case.prediction) for case in cases]
        # Sorted, so that the order of a file's rows cannot move even the last digit.
        found = cached_scores("EntScore", identity, sorted(pairs), self._run, self._settings, notes)
        return [Verdict(fit, parts, cut) for fit, cut, parts in map(found.__getitem__, pairs)]

    def _run(self, pairs: list[TextPair]) -> Iterator[dict[TextPair, Scored]]:
        batches = self.model.score(pairs)
        return ({pairs[index]: scored for index, scored in batch.items()} for batch in batches)
