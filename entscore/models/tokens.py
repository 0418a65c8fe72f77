"""Texts and pairs of texts to token ids, cut to a model's length."""

from collections.abc import Sequence
from typing import Any

from entscore.models.packed import Tokens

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

    def pairs(self, pairs: Sequence[tuple[str, str]]) -> list[Tokens]:
        """The longer side is cut: a context from its start, so that the counterfactual stays."""
        room = self._limit - len(self._pair) + 2
        contexts = self._ids([context for context, _ in pairs])
        endings = self._ids([ending for _, ending in pairs])
        encoded = []
        for context, ending in zip(contexts, endings, strict=True):
            kept = min(len(context), max(room // 2, room - len(ending)))
            sides = [context[len(context) - kept :], ending[: room - kept]]
            encoded.append(_fill(self._pair, sides, len(context) + len(ending) > room))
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
