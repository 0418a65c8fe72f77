"""A bare ending is one block of story prose, with no markup, tag, label or role."""

import re
from typing import NamedTuple

from entscore.checks.talk import has_talk, is_narration
from entscore.checks.wrapping import (
    MACHINE_STEPS,
    QUOTED,
    STEPS,
    TAG,
    is_rewrite,
    likeness,
    surplus_sentences,
    unwrap,
)
from entscore.stories import Story
from entscore.support.text import fingerprint, is_blank, split_sentences, tidy

# Most endings are one line of these characters, and need no closer look.
_PLAIN = re.compile(r"""(?!analysis|b['"])[A-Za-z][A-Za-z0-9 .,'"!?$]*""")
# Prose is letters, digits, accents, punctuation, currency signs and the stars of a censored word.
_MARKUP = re.compile(
    r"""[^\w\s.,;:!?'"()&%$/+@#`*\xa1-\xbf\u0300-\u1fff\u2010-\u201f\u2026\u20a0-\u20bf"""
    r"\u3001-\u300f\uff01-\uff1f-]|_|#(?!\d)|(?<!\w)`|---|^ *- |\A\.\.|[a-z]\.[a-z]+[A-Z]"
    r"|[a-z]{3}[.!?]/|\Ab\W(?=[A-Z])|(?<![\w*])\*|(?<!\*)\*\*(?![\w*])",
    re.M,
)
# UTF-8 that was read as Windows-1252, and the marks that tokenizers write for a space.
_GARBLED = re.compile("[\xc2\xc3][\xa1-\xbf]|\xe2\u20ac|[\ufffd\u2581\u0120]")
_NOT_LATIN = re.compile("[\u0370-\u1dff\u3040-\ud7ff]")
# A label is a few words before a colon, or a first sentence that leads in to a new start.
_LABEL = re.compile(
    r"""(?:^|[.!?]["']? )(?:\w+(?: \d+)?:(?![\d/])|(?:[\w()'-]+ ){1,3}[\w()]+: (?!I )[A-Z])"""
    r"""|^[^.\n]*: +(?!I )[A-Z]|^[^.\n]* : |: *$|^\(?\d+(?=[.)] )|^\(?\w\) """,
    re.M,
)
_ASIDE = re.compile(r"""^\(|[.!?]["']?\s+\([^()]*[^().!?]\)""")
_ODD_QUOTES = re.compile(r'\A(?:"[^"]+",?\s*){3,}\Z|\A"[^"]+\Z')
_PARAGRAPH = re.compile(r"\n\s*\n")
# A reply of more sentences that repeats itself is a loop, and so just a bad ending.
_LONGEST_DOUBLE = 20


class Cleaned(NamedTuple):
    ending: str
    # The kinds of thing that were taken from the reply.
    taken: tuple[str, ...] = ()
    # Why the ending is still not bare, if it is not.
    flaw: str = ""


def clean_reply(
    reply: str, story: Story, extract: str | None = None, strip: bool = True, row: int = 0
) -> Cleaned:
    """How well a part would score never decides. `row`, from 1, is the number it may have."""
    if extract:
        if not (found := re.search(extract, reply, re.DOTALL)):
            return Cleaned("", flaw="no match for the pattern")
        reply = found[1] or ""
    text, taken = reply.strip(), tuple[str, ...]()
    if text == story.original_ending or text in story.references:
        return Cleaned(text)
    is_plain = _PLAIN.fullmatch(text)
    if strip and (not is_plain or text.startswith(story.context[:20] or "\0")):
        # Rows are counted from 0 or from 1, and any other number may be part of the story.
        text = re.sub(r"^\d+", "1", text) if text.startswith((f"{row}. ", f"{row - 1}. ")) else text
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
        ("quotes around each sentence, or one left open", _ODD_QUOTES),
    ):
        if any(mark not in told for mark in pattern.findall(text)):
            return flaw
    if _NOT_LATIN.search(text) and not _NOT_LATIN.search(" ".join([told, *story.references])):
        return "another script than the story"
    is_quoted = QUOTED.fullmatch(text) and len(split_sentences(tidy(text))) > 1
    if is_quoted and not QUOTED.match(story.original_ending):
        return "quotes around it all, which may be speech"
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
    # One sentence over and over is a bad ending, whatever it says. The last may be cut short.
    if surplus > _LONGEST_DOUBLE and len(set(split_sentences(text)[:-1])) == 1:
        return ""
    if has_talk(text, story, 1 if _PARAGRAPH.search(text) else surplus):
        return "talk that is not story"
    if surplus > 0 and _has_prompt(text, story):
        return "the echoed prompt"
    return "more than one ending" if surplus > 1 and _is_told_twice(text, story) else ""


def _is_told_twice(text: str, story: Story) -> bool:
    """Whether several of its sentences come again. A free continuation that loops is just bad."""
    sentences = re.split(r"(?<=[.!?])\s*(?=[^\s.!?])", text)
    if len(sentences) > _LONGEST_DOUBLE:
        return False
    half = len(sentences) // 2
    if text[-1].isalnum() or not is_rewrite(text, story):
        return len(set(sentences)) == half > 1 and sentences[:half] == sentences[half:]
    echoed = {
        next((first for first in sentences[:place] if likeness(first, again) >= 0.4), "")
        for place, again in enumerate(sentences)
    }
    return len(echoed - {""}) > 1


def _has_prompt(text: str, story: Story) -> bool:
    """The story's first sentence and either of its second ones, or a start that retells it."""
    opening, letters = split_sentences(story.context)[:-1], fingerprint(text)
    seconds = filter(None, map(fingerprint, (story.second_sentence, story.initial)))
    has_opening = bool(opening) and fingerprint(opening[0]) in letters
    if has_opening and any(second in letters for second in seconds):
        return True
    if not opening or text[-1].isalnum() or text.startswith(story.second_sentence):
        return False
    first = split_sentences(tidy(text))[0]
    return likeness(first, opening[0]) > max(0.6, likeness(first, story.second_sentence))
