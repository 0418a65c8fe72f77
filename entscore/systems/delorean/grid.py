"""DELOREAN's settings, as in its authors' run script."""

from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Grid:
    passes: tuple[int, ...] = (5, 10)
    # Gradient steps before each pass but the first.
    iterations: tuple[int, ...] = (5, 8, 10, 15)
    step_size: float = 0.0004
    # The share of the language model's fresh logits in their mix with the pulled ones.
    fresh_weight: float = 0.92
    # Of the softmax that turns mixed logits into the next input.
    temperature: float = 0.1
    # How far a sentence may run past the length of the original one.
    extra_tokens: int = 20

    @property
    def runs(self) -> list[tuple[int, int]]:
        """The passes and iterations of each run. Each run gives one candidate."""
        return list(product(self.passes, self.iterations))
