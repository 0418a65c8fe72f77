"""Scoring pairs of texts with a model, through the cache."""

import math
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from entscore.errors import InputError
from entscore.settings import Settings
from entscore.support.cache import Store, cache_key
from entscore.support.notes import Notes
from entscore.support.progress import progress
from entscore.support.spelling import option
from entscore.support.text import TextPair

_HEAD = struct.Struct("<d?")


class Scored(NamedTuple):
    value: float
    # Whether the texts were cut to the model's length.
    was_cut: bool
    # A score for each sentence, from a model that gives them.
    parts: tuple[float, ...] = ()


def cached_scores(
    label: str,
    identity: Sequence[object],
    pairs: Iterable[TextPair],
    compute: Callable[[list[TextPair]], Iterable[Mapping[TextPair, Scored]]],
    settings: Settings,
    notes: Notes,
) -> dict[TextPair, Scored]:
    """`identity` is all else that decides a score. `compute` yields batches, each kept at once."""
    store = Store("scores", notes, enabled=settings.cache)
    keys = {pair: cache_key(*identity, *pair) for pair in pairs}
    known = store.get(keys.values())
    if pending := [pair for pair, key in keys.items() if key not in known]:
        batches = compute(pending)
        with progress(label, len(keys), "pairs", len(known)) as bar:
            for batch in batches:
                fresh = {keys[pair]: _pack(scored) for pair, scored in batch.items()}
                store.put(fresh)
                known.update(fresh)
                bar.update(len(batch))
    return {pair: _unpack(known[key]) for pair, key in keys.items()}


def _pack(scored: Scored) -> bytes:
    value, was_cut, parts = scored
    if not math.isfinite(value + sum(parts)):
        advice = option("precision", "fp32")
        raise InputError(f"The model gave a score that is not a number. Try {advice}.")
    return struct.pack(f"{_HEAD.format}{len(parts)}d", value, was_cut, *parts)


def _unpack(stored: bytes) -> Scored:
    value, was_cut = _HEAD.unpack_from(stored)
    parts = struct.iter_unpack("<d", stored[_HEAD.size :])
    return Scored(value, was_cut, tuple(part for (part,) in parts))
