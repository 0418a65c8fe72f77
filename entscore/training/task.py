"""What the trainer needs to know of the model that it trains."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.training.hardware import Hardware
from entscore.training.state import Kept, Record, TrainingState

Figures = dict[str, float]


class Site(NamedTuple):
    """Where a run takes place, and how it speaks to the user."""

    hardware: Hardware
    output: Path
    notes: Notes
    tell: Callable[[str], None]


class Trial(NamedTuple):
    """How some weights did on dev."""

    figures: Figures
    # Makes those weights the output folder's model. Returns the record as it was stored.
    keep: Callable[[dict[str, Tensor], Record], Record]


class Trainee(Protocol):
    """A model on its device. Every process makes the same calls, and only the first writes."""

    # Takes a batch, and gives its loss, summed over stories.
    learner: nn.Module
    # The weights that are trained, and the type that they are kept in.
    weights: dict[str, nn.Parameter]
    dtype: torch.dtype
    # What a resumed run may not change, beside its seed and its stories.
    fixed: dict[str, Any]

    def texts(self, story: Story) -> object:
        """All that is read of a story, as JSON."""

    def lesson(self, story: Story, rng: Random) -> Any:
        """What one step draws from a story."""

    def batch(self, lessons: Sequence[Any]) -> Any:
        """The learner's input."""

    def try_out(self, stories: Sequence[Story]) -> Trial:
        """Measure the weights now in the learner."""

    def merit(self, figures: Figures) -> float:
        """Higher is better."""

    def show(self, figures: Figures) -> str: ...

    def find_kept(self) -> Kept | None:
        """The model that the output folder already holds."""

    def furnish(self) -> None:
        """Write the files that stay the same throughout a run."""

    def finish(self, state: TrainingState, best: Record, dev: Sequence[Story]) -> Record:
        """The last work on the best model, once every step is done."""
