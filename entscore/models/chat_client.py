"""The client for OpenAI-compatible chat servers, which judges and systems share."""

import asyncio
import json
import random
from collections import deque
from collections.abc import Iterator, Mapping, Set
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import count
from typing import Any, NamedTuple, TypeVar

from entscore.errors import InputError
from entscore.models.chat_protocol import KEY_VARIABLE, Endpoint, Fault, Reply, read_reply
from entscore.settings import Settings
from entscore.support.notes import Notes
from entscore.support.spelling import option

try:
    import openai
    from anyio.from_thread import start_blocking_portal
except ImportError as error:
    raise InputError(
        f"{option('api_base')} needs the openai package: pip install openai."
    ) from error

T = TypeVar("T")
FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 60
_PROBE = [{"role": "user", "content": "Reply with OK."}]
_NEWER_NAMES = {"max_tokens": "max_completion_tokens"}


class ChatRequest(NamedTuple):
    # Where its text came from, for messages.
    place: str
    messages: list[dict[str, str]]
    fields: Mapping[str, Any]
    # The fields that it can do without, if the server rejects them.
    optional: tuple[str, ...] = ()


class ChatClient:
    def __init__(self, endpoint: Endpoint, settings: Settings) -> None:
        self._endpoint, self._settings = endpoint, settings
        self._rejected_fields: set[str] = set()

    def replies(
        self, queue: deque[tuple[T, ChatRequest]], width: int, notes: Notes
    ) -> Iterator[tuple[T, Reply]]:
        """Each reply as it comes, with its request's label. The caller may change the queue.

        After a failure no request is started, but those under way are finished and yielded.
        """
        endpoint, failure = self._endpoint, None
        running: dict[Future[Reply], T] = {}
        # It insists on a key, and its own time-out would miss a server that sends byte by byte.
        http = openai.AsyncOpenAI(
            base_url=endpoint.address, api_key=endpoint.key or "none", max_retries=0, timeout=None
        )
        # In a thread, since a notebook's own thread already runs an event loop.
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(http):
            try:
                while running or (queue and not failure):
                    while queue and not failure and len(running) < width:
                        label, request = queue.popleft()
                        running[portal.start_task_soon(self._reply, http, request)] = label
                    for ended in wait(running, return_when=FIRST_COMPLETED).done:
                        label = running.pop(ended)
                        if error := ended.exception():
                            failure = failure or error
                        else:
                            yield label, ended.result()
            finally:
                for unfinished in running:
                    unfinished.cancel()
        for name in sorted(self._rejected_fields - _NEWER_NAMES.keys()):
            notes.add(
                f"The server rejects `{name}`, so the requests went without it, and another run "
                "may get other replies."
            )
        if failure:
            raise failure

    async def _reply(self, http: Any, request: ChatRequest) -> Reply:
        try:
            try:
                return await self._negotiate(http, request)
            except Fault as fault:
                if not fault.is_rejection:
                    raise
                if not fault.is_policy:
                    # If the same fields pass with another text, this text alone is at fault.
                    await self._negotiate(http, request._replace(messages=_PROBE))
                sent = self._fields(request, self._rejected_fields)
                return Reply("", "refused", {"sent": sent, "error": str(fault)})
        except Fault as fault:
            raise InputError(
                f"{request.place}: the request to {self._endpoint.address} failed: {fault}. "
                f"{_advice(fault)}"
            ) from None

    def _fields(self, request: ChatRequest, rejected: Set[str]) -> dict[str, Any]:
        fields = {"model": self._endpoint.model}
        for name, value in request.fields.items():
            if name not in rejected:
                fields[name] = value
            elif name in _NEWER_NAMES:
                fields[_NEWER_NAMES[name]] = value
        fields.update(self._endpoint.own_fields)
        return {name: value for name, value in fields.items() if value is not None}

    async def _negotiate(self, http: Any, request: ChatRequest) -> Reply:
        """Services differ in the fields that they take, and name the one that they reject."""
        rejected = set(self._rejected_fields)
        while True:
            fields = self._fields(request, rejected)
            try:
                reply = await self._persist(http, request.messages, fields)
            except Fault as fault:
                named = {name for name in request.optional if fault.names(name)}
                named |= {old for old, new in _NEWER_NAMES.items() if fault.renames(old, new)}
                named &= fields.keys() - self._endpoint.own_fields.keys()
                if not (fault.is_rejection and named):
                    raise
                rejected |= named
            else:
                # Only now is it known that the error was about them, and did not just quote them.
                self._rejected_fields |= rejected
                return reply

    async def _persist(self, http: Any, messages: object, fields: dict[str, Any]) -> Reply:
        attempts = count()
        while True:
            try:
                return await self._post(http, messages, fields)
            except Fault as fault:
                attempt = next(attempts)
                if not fault.is_passing or attempt == self._settings.retries:
                    raise
                backoff = FIRST_WAIT_SECONDS * 2 ** min(attempt, 7) * random.Random().uniform(1, 2)
                await asyncio.sleep(min(fault.wait or backoff, _LONGEST_WAIT_SECONDS))

    async def _post(self, http: Any, messages: object, fields: dict[str, Any]) -> Reply:
        hide_key, seconds = self._endpoint.hide_key, self._settings.timeout
        try:
            async with asyncio.timeout(seconds):
                body = {**fields, "messages": messages}
                content = await http.post("/chat/completions", body=body, cast_to=bytes)
            return read_reply(json.loads(content), fields, hide_key)
        except TimeoutError:
            raise Fault(f"no answer in {seconds:g} s, the {option('timeout')}") from None
        except openai.APIStatusError as error:
            asked = error.response.headers.get("retry-after", "")
            seconds_asked = int(asked) if asked.isdecimal() else 0
            raise Fault.of(error.body, hide_key, error.status_code, seconds_asked) from None
        except openai.OpenAIError as error:
            raise Fault.of(f"{error} {error.__cause__ or ''}", hide_key) from None
        except ValueError:
            text = content.decode(errors="replace")
            raise Fault.of(f"its answer is not JSON: {text}", hide_key) from None


def _advice(fault: Fault) -> str:
    if fault.is_passing:
        return "When the server is well, run the same command again to go on."
    if fault.status in (401, 403):
        return f"Check the key in {KEY_VARIABLE}."
    if fault.is_rejection:
        return f"Check the model's name, or drop or add a field with {option('request_fields')}."
    return f"Check the model's name, your account, and {option('api_base')}, which may need /v1."
