"""What a user should know about a result."""

import warnings
from collections.abc import Callable

from entscore.errors import EntScoreWarning


def _python_warning(message: str) -> None:
    warnings.warn(message, EntScoreWarning, stacklevel=3)


class Notes:
    """Shows each message once, as it arises, and keeps it for the result."""

    def __init__(self, show: Callable[[str], None] = _python_warning) -> None:
        self.messages: list[str] = []
        self._show = show

    def add(self, message: str) -> None:
        if message not in self.messages:
            self.messages.append(message)
            self._show(message)
