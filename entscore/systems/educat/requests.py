"""What a chain asks of the models, and running many chains so that their questions share batches.

A chain is a generator: it yields a request and is sent the answer.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from entscore.stats.arrays import Floats, Integers
from entscore.systems.educat.rules import Likelihood

T = TypeVar("T")
Ids = tuple[int, ...]
Asking = Generator[Any, Any, T]


class Read(NamedTuple):
    """The language model's view of a sentence. `memory` is from an answer about a similar text."""

    context: Ids
    sentence: Ids
    memory: Any = None


class LogProbabilities(NamedTuple):
    likelihood: Likelihood
    memory: Any = None


class Fill(NamedTuple):
    """The masked model's view of a gap. `old` is the token that stood there, if any."""

    before: Ids
    after: Ids
    old: int | None


class Filling(NamedTuple):
    """The top tokens in order of id, their logits, and the old token's logit."""

    tokens: Integers
    logits: Floats
    old_logit: float


class Entail(NamedTuple):
    """Answered by the log of the judge's probability."""

    context: Ids
    sentence: Ids


Answerers = Mapping[type, Callable[[Sequence[Any]], Sequence[Any]]]


def run_together(chains: Iterable[Asking[T]], answerers: Answerers, width: int) -> Iterator[T]:
    """Each chain's result as it ends, with at most `width` of them under way."""
    unstarted = iter(chains)
    waiting: dict[type, list[tuple[Asking[T], Any]]] = {kind: [] for kind in answerers}
    ready: list[tuple[Asking[T], Any]] = [(chain, None) for chain in islice(unstarted, width)]
    while ready:
        while ready:
            chain, answer = ready.pop()
            try:
                request = chain.send(answer)
            except StopIteration as end:
                yield end.value
                ready += [(chain, None) for chain in islice(unstarted, 1)]
            else:
                waiting[type(request)].append((chain, request))
        # The longest queue goes first, which keeps batches large.
        kind = max(waiting, key=lambda kind: len(waiting[kind]))
        queue, waiting[kind] = waiting[kind], []
        answers = answerers[kind]([request for _, request in queue]) if queue else []
        ready = [(chain, answer) for (chain, _), answer in zip(queue, answers, strict=True)]
