"""A bare ending is one block of story prose, with no markup, tag, label or role."""

import re
from typing import NamedTuple

from entscore.checks.talk import has_talk, is_narration
from entscore.checks.wrapping import MACHINE_STEPS, STEPS, TAG, surplus_sentences, unwrap
from entscore.stories import Story
from entscore.support.text import fingerprint, is_blank, split_sentences, tidy

# Most endings are one line of these characters, and need no closer look.
_PLAIN = re.compile(r"""(?!analysis)[A-Za-z][A-Za-z0-9 .,'"!?$]*""")
# Prose is letters, digits, accents, punctuation, currency signs and the stars of a censored word.
_MARKUP = re.compile(
    r"""[^\w\s.,;:!?'"()&%$/+@#`*\xa1-\xbf\u0300-\u1fff\u2010-\u201f\u2026\u20a0-\u20bf"""
    r"\u3001-\u300f\uff01-\uff1f-]|_|#(?!\d)|(?<!\w)`|---|^ *- |\A\.\.|[a-z]\.[a-z]+[A-Z]"
    r"|(?<![\w*])\*|(?<!\*)\*\*(?![\w*])",
    re.M,
)
# UTF-8 that was read as Windows-1252, and the marks that tokenizers write for a space.
_GARBLED = re.compile("[\xc2\xc3][\xa1-\xbf]|\xe2\u20ac|[\ufffd\u2581\u0120]")
# A label is a few words before a colon, or a first sentence that leads in to a new start.
_LABEL = re.compile(
    r"""(?:^|[.!?]["']? )(?:\w+(?: \d+)?:(?![\d/])|(?:[\w()'-]+ ){1,3}[\w()]+: (?!I )[A-Z])"""
    r"""|^[^.\n]*: +(?!I )[A-Z]|: *$|^\(?\d[.)] """,
    re.M,
)
_ASIDE = re.compile(r"""^\(|[.!?]["']?\s+\([^()]*[^().!?]\)""")
_ALL_QUOTED = re.compile(r'\A(?:"[^"]+",?\s*){3,}\Z')
_PARAGRAPH = re.compile(r"\n\s*\n")


class Cleaned(NamedTuple):
    ending: str
    # The kinds of thing that were taken from the reply.
    taken: tuple[str, ...] = ()
    # Why the ending is still not bare, if it is not.
    flaw: str = ""


def clean_reply(
    reply: str, story: Story, extract: str | None = None, strip: bool = True
) -> Cleaned:
    """Only the reply and its story decide, and never how well a part of it would score."""
    if extract:
        if not (found := re.search(extract, reply, re.DOTALL)):
            return Cleaned("", flaw="no match for the pattern")
        reply = found[1] or ""
    text, taken = reply.strip(), tuple[str, ...]()
    if text == story.original_ending or text in story.references:
        return Cleaned(text)
    is_plain = _PLAIN.fullmatch(text)
    if strip and (not is_plain or text.startswith(story.context[:20] or "\0")):
        text, taken = unwrap(text, story, STEPS)
    if is_blank(text):
        has_lost_words = not is_blank(TAG.sub("", reply))
        return Cleaned(tidy(text), taken, "no answer" if has_lost_words else "")
    flaw = "" if is_plain else _flaw_of_form(text, story)
    return Cleaned(tidy(text), taken, flaw or _flaw_of_content(text, story))


def clean_reference(text: str, story: Story) -> str:
    """What follows a tag may be a second reference, so then nothing is taken."""
    if _PLAIN.fullmatch(text):
        return text
    cleaned = tidy(unwrap(text, story, MACHINE_STEPS)[0])
    return cleaned if tidy(TAG.sub(" ", text)).endswith(cleaned) or not TAG.search(text) else text


def _flaw_of_form(text: str, story: Story) -> str:
    """A mark that the story itself has is part of the story."""
    told = f"{story.context} {story.original_ending}"
    text = text.replace("<unk>", "unk")
    for flaw, pattern in (
        ("garbled characters", _GARBLED),
        ("markup", _MARKUP),
        ("an aside", _ASIDE),
        ("quotes around each sentence", _ALL_QUOTED),
    ):
        if any(mark not in told for mark in pattern.findall(text)):
            return flaw
    if any(mark not in told and not is_narration(mark) for mark in _LABEL.findall(text)):
        return "a label"
    return "" if _is_one_block(text, story) else "several blocks of text"


def _is_one_block(text: str, story: Story) -> bool:
    """Lines may be wrapped, or hold a sentence each."""
    unwrapped = re.sub(r"(?<=[^\n]{40}[^.!?\"'\s]) *\n(?=\S)|\n(?=[a-z])", " ", text)
    lines = [tidy(line) for line in unwrapped.split("\n") if line.strip()]
    if len(lines) == 1:
        return True
    if lines[0][-1].isalnum() and not lines[-1][-1].isalnum():  # A title, or a role.
        return False
    if surplus_sentences(text, story) <= 0:
        return True
    return not _PARAGRAPH.search(text) and all(len(split_sentences(line)) == 1 for line in lines)


def _flaw_of_content(text: str, story: Story) -> str:
    surplus = surplus_sentences(text, story)
    if has_talk(text, story, 1 if _PARAGRAPH.search(text) else surplus):
        return "talk that is not story"
    return "the echoed prompt" if surplus > 0 and _has_prompt(text, story) else ""


def _has_prompt(text: str, story: Story) -> bool:
    """The story's first sentence, and either of its second ones."""
    opening, letters = split_sentences(story.context)[:-1], fingerprint(text)
    seconds = filter(None, map(fingerprint, (story.second_sentence, story.initial)))
    has_opening = bool(opening) and fingerprint(opening[0]) in letters
    return has_opening and any(second in letters for second in seconds)
