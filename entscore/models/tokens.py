"""Texts and pairs of texts to token ids, cut to a model's length."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise, takewhile
from typing import Any

from entscore.models.packed import Tokens
from entscore.support.text import TextPair, split_sentences

_USUAL_LENGTH = 512
# Like RoBERTa, these count positions from just past their padding id.
_COUNT_FROM_PADDING = ("camembert", "longformer", "mpnet")


def length_limit(tokenizer: Any, config: Any) -> int:
    """The longest input a model takes. Many tokenizers state none."""
    positions = getattr(config, "max_position_embeddings", _USUAL_LENGTH)
    if positions <= 0:  # XLNet has no limit, and states it as -1.
        positions = _USUAL_LENGTH
    if "roberta" in config.model_type or config.model_type in _COUNT_FROM_PADDING:
        positions -= config.pad_token_id + 1
    return int(min(tokenizer.model_max_length, positions))


class Tokenizer:
    def __init__(self, tokenizer: Any, limit: int) -> None:
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        # A story that spells "</s>" is text, not a separator.
        self._backend.encode_special_tokens = True
        self._limit = limit
        self._single = self._template("a")
        self._pair = self._template("a", "a")

    def texts(self, texts: Sequence[str]) -> list[Tokens]:
        room = self._limit - len(self._single) + 1
        return [_fill(self._single, [ids[:room]], len(ids) > room) for ids in self._ids(texts)]

    def pairs(self, pairs: Sequence[TextPair], *, with_spans: bool = False) -> list[Tokens]:
        """The longer side is cut: a context from its start, so that the counterfactual stays."""
        room = self._limit - len(self._pair) + 2
        markers = [side for side, *_ in self._pair].index(1) - 1
        encoded = []
        for context, (_, text) in zip(self._ids([pair[0] for pair in pairs]), pairs, strict=True):
            ending = self._backend.encode(text, add_special_tokens=False)
            kept = min(len(context), max(room // 2, room - len(ending)))
            sides = [context[len(context) - kept :], ending.ids[: room - kept]]
            tokens = _fill(self._pair, sides, len(context) + len(ending) > room)
            if with_spans:
                spans = _sentence_spans(text, ending.offsets[: room - kept], markers + kept)
                tokens = tokens._replace(spans=spans)
            encoded.append(tokens)
        return encoded

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._backend.encode(text, add_special_tokens=False).ids for text in texts]

    def _template(self, *texts: str) -> list[tuple[int | None, int, int]]:
        """(side, id, type id) for each special token, and once for each side's text."""
        probe = self._backend.encode(*texts)
        slots: list[tuple[int | None, int, int]] = []
        for slot in zip(probe.sequence_ids, probe.ids, probe.type_ids, strict=True):
            if slot[0] is None or not slots or slots[-1][0] != slot[0]:
                slots.append(slot)
        return slots


def _sentence_spans(
    text: str, offsets: list[tuple[int, int]], first_token: int
) -> tuple[tuple[int, int], ...]:
    ends = accumulate(len(sentence) + 1 for sentence in split_sentences(text))
    token_ends = [end for _, end in offsets]
    stops = [first_token + bisect_left(token_ends, end) for end in ends]
    return tuple(takewhile(lambda span: span[0] < span[1], pairwise([first_token, *stops])))


def _fill(
    template: list[tuple[int | None, int, int]], sides: list[list[int]], was_cut: bool
) -> Tokens:
    ids: list[int] = []
    type_ids: list[int] = []
    for side, special_id, type_id in template:
        part = [special_id] if side is None else sides[side]
        ids += part
        type_ids += [type_id] * len(part)
    return Tokens(ids, type_ids, was_cut)
