"""What a system makes of a story, and its row in an output file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from entscore.stories import Story
from entscore.support.hashing import derive_seed

if TYPE_CHECKING:
    from numpy.random import Generator

# The statuses of a prompted model's reply, other than "ok".
FLAWS = {"cut_off": "were cut off", "refused": "were refusals", "empty": "were empty"}


class Output(NamedTuple):
    story: Story
    prediction: str
    candidates: tuple[str, ...] = ()
    # Of a prompted model: each reply's status, the prediction's first.
    statuses: tuple[str, ...] = ()
    # Of a model on a server: for each reply, what was sent and which model answered.
    exchanges: tuple[Mapping[str, Any], ...] = ()


def story_rng(seed: int, story: Story, sample: int = 0) -> "Generator":
    """Draws that depend on the seed and the story, and not on its neighbours."""
    from numpy.random import default_rng

    return default_rng(derive_seed(seed, story.context, story.original_ending, sample))


def story_fields(story: Story) -> dict[str, Any]:
    optional = {
        "story_id": story.story_id,
        "initial": story.initial,
        "counterfactual": story.counterfactual,
        "original_ending": story.original_ending,
        "references": list(story.references),
    }
    premise = {"premise": story.premise} if story.counterfactual else {}
    return {**premise, **{name: value for name, value in optional.items() if value}}


def output_row(output: Output, made_by: str, used_judge: bool) -> dict[str, Any]:
    """The row holds its story, so that `entscore eval` needs nothing else to read it."""
    optional = {
        "candidates": output.candidates,
        "status": output.statuses[0] if output.statuses else "",
        "candidate_statuses": output.statuses if output.candidates else (),
        "exchanges": output.exchanges,
    }
    return {
        "prediction": output.prediction,
        **story_fields(output.story),
        **{name: value for name, value in optional.items() if value},
        "made_by": made_by,
        "used_judge": used_judge,
    }
