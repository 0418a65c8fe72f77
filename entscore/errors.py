"""The error and the warning that users see."""

from typing import Any


class InputError(ValueError):
    """Input that cannot be scored. The message names the cause and the mend."""


class EntScoreWarning(UserWarning):
    """A result was computed, but something about it needs the user's attention."""


def describe_faults(error: Any) -> str:
    """A pydantic ValidationError on one line."""
    faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:5]]
    return "; ".join(f"{place}: {cause}" if place else cause for place, cause in faults)
