"""A model behind an OpenAI-compatible server."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from entscore.errors import InputError
from entscore.support.spelling import option
from entscore.support.text import tidy
from entscore.systems.chat.replies import Decoding, Question, Reply
from entscore.systems.output import Output

try:
    import openai
except ImportError as error:
    raise InputError(
        f"{option('api_base')} needs the openai package: pip install openai."
    ) from error

KEY_VARIABLE = "OPENAI_API_KEY"
# Shorter keys are the stand-ins that local servers take, and may be ordinary words of a story.
_SHORTEST_SECRET = 12
_POLICY_ERRORS = ("content_filter", "content_policy_violation")
_BROKEN_OFF = ("error", "abort")
_LONGEST_CAUSE = 300


def checked_address(address: str) -> str:
    """It is written into the output, so it may hold no secret. Errors do not repeat it."""
    try:
        parts = urlsplit(address)
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url:
        raise InputError(f"{option('api_base')} must be a URL such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            f"{option('api_base')} may hold no password or query. Put the key in {KEY_VARIABLE}."
        )
    return address.rstrip("/")


class Server:
    def __init__(self, address: str, model: str, retries: int, decoding: Decoding) -> None:
        self._address, self._model, self._decoding = checked_address(address), model, decoding
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        # The client insists on a key, even for a server that wants none.
        self._client = openai.AsyncOpenAI(
            base_url=self._address, api_key=self._key or "none", max_retries=retries
        )
        self._limit_name = "max_tokens"

    def answer(self, questions: Sequence[Question], width: int) -> Iterator[Output]:
        """After a failure no story is started, but those under way are finished and kept."""
        waiting, failure = iter(questions), None
        running: set[asyncio.Task[Output]] = set()
        with asyncio.Runner() as runner:
            try:
                while True:
                    for question in islice(waiting, 0 if failure else width - len(running)):
                        running.add(runner.get_loop().create_task(self._answer(question)))
                    if not running:
                        break
                    ended, running = runner.run(
                        asyncio.wait(running, return_when="FIRST_COMPLETED")
                    )
                    for task in ended:
                        if error := task.exception():
                            failure = failure or error
                        else:
                            yield task.result()
            finally:
                for task in running:
                    task.cancel()
                runner.run(self._client.close())
        if failure:
            raise failure

    async def _answer(self, question: Question) -> Output:
        try:
            replies = [await self._reply(question, seed) for seed in question.seeds]
        except (openai.OpenAIError, ValueError) as error:
            cause = str(error)
            if isinstance(error, openai.APIConnectionError):
                cause += f" {error.__cause__ or ''}"
            # A server may repeat the key in its complaint.
            cause = cause.replace(self._key, "[key]") if self._key else cause
            cause = tidy(cause)[:_LONGEST_CAUSE].rstrip(".")
            raise InputError(
                f"{question.story.place}: the request to {self._address} failed: {cause}. "
                "The finished stories are kept: run the same command again to go on."
            ) from None
        return question.output(replies, self._decoding)

    async def _reply(self, question: Question, seed: int) -> Reply:
        temperature, limit_name = self._decoding.temperature, self._limit_name
        request: dict[str, Any] = {
            "model": self._model,
            "messages": question.messages,
            "temperature": temperature,
            limit_name: self._decoding.max_tokens,
            **({"seed": seed} if temperature else {}),
        }
        try:
            completion = await self._client.chat.completions.create(**request)
        except openai.BadRequestError as error:
            if error.code in _POLICY_ERRORS:
                return Reply("", was_refused=True)
            # OpenAI's newer models take only the new name, and some other servers only the old.
            if error.code == "unsupported_parameter" and error.param == limit_name == "max_tokens":
                self._limit_name = "max_completion_tokens"
                return await self._reply(question, seed)
            raise
        return self._read(completion)

    def _read(self, completion: Any) -> Reply:
        """The client checks no field, and gateways send their errors with the status 200."""
        try:
            choice = completion.choices[0]
            if choice.finish_reason == "content_filter":
                return Reply("", was_refused=True)
            text = choice.message.content or ""
        except (AttributeError, IndexError, KeyError, TypeError):
            text = None
        if not isinstance(text, str) or choice.finish_reason in _BROKEN_OFF:
            raise ValueError(f"its answer is no chat completion: {completion!r}")
        if len(self._key) >= _SHORTEST_SECRET:
            text = text.replace(self._key, "[key]")
        return Reply(text, choice.finish_reason == "length", bool(choice.message.refusal))
