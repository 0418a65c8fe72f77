"""The one place where settings become a judge."""

from entscore.judge.classifier import ClassifierJudge
from entscore.judge.function import FunctionJudge
from entscore.judge.llm import LlmJudge
from entscore.judge.verdict import Judge
from entscore.settings import LLM_JUDGE, Settings
from entscore.support.functions import import_function, names_function


def load_judge(settings: Settings) -> Judge:
    chosen = settings.judge
    if chosen == LLM_JUDGE:
        return LlmJudge(settings)
    if isinstance(chosen, str) and names_function(chosen):
        chosen = import_function(chosen)
    return FunctionJudge(chosen, settings) if callable(chosen) else ClassifierJudge(settings)


def lone_judge(settings: Settings) -> Judge:
    """For a command that runs no other model, and so refuses the options that this one ignores."""
    judge = load_judge(settings)
    settings.refuse_unused(judge.options)
    return judge
