"""A GPT-2 that `entscore train` taught to write endings: SUP, FT or Recon+CF (Qin et al. 2019)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from entscore.errors import InputError
from entscore.models.source import ModelSource, find_model
from entscore.rewriter.folder import read_tuning
from entscore.rewriter.methods import METHODS
from entscore.stories import Story
from entscore.support.spelling import option
from entscore.systems import zero_shot
from entscore.systems.common import CANDIDATES, LM, WIDTH
from entscore.systems.output import Output
from entscore.systems.record import Plan, Rewriter


def _model(plan: Plan) -> ModelSource:
    if not plan.options["lm"]:
        raise InputError(
            f"tuned needs {option('lm')}: a folder that `entscore train` wrote, from a recipe "
            "such as sup-small."
        )
    return find_model(plan.options["lm"])


def _rewrite(stories: Sequence[Story], plan: Plan) -> Iterator[Output]:
    from entscore.systems.tuned.sampler import TunedSampler

    sampler = TunedSampler(_model(plan), plan.settings)
    return sampler.rewrite(stories, plan.seed, plan.options["candidates"], plan.options["width"])


def _describe(plan: Plan) -> dict[str, Any]:
    return {"method": read_tuning(_model(plan)).method, **zero_shot.SYSTEM.describe(plan)}


SYSTEM = Rewriter(
    "tuned",
    _rewrite,
    needs=lambda plan: METHODS[read_tuning(_model(plan)).method].prompted_with,
    options=[replace(LM, default=None), CANDIDATES, WIDTH],
    describe=_describe,
    runs_model=lambda plan: True,
)
