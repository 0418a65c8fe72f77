"""Plain-text helpers shared by the readers, the metrics and the systems."""

import re
import unicodedata

TextPair = tuple[str, str]

_SENTENCE_BREAK = re.compile(r"""[.!?]+["'\u201d\u2019)]* (?=["'\u201c\u2018(]*[A-Z0-9])""")
_ABBREVIATION = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|vs|[A-HJ-Z])\. $")
# Byte order marks, zero-width spaces, NULs and a terminal's colour codes.
_INVISIBLE = re.compile("[\ufeff\u200b\0]|\x1b\\[[0-9;]*m")
_QUOTES = str.maketrans("\u2018\u2019\u201a\u02bc\u201c\u201d\u201e", "''''" + '"""')


def visible(text: str) -> str:
    """With accents normalised, and without characters that take no room."""
    if text.isascii() and text.isprintable():
        return text
    return _INVISIBLE.sub("", unicodedata.normalize("NFC", text))


def tidy(text: str) -> str:
    """Normalise spacing and accents, which move a model's score but not a text's meaning."""
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(visible(text).split())


def plain_quotes(text: str) -> str:
    return text if text.isascii() else text.translate(_QUOTES)


def is_blank(text: str) -> bool:
    """Whether a text has no letter or digit. Such a prediction counts as empty."""
    return not any(map(str.isalnum, text))


def fingerprint(text: str) -> str:
    """The letters and digits of a text, for matching across case and punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))


def split_sentences(text: str) -> list[str]:
    """Split tidy English text, so that joining the parts with spaces gives it back."""
    sentences, start = [], 0
    for match in _SENTENCE_BREAK.finditer(text):
        if not _ABBREVIATION.search(text, max(start, match.end() - 8), match.end()):
            sentences.append(text[start : match.end() - 1])
            start = match.end()
    return [*sentences, text[start:]] if text else []


def count_of(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def quoted(value: object, width: int = 60) -> str:
    """A user's value, short enough for a message."""
    text = repr(value)
    tail = "..." + (text[-1] if text.endswith(tuple("'\"]})")) else "")
    return text if len(text) <= width else text[: width - len(tail)] + tail
