"""Where the text lies in chat messages and nested logs."""

from collections.abc import Iterator
from typing import Any

from entscore.support.spelling import column_option


def chat_reply(value: Any) -> Any:
    """Of a list of chat messages, the text of the assistant's last. Anything else is unchanged."""
    messages = value if isinstance(value, list) else []
    if not messages or not all(
        isinstance(m, dict) and m.keys() & {"role", "content"} for m in messages
    ):
        return value
    replies = [m.get("content") for m in messages if m.get("role", "assistant") == "assistant"]
    content = replies[-1] if replies else None
    if isinstance(content, list):
        return " ".join(str(part.get("text") or "") for part in content if _is_said(part))
    return content or ""


def _is_said(part: Any) -> bool:
    """Some services keep reasoning under `text` too, in a part of another type."""
    is_text = isinstance(part, dict) and part.get("type", "text") in ("text", "output_text")
    return is_text and not part.get("thought")


def _paths_to_text(value: Any, path: str) -> Iterator[str]:
    """The dotted path of each text of several words. Of chat messages, the last one counts."""
    if isinstance(value, str) and value.count(" ") > 1:
        yield path
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _paths_to_text(item, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list) and value:
        index = 0 if chat_reply(value) is value else -1
        yield from _paths_to_text(value[index], f"{path}.{index}")


def advise_paths(field: str, value: Any, path: str = "") -> str:
    choices = [column_option(field, found) for found in _paths_to_text(value, path)]
    return f"Name it with {' or '.join(choices[:6]) or column_option(field)}"
