"""What a system makes of a story, and its row in an output file."""

from typing import Any, NamedTuple

import numpy as np

from entscore.stories import Story
from entscore.support.hashing import derive_seed


class Output(NamedTuple):
    story: Story
    prediction: str
    candidates: tuple[str, ...] = ()


def story_rng(seed: int, story: Story, sample: int = 0) -> np.random.Generator:
    """Draws that depend on the seed and the story, and not on its neighbours."""
    return np.random.default_rng(derive_seed(seed, story.context, story.original_ending, sample))


def output_row(output: Output, made_by: str, used_judge: bool) -> dict[str, Any]:
    """The row holds its story, so that `entscore eval` needs nothing else to read it."""
    story = output.story
    optional = {
        "story_id": story.story_id,
        "initial": story.initial,
        "counterfactual": story.counterfactual,
        "original_ending": story.original_ending,
        "references": story.references,
        "candidates": output.candidates,
    }
    return {
        "prediction": output.prediction,
        **({"premise": story.premise} if story.counterfactual else {}),
        **{name: value for name, value in optional.items() if value},
        "made_by": made_by,
        "used_judge": used_judge,
    }
