"""What goes to a chat server, and what its answers mean."""

import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from entscore.checks.wrapping import without_reasoning
from entscore.errors import InputError
from entscore.settings import Settings
from entscore.support.spelling import option
from entscore.support.text import tidy

KEY_VARIABLE = "OPENAI_API_KEY"
# Shorter keys are the stand-ins that local servers take, and may be ordinary words of a story.
_SHORTEST_SECRET = 12
_LONGEST_CAUSE = 300
_FIXED_FIELDS = ("model", "messages", "stream")
_FINISHED = ("", "stop", "eos", "eos_token", "end_turn", "stop_sequence")
_FILTERED = re.compile(r"content_filter|content_policy|refusal|safety|recitation|prohibited")
_BROKEN_OFF = re.compile(r"error|abort|insufficient_system_resource")


class Endpoint:
    """A model on a server. The key is read when it is needed, so that no copy of this holds it."""

    def __init__(self, model: str, settings: Settings) -> None:
        self.model, self.address = model, _checked_address(settings.api_base or "")
        self.own_fields = _read_fields(settings.request_fields)
        shown = json.dumps([self.model, self.address, self.own_fields])
        if self.hide_key(shown) != shown:
            raise InputError(f"Options are recorded, so the key may be in {KEY_VARIABLE} alone.")

    @property
    def key(self) -> str:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        return key

    def hide_key(self, text: str) -> str:
        return text.replace(self.key, "[key]") if len(self.key) >= _SHORTEST_SECRET else text


def _checked_address(address: str) -> str:
    """It is written into the output, so it may hold no secret. Errors do not repeat it."""
    try:
        parts = urlsplit(address)
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not (is_url and address.isprintable()):
        raise InputError(f"{option('api_base')} must be a URL such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            f"{option('api_base')} may hold no password or query. Put the key in {KEY_VARIABLE}."
        )
    return address.rstrip("/")


def _read_fields(given: str | Mapping[str, Any] | None) -> dict[str, Any]:
    try:
        fields = {**json.loads(given)} if isinstance(given, str) else {**(given or {})}
        json.dumps(fields, allow_nan=False)
    except (ValueError, TypeError):
        raise InputError(
            f'{option("request_fields")} must be a JSON object, such as {{"top_p": 0.9}}.'
        ) from None
    for name in _FIXED_FIELDS:
        if name in fields:
            raise InputError(f"{option('request_fields')} cannot set `{name}`.")
    return fields


def read_prompt_file(path: str | os.PathLike[str], kind: str) -> str:
    try:
        text = Path(path).read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise InputError(f"{path}: cannot read the {kind} file: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path}: the {kind} file is not UTF-8 text.") from error
    if not text or "\0" in text:
        raise InputError(f"{path}: the {kind} file holds no UTF-8 text.")
    return text


class Reply(NamedTuple):
    text: str
    # "ok", "cut_off" or "refused".
    status: str = "ok"
    # From a server: the fields `sent`, and `answered_by` and `finish_reason`, or the `error`.
    exchange: Mapping[str, Any] = {}


class Fault(Exception):
    """A request that got no reply. `status` is 0 where there was no HTTP error."""

    def __init__(self, cause: str, status: int = 0, wait: float = 0) -> None:
        super().__init__(cause[:_LONGEST_CAUSE].rstrip("."))
        self._cause, self.status, self.wait = cause, status, wait

    @classmethod
    def of(cls, body: Any, hide_key: Callable[[str], str], status: int = 0, wait: int = 0) -> Self:
        cause = _cleaned(body if isinstance(body, str) else json.dumps(body), hide_key)
        return cls(tidy(f"HTTP {status}: {cause}" if status else cause), status, wait)

    @property
    def is_passing(self) -> bool:
        is_busy = self.status in (0, 408, 409, 429) or self.status >= 500
        return is_busy and not self.names("insufficient_quota")

    @property
    def is_rejection(self) -> bool:
        """The server will not take this request's fields, or its text."""
        return self.status in (400, 413, 422) or self.is_policy

    @property
    def is_policy(self) -> bool:
        return self.names("content_filter|content_policy_violation")

    def names(self, word: str) -> bool:
        return bool(re.search(rf"\b(?:{word})\b", self._cause, re.IGNORECASE))

    def renames(self, old: str, new: str) -> bool:
        """A limit that is too large is reported under both names, too."""
        return self.names(old) and self.names(f"unsupported(_parameter)?|use '?{new}")


def read_reply(body: Any, sent: Mapping[str, Any], hide_key: Callable[[str], str]) -> Reply:
    """Gateways send their errors with the status 200, so nothing is taken for granted."""
    try:
        choice = body["choices"][0]
        ended = _cleaned(choice.get("finish_reason") or "", hide_key)
        is_filtered = bool(_FILTERED.search(ended.lower()))
        message = (choice.get("message") or {}) if is_filtered else choice["message"]
        parts = message.get("content") or []
        if isinstance(parts, str):
            parts = [{"type": "text", "text": parts}]
        text = "".join(part["text"] for part in parts if part.get("type", "text") == "text")
        is_refusal = message.get("refusal") or any(part.get("refusal") for part in parts)
        is_broken = body.get("error") or choice.get("error") or _BROKEN_OFF.search(ended.lower())
    except (AttributeError, LookupError, TypeError):
        is_broken = True
    if is_broken:
        match body:
            case {"error": {"code": int(code)} as error} if 400 <= code < 600:
                raise Fault.of(error, hide_key, code)
        raise Fault.of(f"its answer is no chat completion: {json.dumps(body)}", hide_key)
    model = _cleaned(str(body.get("model") or ""), hide_key)
    exchange = {"sent": sent, "answered_by": model, "finish_reason": ended}
    if is_filtered or is_refusal:
        return Reply("", "refused", exchange)
    status = "ok" if ended.lower() in _FINISHED else "cut_off"
    return Reply(without_reasoning(_cleaned(text, hide_key)), status, exchange)


def _cleaned(text: str, hide_key: Callable[[str], str]) -> str:
    """A server may repeat the key, or cut a reply between the halves of a character."""
    return hide_key(text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore"))
