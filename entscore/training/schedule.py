"""Which stories each step trains on: a function of the seed and the step alone."""

import math
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any

import numpy as np

from entscore.errors import InputError
from entscore.stories import Story
from entscore.support.hashing import derive_seed
from entscore.training.recipe import CommonSteps


class Schedule:
    def __init__(self, stories: Sequence[Any], steps: CommonSteps) -> None:
        self._stories, self._steps = stories, steps
        self.steps_per_epoch = math.ceil(len(stories) / steps.stories_per_step)
        self.total_steps = self.steps_per_epoch * steps.epochs

    def draw(self, step: int) -> list[tuple[Any, Random]]:
        """A step's stories, each with random numbers of its own."""
        epoch, place = divmod(step, self.steps_per_epoch)
        seed, size = self._steps.seed, self._steps.stories_per_step
        order = _order(len(self._stories), derive_seed(seed, epoch))
        return [
            (self._stories[index], Random(derive_seed(seed, epoch, index)))
            for index in order[place * size : (place + 1) * size]
        ]

    def stories_seen(self, steps_done: int) -> int:
        epochs, place = divmod(steps_done, self.steps_per_epoch)
        return epochs * len(self._stories) + place * self._steps.stories_per_step

    def learning_rate(self, step: int, optimizer_age: int) -> float:
        """The warm-up follows the optimizer, which is new when it was not saved."""
        warmth = min(1.0, (optimizer_age + 1) / (self._steps.warmup + 1))
        left = 1 - step / self.total_steps if self._steps.decays else 1
        return self._steps.learning_rate * warmth * left


def even_shares(sizes: Sequence[int], processes: int) -> list[list[int]]:
    """The places that each process takes. A step lasts as long as its largest share."""
    shares: list[list[int]] = [[] for _ in range(processes)]
    for place in sorted(range(len(sizes)), key=lambda place: -sizes[place]):
        min(shares, key=lambda share: sum(sizes[taken] for taken in share)).append(place)
    return [sorted(share) for share in shares]


def reserve_last(
    stories: Sequence[Story], count: int, seed: int
) -> tuple[list[Story], list[Story]]:
    """The stories to train on, and the `count` that a first pass over all would reach last."""
    if count >= len(stories):
        raise InputError(f"data.reserve is {count:,}, which leaves no story to train on.")
    last = set(_order(len(stories), derive_seed(seed, 0))[len(stories) - count :])
    kept = [story for index, story in enumerate(stories) if index not in last]
    return kept, [stories[index] for index in sorted(last)]


@cache
def _order(count: int, seed: int) -> list[int]:
    return np.random.default_rng(seed).permutation(count).tolist()
