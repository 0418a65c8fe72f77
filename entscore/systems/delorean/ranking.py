"""Choosing among DELOREAN's candidates: filters, then BERT's next-sentence head."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from statistics import fmean

from entscore.errors import InputError
from entscore.models.batching import batches
from entscore.models.host import isolated
from entscore.models.loading import load_tokenizer, load_whole_model
from entscore.models.packed import hidden_at
from entscore.models.source import ModelSource
from entscore.models.tokens import Tokenizer, length_limit
from entscore.settings import Settings
from entscore.support.spelling import option
from entscore.support.text import TextPair

# An ordinary logit, so a candidate that is set aside can still beat a very poor one.
_SET_ASIDE = -1.0
_SIMILAR = 0.85
_SHORT = 5
_REPEATS = 4


class NextSentenceModel:
    def __init__(self, source: ModelSource, settings: Settings) -> None:
        if source.config.get("model_type") != "bert":
            raise InputError(f"{source.name}: {option('ranker')} must be a BERT.")
        self._network = load_whole_model("AutoModelForNextSentencePrediction", source, settings)
        tokenizer = load_tokenizer(source)
        self._tokenizer = Tokenizer(tokenizer, length_limit(tokenizer, self._network.config))
        self._budget = settings.batch_budget(self._network.device.type)

    @isolated()
    def score(self, pairs: Sequence[TextPair]) -> list[float]:
        """The raw logit of "the second text follows the first"."""
        texts, encoder = self._tokenizer.pairs(pairs), self._network.base_model
        logits: dict[int, float] = {}
        for batch in batches([len(text.ids) for text in texts], self._budget):
            first = hidden_at(encoder, [texts[index] for index in batch], [0] * len(batch))
            follows = self._network.cls(encoder.pooler(first[:, None]))[:, 0]
            logits.update(zip(batch, follows.tolist(), strict=True))
        return [logits[index] for index in range(len(texts))]


def choose(
    context: str,
    candidates: Sequence[Sequence[str]],
    score: Callable[[Sequence[TextPair]], Sequence[float]],
) -> int | None:
    """The winner's index, or None if it had been set aside. Of equals, the earlier wins."""
    links = {
        index: list(pairwise([context, *sentences]))
        for index, sentences in enumerate(candidates)
        if sentences not in candidates[:index] and not is_repetitive(sentences)
    }
    pairs = list(dict.fromkeys(pair for own in links.values() for pair in own))
    logits = dict(zip(pairs, score(pairs), strict=True))
    local = {index: fmean(logits[pair] for pair in own) for index, own in links.items()}
    finalists = sorted(range(len(candidates)), key=lambda i: -local.get(i, _SET_ASIDE))[:2]
    real = [index for index in finalists if index in links]
    whole = dict(zip(real, score([(context, " ".join(candidates[i])) for i in real]), strict=True))
    winner = max(finalists, key=lambda index: whole.get(index, _SET_ASIDE))
    return winner if winner in links else None


def is_repetitive(sentences: Sequence[str]) -> bool:
    return any(_are_alike(*pair) for pair in pairwise(sentences)) or any(map(_loops, sentences))


def _are_alike(one: str, other: str) -> bool:
    if min(len(one), len(other)) <= _SHORT:
        return one == other
    return SequenceMatcher(None, one, other).ratio() >= _SIMILAR


def _loops(sentence: str) -> bool:
    parts = (
        sentence[start : start + length]
        for length in range(_SHORT, len(sentence) // _REPEATS)
        for start in range(len(sentence) - length + 1)
    )
    return any(part == part.strip() and sentence.count(part) >= _REPEATS for part in parts)
