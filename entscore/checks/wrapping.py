"""What a model or a script leaves around an ending, and how each kind is stripped."""

import ast
import re
import warnings
from collections.abc import Callable, Sequence

from entscore.stories import Story
from entscore.support.text import is_blank, split_sentences, tidy

_NOUN = r"(?:ending|story|version|rewrite)"
_KIND = (
    r"(?:adapted|edited|new|rewritten|revised|modified|updated|counterfactual|alternat\w+|final)"
)
_LABELS = re.compile(
    rf"""(?:(?:
         (?:(?:sure|certainly|okay|of\ course)[,.!]\ )?
         here(?:['\u2019]s|\ is)\b[^:.!?]{{0,80}}\b{_NOUN}\b[^:.!?]{{0,100}}:
       | [#*_\ ]*(?:the\ )?
         (?:(?:{_KIND}\ ){{0,2}}{_NOUN}|(?:final\ )?answer|output|response|assistant)[*_]*:[*_]*
       )\ ?)++""",
    re.IGNORECASE | re.VERBOSE,
)
_FENCE = re.compile(r"```(?:text |plaintext |json )?(.*)```")
# No story has a tag, so any one counts, whichever family of models it is from.
TOKEN = re.compile(
    r"<[|\uff5c][^<>]{1,40}>|<<?/?SYS>>?|</?(?:[A-Za-z]|0x)[\w-]{0,30}/?>"
    r"|\[(?:CLS|SEP|PAD|UNK|[gs]?MASK|[BE]OS|/?INST|end of text)\]"
)
_REASONING = re.compile(r".*</(?:think|thinking|reasoning)>", re.DOTALL)
_ANSWER = re.compile(r"<(answer|ending|output)>(.*?)</\1>")
_REMARK = re.compile(r"""(?<=[.!?"'\u201d]) [(*_]*(?:Note|Explanation|Changes(?: made)?)[*_]*:.*""")
_END_TOKEN = re.compile(r"</s>|[<\[][|\uff5c]?(?:eo[sdt]|end|im_end|pad|return)[^<>\]]*[>\]]", re.I)
_REPLY_BEGINS = re.compile(
    r"\[/INST\]|<start_of_turn> ?model|<[|\uff5c]assistant[|\uff5c]>|final<\|message\|>"
    r"|<\|(?:im_start|start_header_id)\|> ?assistant(?:<\|end_header_id\|>)?",
    re.IGNORECASE,
)
STRUCTURE = re.compile(r"""\{ ?["'][^"']*["'] ?:|\[[ \[{]*["']""")
_NUMBER = re.compile(r"(?:\(?\d+[.):]|\[\d+\]|(?i:story) \d+:|[-*\u2022]) (?=\S)")


def _without_tokens(text: str, story: Story) -> str:
    """The reply in a chat transcript, up to its first end-of-text token."""
    text = text[thought.end() :] if (thought := _REASONING.match(text)) else text
    if "<think" in text:  # The model ran out of tokens before it answered.
        return ""
    text = answer[2] if (answer := _ANSWER.search(text)) else text
    if reply := _REPLY_BEGINS.search(text):
        # A model that runs on may open another turn after its ending.
        is_transcript = TOKEN.match(text) or not _END_TOKEN.search(text, 0, reply.start())
        text = text[reply.end() :] if is_transcript else text
    parts = (tidy(TOKEN.sub(" ", part)) for part in _END_TOKEN.split(text))
    return next((part for part in parts if not is_blank(part)), "")


def _without_labels(text: str, story: Story) -> str:
    if labels := _LABELS.match(text):
        text = text[labels.end() :]
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1]
    is_quoted = labels and re.fullmatch(r'["\u201c][^"\u201c\u201d]*["\u201d]', text)
    return tidy(text[1:-1] if is_quoted else text)


def _without_structure(text: str, story: Story) -> str:
    """The one text in an object or a list, or the sentences that a list holds."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    while isinstance(value, dict | list) and len(value) == 1:
        [value] = value.values() if isinstance(value, dict) else value
    if isinstance(value, list) and all(
        isinstance(part, str) and len(split_sentences(tidy(part))) == 1 for part in value
    ):
        value = " ".join(value)
    if not isinstance(value, str):
        return text
    # JSON writes an emoji as two halves, which Python leaves apart.
    return tidy(value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _without_number(text: str, story: Story) -> str:
    if story.story_id and text.startswith(story.story_id):
        # An id that is a word or a number may just be how the ending begins.
        is_plain = story.story_id.isalpha() or story.story_id.isdigit()
        mark = re.match(
            r" ?[:|] ?|[,;](?=[A-Z])" + "|,? " * (not is_plain), text[len(story.story_id) :]
        )
        if mark:
            return text[len(story.story_id) + mark.end() :]
    if not (number := _NUMBER.match(text)):
        return text
    later = r"[-*\u2022]" if len(number[0]) == 2 else r"\(?[2-5][.):]"
    return re.sub(rf"""(?<=[.!?"']) {later} (?=\S)""", " ", text[number.end() :])


def _without_prompt(text: str, story: Story) -> str:
    return text.removeprefix(story.context).strip()


def echoes_prompt(text: str, story: Story) -> bool:
    """The counterfactual alone is no echo: some systems begin their ending with it."""
    sentences = split_sentences(story.context)
    squeezed = text.casefold().replace(" ", "")
    return len(sentences) > 1 and all(s.casefold().replace(" ", "") in squeezed for s in sentences)


ECHO = "an echoed prompt"
Finder = Callable[[str, Story], object]
# For each kind: whether a text has it, and the text without it, or unchanged where that is unsafe.
WRAPPINGS: dict[str, tuple[Finder, Callable[[str, Story], str]]] = {
    "special tokens": (lambda text, _: TOKEN.search(text), _without_tokens),
    ECHO: (echoes_prompt, _without_prompt),
    "chat-model wrapping": (lambda t, _: _LABELS.match(t) or _FENCE.fullmatch(t), _without_labels),
    "a remark after the ending": (lambda t, _: _REMARK.search(t), lambda t, _: _REMARK.sub("", t)),
    "JSON or a printed list": (lambda text, _: STRUCTURE.match(text), _without_structure),
    "a number or an id in front": (lambda t, s: _without_number(t, s) != t, _without_number),
}


def unwrap(text: str, story: Story, kinds: Sequence[str]) -> tuple[str, dict[str, bool]]:
    """The bare ending, which is never emptied, and whether each kind found could be stripped."""
    found: dict[str, bool] = {}
    # Kinds nest, as JSON does in a code fence.
    for _ in kinds:
        before = text
        for kind in kinds:
            has, strip = WRAPPINGS[kind]
            if has(text, story):
                stripped = strip(text, story)
                found[kind] = stripped != text and not is_blank(stripped)
                text = stripped if found[kind] else text
        if text == before:
            break
    return text, found
