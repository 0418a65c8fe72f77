"""What a user should know about a result."""

import warnings
from collections.abc import Callable, Mapping

from entscore.errors import EntScoreWarning


def _python_warning(message: str) -> None:
    warnings.warn(message, EntScoreWarning, stacklevel=3)


def ignore(message: str) -> None:
    """For notes that nobody is shown."""


class Notes:
    """Shows each warning once, as it arises, and keeps it for the result."""

    def __init__(
        self,
        show: Callable[[str], None] = _python_warning,
        inform: Callable[[str], None] = ignore,
    ) -> None:
        self.messages: list[str] = []
        # For each input, the column or columns that each field was read from.
        self.columns: dict[str, dict[str, str | list[str]]] = {}
        self._show, self.inform = show, inform

    def record_columns(self, source: str, columns: Mapping[str, str | list[str]]) -> None:
        self.columns[source] = dict(columns)
        taken = (
            f"{field}={names if isinstance(names, str) else '+'.join(names)}"
            for field, names in columns.items()
        )
        self.inform(f"Columns of {source}: {', '.join(taken)}")

    def add(self, message: str) -> None:
        if message not in self.messages:
            self.messages.append(message)
            self._show(message)
