"""A language model continues the premise and the counterfactual, and never sees the ending."""

from collections.abc import Iterator, Sequence
from typing import Any

from entscore.models.source import find_model
from entscore.stories import Story
from entscore.systems.common import CANDIDATES, LM, WIDTH, describe_model
from entscore.systems.output import Output
from entscore.systems.record import Plan, Rewriter


def _rewrite(stories: Sequence[Story], plan: Plan) -> Iterator[Output]:
    from entscore.systems.sampling import Sampler

    sampler = Sampler(find_model(plan.options["lm"]), plan.settings)
    return sampler.rewrite(stories, plan.seed, plan.options["candidates"], plan.options["width"])


def _describe(plan: Plan) -> dict[str, Any]:
    return {
        "seed": plan.seed,
        "candidates": plan.options["candidates"],
        "precision": plan.settings.precision,
        "lm": describe_model(plan.options["lm"]),
    }


SYSTEM = Rewriter(
    "zero-shot",
    _rewrite,
    needs=["counterfactual"],
    options=[LM, CANDIDATES, WIDTH],
    describe=_describe,
    runs_model=lambda plan: True,
)
