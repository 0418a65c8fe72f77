"""The marks with which models set their reasoning apart from their answer."""

import re

_TAGS = "think|thinking|thought|reasoning|seed:think"
_OPENS = re.compile(
    rf"<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|channel>thought"
    r"|<\|channel\|>\s*analysis",
    re.IGNORECASE,
)
_CLOSES = re.compile(
    rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<channel\|>"
    r"|<\|channel\|>\s*final\s*<\|message\|>",
    re.IGNORECASE,
)


def without_reasoning(reply: str) -> str:
    """What lies outside the marks. The prompt may have opened them, and a cut leaves them open."""
    *closed, rest = _CLOSES.split(reply)
    before = [_OPENS.split(part)[0] for part in closed if _OPENS.search(part)]
    return "".join([*before, _OPENS.split(rest)[0]])


def opened_reasoning(prompt: str) -> str:
    """The opening mark with which a chat template ends, if it does."""
    ending = prompt.rstrip()
    return next((mark[0] for mark in _OPENS.finditer(ending) if mark.end() == len(ending)), "")
