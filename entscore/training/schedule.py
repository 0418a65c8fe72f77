"""Which pairs each step trains on: a function of the seed and the step alone."""

import math
from collections.abc import Sequence
from functools import cache
from random import Random

from datasets import Dataset

from entscore.errors import InputError
from entscore.stories import Story
from entscore.support.hashing import derive_seed
from entscore.training.lessons import Lesson, training_pairs
from entscore.training.recipe import Recipe


class Schedule:
    def __init__(self, stories: Sequence[Story], recipe: Recipe) -> None:
        self._stories = stories
        self._steps = recipe.steps
        self._shares = recipe.generated
        self.steps_per_epoch = math.ceil(len(stories) / recipe.steps.stories_per_step)
        self.total_steps = self.steps_per_epoch * recipe.steps.epochs

    def lessons(self, step: int) -> list[Lesson]:
        epoch, place = divmod(step, self.steps_per_epoch)
        seed, size = self._steps.seed, self._steps.stories_per_step
        order = _order(len(self._stories), derive_seed(seed, epoch))
        lessons = []
        for index in order[place * size : (place + 1) * size]:
            story, rng = self._stories[index], Random(derive_seed(seed, epoch, index))
            lessons.append(Lesson(story, training_pairs(story, self._stories, self._shares, rng)))
        return lessons

    def stories_seen(self, steps_done: int) -> int:
        epochs, place = divmod(steps_done, self.steps_per_epoch)
        return epochs * len(self._stories) + place * self._steps.stories_per_step

    def learning_rate(self, step: int, optimizer_age: int) -> float:
        """Linear decay. The warm-up follows the optimizer, which is new when it was not saved."""
        warmth = min(1.0, (optimizer_age + 1) / (self._steps.warmup + 1))
        return self._steps.learning_rate * warmth * (1 - step / self.total_steps)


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
    shuffled = Dataset.from_dict({"index": range(count)}).shuffle(seed=seed, keep_in_memory=True)
    return list(shuffled[:]["index"])
