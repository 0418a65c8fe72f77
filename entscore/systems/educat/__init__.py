"""EDUCAT (Chen et al. 2022): Metropolis-Hastings over token edits, from the original ending."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from entscore.errors import InputError
from entscore.models.source import find_model
from entscore.stories import Story
from entscore.support.spelling import option
from entscore.systems.common import CANDIDATES, LM, WIDTH, describe_model
from entscore.systems.output import Output
from entscore.systems.record import Plan, Rewriter, SystemOption

if TYPE_CHECKING:
    from entscore.systems.educat.rules import Rules

MLM = SystemOption("mlm", str, "FacebookAI/roberta-base", "The model that proposes.", "DIR|ID")
_OPTIONS = [
    LM,
    CANDIDATES,
    WIDTH,
    MLM,
    SystemOption("steps", int, 100, "Steps a sentence.", "N"),
    SystemOption("formulas", str, "code", "Follow the authors' code or their paper.", "code|paper"),
    SystemOption("trace", bool, False, "Show each accepted edit."),
    SystemOption("conflict", bool, True, "Edit where the contexts conflict."),
    SystemOption("coherence", str, "lm", "What measures coherence.", "lm|entscore|none"),
]


def editing_system(name: str, **fixed: Any) -> Rewriter:
    """EDUCAT, with the options in `fixed` set for good."""

    def rules(plan: Plan) -> "Rules":
        from entscore.systems.educat.rules import Rules

        options = {**plan.options, **fixed}
        return Rules(**{key: value for key, value in options.items() if hasattr(Rules, key)})

    return Rewriter(
        name,
        lambda stories, plan: _rewrite(rules(plan), stories, plan),
        needs=lambda plan: _needs(rules(plan)),
        options=[offered for offered in _OPTIONS if offered.name not in fixed],
        describe=lambda plan: _describe(rules(plan), plan),
        runs_model=lambda plan: True,
        uses_judge=_uses_judge,
    )


def _rewrite(rules: "Rules", stories: Sequence[Story], plan: Plan) -> Iterator[Output]:
    from entscore.systems.educat.editor import Educat

    options = plan.options
    lm, mlm = find_model(options["lm"]), find_model(options["mlm"])
    trace = plan.tell if options["trace"] else None
    return Educat(rules, lm, mlm, plan.settings, plan.notes).rewrite(
        stories, plan.seed, options["candidates"], options["width"], plan.advance, trace
    )


def _needs(rules: "Rules") -> list[str]:
    if rules.reads_initial or rules.coherence == "entscore":
        return ["counterfactual", "original_ending", "initial"]
    return ["counterfactual", "original_ending"]


def _describe(rules: "Rules", plan: Plan) -> dict[str, Any]:
    return {
        "seed": plan.seed,
        "candidates": plan.options["candidates"],
        **asdict(rules),
        "precision": plan.settings.precision,
        "lm": describe_model(plan.options["lm"]),
        "mlm": describe_model(plan.options["mlm"]),
    }


def _uses_judge(plan: Plan) -> bool:
    coherence = plan.options.get("coherence")
    if plan.settings.judge and coherence not in (None, "entscore"):
        raise InputError(f"{option('judge')} applies only with {option('coherence', 'entscore')}.")
    return coherence == "entscore"


SYSTEM = editing_system("educat")
