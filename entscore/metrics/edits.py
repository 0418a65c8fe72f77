"""How much a prediction changed the original ending, and whether where the humans did."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean

from rapidfuzz.distance import Indel, Levenshtein
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from entscore.metrics.base import Case, Measurement, Metric, ratio
from entscore.stories import Story
from entscore.support.notes import Notes

_tokenize = Tokenizer13a()


def words(text: str) -> list[str]:
    """BLEU's tokens. No rule reaches across a space, and word by word they are cached."""
    return " ".join(map(_tokenize, text.split())).split()


def edit_counts(story: Story, ending: str) -> tuple[float, float]:
    original = words(story.original_ending)
    return Levenshtein.distance(original, words(ending)), len(original)


def copy_counts(story: Story, ending: str) -> tuple[float, float]:
    return float(words(story.original_ending) == words(ending)), 1


def agreement_counts(story: Story, ending: str) -> tuple[float, float]:
    """The F1 of an ending's edits against each human's, averaged."""
    if not ending:
        return 0.0, 1
    own = _edits(story.original_ending, ending)
    humans = (_edits(story.original_ending, reference) for reference in story.references)
    return fmean(_f1(own, human) for human in humans), 1


def _edits(original: str, ending: str) -> Counter[int | str]:
    """Deleted words by their position, and inserted words by their text."""
    after = words(ending)
    return Counter(
        edit.src_pos if edit.tag == "delete" else after[edit.dest_pos]
        for edit in Indel.editops(words(original), after)
    )


def _f1(own: Counter[int | str], human: Counter[int | str]) -> float:
    return 2 * (own & human).total() / (own.total() + human.total()) if own or human else 1.0


class WordCounts:
    def __init__(self, count: Callable[[Story, str], tuple[float, float]]) -> None:
        self._count = count

    def describe(self) -> dict[str, str]:
        return {"tok": "13a"}

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        return [Measurement(self._count(*case)) for case in cases]


EDIT_RATE = Metric("Edit rate", ("edit_rate",), ("original_ending",), ratio, ratio)
COPY_RATE = Metric("Copy rate", ("copy_rate",), ("original_ending",), ratio, ratio)
EDIT_F1 = Metric("Edit F1", ("edit_f1",), ("original_ending", "references"), ratio, ratio)
