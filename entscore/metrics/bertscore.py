"""BERTScore F1, with each distinct text encoded once."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from entscore.errors import InputError
from entscore.metrics import bertscore_tables as tables
from entscore.metrics.base import Measure, Measurement, Measurer, Metric
from entscore.models.cached import Scored, cached_scores
from entscore.models.encoding import Encoding
from entscore.models.source import ModelSource, find_model
from entscore.settings import MODEL_OPTIONS, Settings
from entscore.stats.arrays import Floats
from entscore.stories import Case, Story
from entscore.support.cache import Store, cache_key
from entscore.support.hashing import digest
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import TextPair

if TYPE_CHECKING:
    from entscore.models.encoder import Encoder

DEFAULT_MODEL = "google-bert/bert-base-uncased"
_DEFAULT_CAPACITY_MB = 1000
_TEXTS_IN_MEMORY = 256


class Weights:
    """Inverse document frequencies, or equal weights where there are no documents."""

    def __init__(self, documents: Sequence[Sequence[int]] = ()) -> None:
        self._counts = Counter(token for document in documents for token in set(document))
        self._total = len(documents)

    def of(self, encoding: Encoding) -> Floats:
        equal = (encoding.ids >= 0).astype(float)
        if not self._total:
            return equal
        idf = [math.log((self._total + 1) / (self._counts[t] + 1)) for t in encoding.ids.tolist()]
        # A text made only of words that every reference has would weigh nothing at all.
        return equal * idf if (equal * idf).any() else equal


def match(prediction: Encoding, reference: Encoding, weights: Weights) -> float:
    """Greedy matching. Markers weigh nothing but may be matched, as in the bert-score package."""
    ours, theirs = weights.of(prediction), weights.of(reference)
    if not (ours.any() and theirs.any()):
        return 0.0
    similarities = prediction.similarities(reference)
    precision = np.average(similarities.max(1), weights=ours)
    recall = np.average(similarities.max(0), weights=theirs)
    return min(1.0, float(2 * precision * recall / ((precision + recall) or 1)))


class BertScore(Measurer):
    options = (
        "bertscore_model",
        "bertscore_layer",
        "bertscore_references",
        "idf",
        "rescale",
        *MODEL_OPTIONS,
    )

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._combine = settings.bertscore_references or "mean"

    @cached_property
    def source(self) -> ModelSource:
        chosen = self._settings.bertscore_model
        return find_model(DEFAULT_MODEL if chosen is None else os.fspath(chosen))

    @cached_property
    def layer(self) -> int:
        layer, depth = self._settings.bertscore_layer, tables.depth(self.source)
        layer = tables.default_layer(self.source) if layer is None else layer
        if depth is not None and layer > depth:
            raise InputError(f"{self.source.name} has no layer {layer}: its last is {depth}.")
        return layer

    @cached_property
    def baseline(self) -> float:
        return tables.baseline(self.source, self.layer) if self._settings.rescale else 0.0

    @cached_property
    def encoder(self) -> "Encoder":
        from entscore.models.encoder import Encoder

        return Encoder(self.source, self.layer, self._settings)

    def describe(self) -> dict[str, str]:
        return {
            "model": self.source.label,
            "revision": self.source.version,
            "layer": str(self.layer),
            "refs": self._combine,
            "idf": "yes" if self._settings.idf else "no",
            "rescale": f"{self.baseline:.4f}" if self._settings.rescale else "no",
            "precision": self._settings.float_format,
        }

    def measure(
        self, cases: Sequence[Case], corpus: Sequence[Story], notes: Notes
    ) -> list[Measurement]:
        documents = sorted(r for story in corpus for r in story.references if self._settings.idf)
        if len(set(documents)) == 1:
            raise InputError(
                f"{option('idf', True)} needs references that differ, and these are all the same."
            )
        groups = [[(c.prediction, r) for r in c.story.references if c.prediction] for c in cases]
        # A story's pairs lie together, so that its texts are encoded once and soon let go.
        together = sorted(groups, key=lambda group: (sorted(r for _, r in group), group))
        scores = cached_scores(
            "BERTScore",
            (*self._identity(), digest(documents)),
            (pair for group in together for pair in group),
            partial(self._run, documents, notes),
            self._settings,
            notes,
        )
        measurements = []
        for group in groups:
            values = [(scores[pair][0] - self.baseline) / (1 - self.baseline) for pair in group]
            value = (max if self._combine == "max" else fmean)(values or [0.0])
            measurements.append(Measurement((value, 1), any(scores[pair][1] for pair in group)))
        return measurements

    def _run(
        self, documents: list[str], notes: Notes, pairs: list[TextPair]
    ) -> Iterator[dict[TextPair, Scored]]:
        vectors = Store("encodings", notes, enabled=self._settings.cache, capacity=_capacity())
        weights = Weights([tokens.ids for tokens in self.encoder.tokenize(documents)])

        def score(ours: Encoding, theirs: Encoding) -> Scored:
            return Scored(match(ours, theirs, weights), ours.was_cut or theirs.was_cut)

        return (
            {pair: score(encoded[pair[0]], encoded[pair[1]]) for pair in chunk}
            for chunk, encoded in self._encoded_chunks(pairs, vectors)
        )

    def _encoded_chunks(
        self, pairs: list[TextPair], store: Store
    ) -> Iterator[tuple[list[TextPair], dict[str, Encoding]]]:
        """Pairs with their texts' encodings, each of which is held only until its last use."""
        last_use = {text: index for index, pair in enumerate(pairs) for text in pair}
        held: dict[str, Encoding] = {}
        start = 0
        wanted: dict[str, None] = {}
        for index, pair in enumerate(pairs):
            wanted.update((text, None) for text in pair if text not in held)
            if len(wanted) >= _TEXTS_IN_MEMORY or index == len(pairs) - 1:
                held.update(self._encode(list(wanted), store))
                yield pairs[start : index + 1], held
                held = {text: value for text, value in held.items() if last_use[text] > index}
                start, wanted = index + 1, {}

    def _encode(self, texts: list[str], store: Store) -> dict[str, Encoding]:
        keys = {text: cache_key(*self._identity(), text) for text in texts}
        stored = store.get(keys.values())
        encoded = {t: Encoding.from_bytes(stored[key]) for t, key in keys.items() if key in stored}
        for batch in self.encoder.encode([text for text in texts if text not in encoded]):
            store.put({keys[text]: encoding.to_bytes() for text, encoding in batch.items()})
            encoded.update(batch)
        return encoded

    def _identity(self) -> tuple[object, ...]:
        identity = ("bertscore", self.source.version, self.layer, self._settings.float_format)
        marks = self.source.precision_marks(self._settings.float_format)
        revision = tables.method_revision(self.source)
        return (*identity, revision, *marks) if revision else (*identity, *marks)


def _capacity() -> int:
    megabytes = os.environ.get("ENTSCORE_ENCODINGS_MB", str(_DEFAULT_CAPACITY_MB))
    if not megabytes.isdecimal():
        raise InputError(f"ENTSCORE_ENCODINGS_MB must be a whole number, not '{megabytes}'.")
    return int(megabytes) * 10**6


METRIC = Metric("bertscore", "BERTScore", ("references",), (Measure("bertscore", BertScore),))
