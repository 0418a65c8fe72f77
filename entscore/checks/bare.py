"""A bare ending is one block of story prose, with no markup, tag, label or role."""

import re
from typing import NamedTuple

from entscore.checks.wrapping import MACHINE_STEPS, STEPS, TAG, is_longer_than_an_ending, unwrap
from entscore.stories import Story
from entscore.support.text import fingerprint, is_blank, plain_quotes, split_sentences, tidy

# Most endings are one line of these characters, and need no closer look.
_PLAIN = re.compile(r"""(?!analysis)[A-Za-z][A-Za-z0-9 .,'"!?$]*""")
# Prose is letters, digits, accents, punctuation and currency signs. All else is markup.
_MARKUP = re.compile(
    r"""[^\w\s.,;:!?'"()&%$/+@#`\xa1-\xbf\u0300-\u1fff\u2010-\u201f\u2026\u20a0-\u20bf"""
    r"\u3001-\u300f\uff01-\uff1f-]|_|#(?!\d)|(?<!\w)`|---|^ *- |[a-z]\.[a-z]+[A-Z]",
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
_ASIDE = re.compile(r"""^\(|[.!?]["']?\s+\([^()]*\)\.?$""")
# A story does not speak of itself, of the task or of the machine that wrote it.
_TALK = re.compile(
    r"\b(?:counterfactual|rewritten|the user (?:wants|asks|asked|is asking)|as an ai\b"
    r"|(?:original|new|revised|edited|adapted|updated|alternate|this) (?:ending|wording|premise)"
    r"|the (?:ending (?:is|has|should|needs|now|remains|stays|already)|(?:second|last) sentence)"
    r"|this (?:version|rewrite|revision|edit)\b|minimal(?:ly)? (?:edit|change)"
    r"|no (?:changes?|edits?) (?:is |are )?(?:needed|necessary|required)"
    r"|let me know if|hope (?:this|that) helps|would you like me to|rate limit|request timed out"
    r"|i (?:can't|cannot|won't|am unable to) (?:help with|assist|fulfil|comply|rewrite))"
)
# In the ending's own paragraph, talk is a sentence in the writer's voice about the writing.
_VOICE = re.compile(r"\b(?:i|me|you|here(?:'s| is))\b")
_WRITING = re.compile(
    r"\b(?:the story|ending|sentences?|rewrite|edits?|wording|write (?:about )?that|let me try)\b"
)
_SPEECH = re.compile(r'"[^"]*"?')
# An assent or a name before the ending, or a stop word after it.
_FRAME = re.compile(
    r"^(?:(?:Sure|Certainly|Okay|Alright|Absolutely|Got it)(?: thing)?[,.!]|Of course!)"
    r"|^\w+(?: \w+)? [-\u2013\u2014] [A-Z]|[.!?] [A-Z]{3,}$"
)
_NO_STORY = re.compile(r"\W*(?:n/a|none|null|nan|unchanged|no change|same|error|timeout)\W*")


class Cleaned(NamedTuple):
    ending: str
    # The kinds of thing that were taken from the reply.
    taken: tuple[str, ...] = ()
    # Why the ending is still not bare, if it is not.
    flaw: str = ""


def clean_ending(text: str, story: Story) -> str:
    """A reply without all that is certainly no part of its ending."""
    return clean_reply(text, story).ending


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
        ("a label", _LABEL),
        ("an aside", _ASIDE),
    ):
        if any(mark not in told for mark in pattern.findall(text)):
            return flaw
    return "" if _is_one_block(text, story) else "several blocks of text"


def _is_one_block(text: str, story: Story) -> bool:
    """Lines may be wrapped, or hold a sentence each."""
    unwrapped = re.sub(r"(?<=[^\n]{40}[^.!?\"'\s]) *\n(?=\S)|\n(?=[a-z])", " ", text)
    lines = [tidy(line) for line in unwrapped.split("\n") if line.strip()]
    if len(lines) == 1:
        return True
    if lines[0][-1].isalnum() and not lines[-1][-1].isalnum():  # A title, or a role.
        return False
    are_sentences = all(len(split_sentences(line)) == 1 for line in lines)
    is_short = not is_longer_than_an_ending(text, story)
    return are_sentences and is_short if re.search(r"\n\s*\n", text) else are_sentences or is_short


def _has_talk(text: str, told: str) -> bool:
    """Words that the story itself has are no sign of talk."""
    said = text.lower()
    signs = [*_TALK.findall(said), *map(str.lower, _FRAME.findall(text))]
    if _WRITING.search(said):
        sentences = filter(_VOICE.search, re.split(r"[.!?]", _SPEECH.sub("", said)))
        signs += _WRITING.findall(" ".join(sentences))
    return bool(_NO_STORY.fullmatch(said)) or any(sign not in told for sign in signs)


def _flaw_of_content(text: str, story: Story) -> str:
    if _has_talk(plain_quotes(text), f"{story.context} {story.original_ending}".lower()):
        return "talk that is not story"
    if story.premise and story.premise[:15] in text and is_longer_than_an_ending(text, story):
        start, letters = (story.premise, story.counterfactual), fingerprint(text)
        if all(fingerprint(sentence) in letters for sentence in start):
            return "the echoed prompt"
    return ""
