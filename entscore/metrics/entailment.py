"""EntScore: the judge's probability that an ending follows from its context."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from entscore.errors import InputError
from entscore.judge.spec import JudgeSpec, find_judge
from entscore.metrics.base import Case, Measure, Measurement, Measurer, Metric
from entscore.metrics.cached import Scored, cached_scores
from entscore.metrics.own import UserFunction, place_of
from entscore.models.batching import UNPADDABLE
from entscore.settings import MODEL_OPTIONS, Settings
from entscore.stories import Story
from entscore.support.functions import Function, import_function, names_function
from entscore.support.notes import Notes
from entscore.support.text import TextPair

if TYPE_CHECKING:
    from entscore.judge.network import JudgeModel


class Judge(Measurer):
    """An empty ending scores 0, unasked."""

    def judge(self, pairs: Sequence[TextPair], notes: Notes) -> list[Scored]:
        """Each (context, ending) pair's probability of "yes", and whether it was cut."""
        cases = [Case(Story(counterfactual=context), ending) for context, ending in pairs]
        return [(row[0], was_cut) for row, was_cut in self.measure(cases, (), notes)]

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        distinct = {(c.story.context, c.prediction): c for c in cases if c.prediction}
        scores = self._score(distinct, notes)
        judged = (scores.get((c.story.context, c.prediction), (0.0, False)) for c in cases)
        return [Measurement((chance, 1), was_cut) for chance, was_cut in judged]

    def _score(self, cases: dict[TextPair, Case], notes: Notes) -> dict[TextPair, Scored]:
        raise NotImplementedError


class Entailment(Judge):
    options = ("judge", "judge_label", *MODEL_OPTIONS)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __reduce__(self) -> tuple[type, tuple[Settings]]:
        """A copy loads its own model, since torch can neither copy nor pickle 8-bit weights."""
        return type(self), (self._settings,)

    @cached_property
    def spec(self) -> JudgeSpec:
        return find_judge(self._settings.judge, self._settings.judge_label)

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

    def _score(self, cases: dict[TextPair, Case], notes: Notes) -> dict[TextPair, Scored]:
        if self.spec.warning:
            notes.add(self.spec.warning)
        identity = ["entscore", self.spec.hash, *self.arithmetic.values()]
        # A cache of release 0.1.0 holds these models' scores with padding, which are wrong.
        identity += ["unpadded"] * (self.spec.model.config.get("model_type") in UNPADDABLE)
        # Sorted, so that the order of a file's rows cannot move even the last digit.
        pairs = sorted(cases)
        return cached_scores("EntScore", identity, pairs, self._run, self._settings, notes)

    def _run(self, pairs: list[TextPair]) -> Iterator[dict[TextPair, Scored]]:
        batches = self.model.score(pairs)
        return ({pairs[index]: scored for index, scored in batch.items()} for batch in batches)


class FunctionJudge(Judge):
    """Never cached, since a function can change while its source stays the same."""

    options = ("judge",)

    def __init__(self, function: Function) -> None:
        self._function = UserFunction(function, ["contexts"])

    def describe(self) -> dict[str, str]:
        return {"judge": self._function.name, "hash": self._function.hash}

    def _score(self, cases: dict[TextPair, Case], notes: Notes) -> dict[TextPair, Scored]:
        chances = dict(zip(cases, self._function(list(cases.values())), strict=True))
        for pair, chance in chances.items():
            if not 0 <= chance <= 1:
                raise InputError(
                    f"{self._function.name} returned {chance:g} for {place_of(cases[pair])}. "
                    "A judge must return probabilities, from 0 to 1."
                )
        return {pair: (chance, False) for pair, chance in chances.items()}


def load_judge(settings: Settings) -> Judge:
    chosen = settings.judge
    if isinstance(chosen, str) and names_function(chosen):
        chosen = import_function(chosen)
    return FunctionJudge(chosen) if callable(chosen) else Entailment(settings)


def lone_judge(settings: Settings) -> Judge:
    """For a command that runs no other model, and so refuses the options that this one ignores."""
    judge = load_judge(settings)
    settings.refuse_unused(judge.options)
    return judge


FIT = Measure("entscore", load_judge)
METRIC = Metric("entscore", "EntScore", ("context",), (FIT,))
