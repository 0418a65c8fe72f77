"""An instruction-tuned model behind an OpenAI-compatible server."""

from collections import deque
from collections.abc import Iterator, Sequence

from entscore.errors import InputError
from entscore.models.chat_client import ChatClient, ChatRequest
from entscore.models.chat_protocol import Endpoint, Reply
from entscore.support.text import count_of
from entscore.systems.chat.replies import Decoding, Question
from entscore.systems.output import Output
from entscore.systems.record import Plan


def ask_server(questions: Sequence[Question], decoding: Decoding, plan: Plan) -> Iterator[Output]:
    endpoint = Endpoint(plan.options["lm"], plan.settings)
    queue = deque(
        ((index, sample), _request(question, seed, decoding))
        for index, question in enumerate(questions)
        for sample, seed in enumerate(question.seeds)
    )
    plan.tell(f"Sending {count_of(len(queue), 'request')} to {endpoint.address}.")
    client = ChatClient(endpoint, plan.settings)
    received: list[dict[int, Reply]] = [{} for _ in questions]
    held, causes, has_answer = [], [], plan.is_resumed
    for (index, sample), reply in client.replies(queue, plan.options["width"], plan.notes):
        question, replies = questions[index], received[index]
        replies[sample] = reply
        if cause := reply.exchange.get("error"):
            causes.append(f"{question.story.place}: the server rejected the request: {cause}.")
        else:
            has_answer = True
        if len(replies) == len(question.seeds):
            held.append(question.output([replies[one] for one in sorted(replies)], decoding))
        # Until one story is answered, the rejections may be no fault of their stories.
        while held and has_answer:
            yield held.pop()
    if held:
        raise InputError(f"{causes[0]} It answered no story.")
    if causes:
        plan.notes.add(causes[0])


def _request(question: Question, seed: int, decoding: Decoding) -> ChatRequest:
    fields = {"temperature": decoding.temperature, "max_tokens": decoding.max_tokens}
    if not decoding.temperature:
        return ChatRequest(question.story.place, question.messages, fields, ("temperature",))
    # A temperature that the user chose is never dropped.
    return ChatRequest(question.story.place, question.messages, {**fields, "seed": seed}, ("seed",))
