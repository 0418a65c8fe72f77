"""What a prompted model is asked, and what its replies count as."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from entscore.models.chat_protocol import Reply
from entscore.stories import Story
from entscore.support.text import is_blank, tidy
from entscore.systems.output import Output

# Narrow, because stories are told in the first person too: "I can't help but smile."
_REFUSAL = re.compile(
    r"(?:(?:I'm sorry|I am sorry|Sorry|I apologi[sz]e),? (?:but )?)?"
    r"I(?: can't| cannot| won't| will not|(?:'m| am) (?:unable|not able) to) "
    r"(?:(?:help|assist) (?:you )?with (?:that|this)(?: request)?(?:\.|, (?:but|as|because)\b)"
    r"|(?:fulfill?|comply with|complete) (?:that|this|your) request"
    r"|(?:re)?write (?:that|this|the|an?) (?:story|ending))"
)


class Decoding(NamedTuple):
    temperature: float
    max_tokens: int
    candidates: int


def _tidy_lines(text: str) -> str:
    """The breaks stay, since `eval` tells by them an ending from the talk around it."""
    return "\n".join(map(tidy, text.splitlines())).strip()


def status_of(reply: Reply) -> str:
    if _REFUSAL.match(tidy(reply.text).replace("\u2019", "'")):
        return "refused"
    return "empty" if reply.status == "ok" and is_blank(reply.text) else reply.status


class Question(NamedTuple):
    """A story's conversation, to be answered once for each seed."""

    story: Story
    messages: list[dict[str, str]]
    seeds: list[int]

    def output(self, replies: Sequence[Reply], decoding: Decoding) -> Output:
        texts = tuple(_tidy_lines(reply.text) for reply in replies)
        statuses = tuple(map(status_of, replies))
        exchanges = tuple(reply.exchange for reply in replies if reply.exchange)
        return Output(self.story, texts[0], texts[: decoding.candidates], statuses, exchanges)
