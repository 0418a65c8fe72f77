"""Sentences as DELOREAN's authors cut them, which differs from how the rest of entscore does."""

import re

from entscore.stories import Story

_BREAKS = (re.compile(r"[.!?](?= )"), re.compile(r'[.!?]"(?= )'))
_LOSE_THEIR_SPACE = (".", "?", "!", ",", "' ", "n't", "'m", "'s", "'ve", "'re")
# A break is certain once the text after it cannot grow into something that loses its space.
_CERTAIN_BREAK = re.compile(r"[.!?] (?:[^ .?!,'n]|.{4})")


def clean_up(decoded: str) -> str:
    """No space before punctuation or a contraction, and no line breaks."""
    for text in _LOSE_THEIR_SPACE:
        decoded = decoded.replace(f" {text}", text.strip())
    return decoded.replace("\n", " ")


def first_sentence(text: str) -> str:
    for pattern in _BREAKS:
        if found := pattern.search(text):
            return text[: found.end()]
    return text


def is_settled(text: str) -> bool:
    """Whether no further token could change the first sentence of a cleaned text."""
    return bool(_CERTAIN_BREAK.search(text))


def original_sentences(story: Story) -> list[str]:
    """The data's own sentences, or else two sentences and the rest. None is empty."""
    if story.given_sentences:
        return [sentence for sentence in story.given_sentences if sentence]
    first = first_sentence(story.original_ending)
    rest = story.original_ending[len(first) :].strip()
    second = first_sentence(rest)
    return [sentence for sentence in (first, second, rest[len(second) :].strip()) if sentence]
