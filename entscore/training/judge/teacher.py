"""Training on another judge's verdicts as well as the labels."""

from collections.abc import Sequence

from entscore.judge.verdict import Judge, Verdict
from entscore.support.notes import Notes
from entscore.training.judge.examples import Example, Pair


def soften(
    examples: Sequence[Example], teacher: Judge, weight: float, notes: Notes
) -> list[Example]:
    """Move the labels toward the teacher's verdicts.

    It reads only the plain endings, so later epochs find them in the cache. A reworded pair takes
    the score of its plain form, and a text that is no ending keeps its label.
    """
    plain = [(pair.context, pair.plain) for example in examples for pair in example.pairs]
    verdicts = iter(teacher.judge_pairs(plain, notes))
    return [
        example._replace(pairs=[_moved(pair, next(verdicts), weight) for pair in example.pairs])
        for example in examples
    ]


def _moved(pair: Pair, verdict: Verdict, weight: float) -> Pair:
    def toward(label: float, chance: float) -> float:
        return label + weight * (chance - label)

    if not pair.plain:
        return pair
    if verdict.sentences and pair.ending == pair.plain:
        own = pair.sentences or verdict.sentences
        pair = pair._replace(sentences=tuple(map(toward, own, verdict.sentences)))
    return pair._replace(label=toward(pair.label, verdict.fit))
