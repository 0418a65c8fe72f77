"""Batches by token budget."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

# Padding would reach these models' results, through a convolution, a pooling or the last token.
UNPADDABLE = {"convbert", "fnet", "funnel", "mobilebert", "xlnet"}


class Run(NamedTuple):
    """Neighbouring sequences of equal length, and how many queries and keys each has."""

    sequences: int
    queries: int
    keys: int


def batches(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices, longest first, in groups that fit the budget even when padded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if batch and (len(batch) + 1) * lengths[batch[0]] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
