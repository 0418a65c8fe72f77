"""A judge that is a language model on a server, which reads each ending by a rubric."""

import json
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from entscore.errors import InputError
from entscore.judge.llm_prompt import (
    DEFAULT_RUBRIC,
    INSISTENCE,
    REMINDER,
    TASK,
    UNCLEAR,
    Answer,
    Item,
)
from entscore.judge.verdict import Judge, Verdict
from entscore.models.chat_protocol import Endpoint, Reply, read_prompt_file
from entscore.settings import LLM_JUDGE, LLM_JUDGE_OPTIONS, Settings
from entscore.stories import Case
from entscore.support.cache import Store, cache_key
from entscore.support.hashing import SHORT, digest
from entscore.support.notes import Notes
from entscore.support.progress import progress
from entscore.support.spelling import option
from entscore.support.text import count_of, quoted

if TYPE_CHECKING:
    from entscore.models.chat_client import ChatClient, ChatRequest

_FITTING = ("3", "4")
_LETTER_CHANCES = {"o": 1.0, "d": 0.5, "x": 0.0}
_ASKS = 3
# A model that cannot keep to the form is given up on early, since every request may cost money.
_MOST_FAILURES = 10


class LlmJudge(Judge):
    options = ("judge", *LLM_JUDGE_OPTIONS)

    def __init__(self, settings: Settings) -> None:
        if not (settings.judge_lm and settings.api_base):
            raise InputError(
                f"{option('judge', LLM_JUDGE)} needs {option('api_base')}, the URL of an "
                f"OpenAI-compatible server, and {option('judge_lm')}, the model's name there."
            )
        self._settings, self._endpoint = settings, Endpoint(settings.judge_lm, settings)
        self._rubric = read_prompt_file(settings.rubric or DEFAULT_RUBRIC, "rubric")
        self._answers: dict[Item, Answer] = {}
        self._client: ChatClient | None = None
        # Set by a reward: an ending that gets no grade then scores 0, and this is told why.
        self.on_no_grade: Callable[[str], None] | None = None

    @property
    def reads_sentences(self) -> bool:
        return True

    def describe(self) -> dict[str, str]:
        model, rubric = self._endpoint.model, digest(self._rubric)[:SHORT]
        return {"judge": LLM_JUDGE, "model": model, "rubric": rubric, "hash": self._hash[:SHORT]}

    @cached_property
    def _hash(self) -> str:
        wording = [self._rubric, TASK, REMINDER, INSISTENCE]
        return digest([self._endpoint.model, self._endpoint.own_fields, wording])

    def _key(self, item: Item) -> bytes:
        # Some servers ignore the model's name, so one name at two addresses may be two models.
        return cache_key(LLM_JUDGE, self._hash, self._endpoint.address, *item)

    def _read(self, cases: Sequence[Case], notes: Notes) -> list[Verdict]:
        items = [Item(case.story.context, case.prediction) for case in cases]
        places = {item: case.story.place for item, case in zip(items, cases, strict=True)}
        store = Store("scores", notes, enabled=self._settings.cache)
        unknown = {self._key(item): item for item in places if item not in self._answers}
        for key, stored in store.get(unknown).items():
            self._answers[unknown[key]] = Answer(*json.loads(stored))
        if pending := {item: place for item, place in places.items() if not self._has_grade(item)}:
            notes.inform(
                f"Sending {count_of(len(pending), 'request')} to {self._endpoint.model} at "
                f"{self._endpoint.address}. Answers already known: {len(places) - len(pending):,}."
            )
            for item in self._ask(pending, notes):
                store.put({self._key(item): json.dumps(self._answers[item]).encode()})
        self._note_answers({i: place for i, place in places.items() if self._has_grade(i)}, notes)
        return [_verdict(self._answers[i]) if self._has_grade(i) else Verdict(0.0) for i in items]

    def _has_grade(self, item: Item) -> bool:
        return item in self._answers and self._answers[item].fit != UNCLEAR

    def _ask(self, places: Mapping[Item, str], notes: Notes) -> Iterator[Item]:
        """Each item as soon as it has a new answer."""
        from entscore.models.chat_client import ChatClient

        self._client = self._client or ChatClient(self._endpoint, self._settings)
        queue = deque((item, self._request(item, place)) for item, place in places.items())
        misses, graded = Counter[Item](), 0
        failures: list[str] = []
        garbled, has_given_up = 0, False
        with progress("EntScore", len(places), "requests") as bar:
            for item, reply in self._client.replies(queue, self._settings.judge_width, notes):
                if self._take(item, reply):
                    yield item
                else:
                    misses[item] += 1
                if self._has_grade(item):
                    graded += 1
                    bar.update()
                elif misses[item] < _ASKS and reply.status != "refused":
                    queue.appendleft((item, self._request(item, places[item], REMINDER)))
                else:
                    failures.append(_failure(item, places[item], reply))
                    garbled += reply.status != "refused"
                if self.on_no_grade:
                    # Bad completions can cause any number of failures, unless nothing is ever read.
                    has_given_up |= garbled >= _MOST_FAILURES and not self._answers
                else:
                    has_given_up |= len(failures) >= max(_MOST_FAILURES, graded)
                if has_given_up:
                    queue.clear()
        if failures and self.on_no_grade and not has_given_up:
            self.on_no_grade(f"{failures[0]} {count_of(len(failures), 'such ending')} earned 0.")
        elif failures:
            raise InputError(
                f"{failures[0]} There is no verdict for {count_of(len(places) - graded, 'ending')}"
                f", and none is made up. Choose another {option('judge_lm')}, or leave those "
                "stories out."
            )

    def _request(self, item: Item, place: str, reminder: str = "") -> "ChatRequest":
        from entscore.models.chat_client import ChatRequest

        prompt = item.prompt(self._rubric) + (INSISTENCE if item in self._answers else reminder)
        messages = [{"role": "user", "content": prompt}]
        return ChatRequest(_named(item, place), messages, {"temperature": 0}, ("temperature",))

    def _take(self, item: Item, reply: Reply) -> bool:
        """Keep the reply's answer, if it has one that is new."""
        answer, was_unclear = item.read(reply.text), item in self._answers
        if answer is None or reply.status != "ok" or (was_unclear and answer.fit == UNCLEAR):
            return False
        model = reply.exchange["answered_by"]
        self._answers[item] = answer._replace(answered_by=model, was_unclear=was_unclear)
        return True

    def _note_answers(self, places: Mapping[Item, str], notes: Notes) -> None:
        models = sorted({self._answers[item].answered_by for item in places} - {""})
        if models not in ([], [self._endpoint.model]):
            notes.add(
                f"The requests to {self._endpoint.model} were answered by {', '.join(models)}."
            )
        if unclear := [item for item in places if self._answers[item].was_unclear]:
            notes.add(
                f"{_named(unclear[0], places[unclear[0]])}: the judge could not make sense of the "
                f"context, for {count_of(len(unclear), 'ending')} in all. It was asked again, "
                "and graded by its best reading."
            )


def _verdict(answer: Answer) -> Verdict:
    chances = tuple(_LETTER_CHANCES[letter] for letter in answer.letters)
    reason = f"(Unclear context.) {answer.reason}" if answer.was_unclear else answer.reason
    return Verdict(float(answer.fit in _FITTING), chances, reason=reason)


def _named(item: Item, place: str) -> str:
    return place or f"The context {quoted(item.context)}"


def _failure(item: Item, place: str, reply: Reply) -> str:
    if reply.status == "ok":
        cause = f"its last answer was {quoted(reply.text.strip(), 100)}"
    else:
        ended = reply.exchange.get("error") or reply.exchange["finish_reason"]
        cause = f"its answer was {reply.status.replace('_', ' ')} ({ended})"
    return f"{_named(item, place)}: the judge gave no grade for {quoted(item.ending)}: {cause}."
