"""An option's name in a message, as the caller would type it: a flag, or a keyword."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


@contextmanager
def command_line() -> Iterator[None]:
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def option(keyword: str, value: str | bool | None = None) -> str:
    """`--allow-partial` or `allow_partial=True`; `--device cpu` or `device="cpu"`."""
    if _on_command_line.get():
        flag = f"--{keyword.replace('_', '-')}"
        return f"{flag} {value}" if isinstance(value, str) else flag
    if value is None:
        return f"`{keyword}`"
    return f'{keyword}="{value}"' if isinstance(value, str) else f"{keyword}={value}"


def column_option(field: str, name: str = "NAME") -> str:
    if _on_command_line.get():
        return f"--column {field}={name}"
    return f'columns={{"{field}": "{name}"}}'
