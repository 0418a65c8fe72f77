"""What the loop needs to know of the model that it trains: a judge or a rewriter."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from entscore.support.notes import Notes
from entscore.training.hardware import Hardware
from entscore.training.state import Kept, Record, TrainingState
from entscore.training.stories import Corpus

Figures = dict[str, float]


class Site(NamedTuple):
    """Where a run takes place, and how it speaks to the user."""

    hardware: Hardware
    output: Path
    notes: Notes
    tell: Callable[[str], None]


class Task(Protocol):
    """A model on its device. Every process makes the same calls, and only the first writes."""

    corpus: Corpus
    # Takes a batch, and gives its loss, summed over stories.
    network: nn.Module
    # The weights that are trained, and the type that they are kept in.
    weights: dict[str, nn.Parameter]
    dtype: torch.dtype
    # What a resumed run may not change, beside its seed and its stories.
    fixed: dict[str, Any]

    def texts(self, story: Any) -> object:
        """All that is read of one of the corpus's stories, as JSON."""

    def batch(self, draws: Sequence[tuple[Any, Random]]) -> Any:
        """The network's input, from stories and the random numbers of each."""

    def measure(self, stories: Sequence[Any]) -> Figures:
        """How the weights now in the network do on some dev stories."""

    def keep(self, weights: dict[str, Tensor], record: Record) -> Record:
        """Make the weights last measured the output folder's model. Returns the stored record."""

    def merit(self, figures: Figures) -> float:
        """Higher is better."""

    def show(self, figures: Figures) -> str: ...

    def find_kept(self) -> Kept | None:
        """The model that the output folder already holds."""

    def furnish(self) -> None:
        """Write the files that stay the same throughout a run."""

    def finish(self, state: TrainingState, best: Record) -> Record:
        """The last work on the best model, once every step is done."""
