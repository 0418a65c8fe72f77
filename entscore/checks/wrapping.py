"""Taking from a reply what is certainly not its ending. Whatever is in doubt stays."""

import html
import re
from collections.abc import Callable
from functools import lru_cache

from entscore.io.fields import parse_literal
from entscore.stories import Story
from entscore.support.text import is_blank, split_sentences, tidy

_USUAL_SENTENCES = 3
_WORD = re.compile(r"[^\W\d_]+")
SPEAKERS = frozenset(["i", "me", "my", "we", "us", "our", "you", "your"])
TAG = re.compile(
    r"<[|\uff5c][^<>]{1,40}>|<</?SYS>>|</?(?:[A-Za-z]|0x)[\w:|-]{0,30}/?>|\u25c1/?\w+\u25b7"
    r"|\[(?:/?[gs]?[A-Z][A-Z_ ]{1,30}|end of text)\]"
)
_THOUGHT = re.compile("think|thought|reason|analysis|scratchpad|reflection", re.I)
_CLOSING = re.compile(r"/|end[\W_]", re.I)
_END_OF_TEXT = re.compile(r"</s>|\W+(?:eo[sdt]|end(?:\W*of|_of|\W)|im_end|return\W).*", re.I)
_REPLY_BEGINS = re.compile(
    r"\[/INST\]|<start_of_turn> ?model|<[|\uff5c]assistant[|\uff5c]>"
    r"|<\|(?:im_start|start_header_id)\|> ?assistant(?:<\|end_header_id\|>)?",
    re.I,
)
# Markers that are spelled with words, or that a decoder ran together.
_THOUGHT_BEGINS = re.compile(r"<\|channel\|?> ?(?:analysis|thought)|^analysis(?=[A-Z])")
_THOUGHT_ENDS = re.compile(r"<\|channel\|> ?final ?<\|message\|>|<channel\|>|assistantfinal")
_LINE_BREAK = re.compile(r"<br ?/?>|<n>|<0x0A>|\\n")
_EMPHASIS_TAG = re.compile(r"</?(?:b|i|u|em|strong|mark|ins)>")
_ENTITY = re.compile(r"&#?\w{1,10};")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|_{1,2})(?=\S)([^*_\n]+)(?<=\S)\1(?![\w*])")
_FENCE = re.compile(r'(```|""")(?:\w+ *\n|(?:text|plaintext|markdown|json) )?(.*)\1', re.S)

_NEW = "adapted|edited|new|rewritten|revised|modified|updated|counterfactual|alternat\\w+|final"
_ANSWER = (
    rf"(?:(?:the|my)[ _])?(?:(?:{_NEW})[ _]?){{0,2}}(?:story[ _])?"
    r"(?:ending|story|version|rewrite|answer|solution|output|response|assistant)"
)
_ANSWER_KEY = re.compile(rf"{_ANSWER}|prediction|completion|content|(?:generated_)?text", re.I)
_ANSWER_TAGS = re.compile(
    rf"[<\[]\|?(?:begin_of_|start_)?({_ANSWER})\|?[>\]](.*?)[<\[](?:/|\|end_(?:of_)?)\1\|?[>\]]",
    re.I | re.S,
)
_LABEL = rf"(?:#+ *)?{_ANSWER} *(?::|\n|\Z)"
_LEAD_IN = re.compile(
    r"(?:(?:sure|certainly|okay|of course|absolutely)[,.!]\s+)?"
    rf"(?:{_LABEL}|here(?:['\u2019]s| is)\b[^:.!?]{{0,80}}\b{_ANSWER}\b[^:.!?]{{0,120}}:"
    r"(?!(?-i: [a-z])))",
    re.I,
)
_FIELD = re.compile(r"(?:#+ *)?\w[\w ]{0,30}:")
_ANSWER_FIELD = re.compile(rf"^{_LABEL}", re.I | re.M)
_REMARK = re.compile(r"""(?<=[.!?"'\u201d])\s+\(?(?:Note|Explanation|Changes(?: made)?):.*""", re.S)
_NUMBER = r"(?:\(?\d{1,4}[.):]|\[\d+\]|(?i:story|sentence) \d+:|[-*\u2022]) +(?=\S)"
_LINE_MARK = re.compile(r"^[ \t]*(?:#|>|//)(?: +|$)", re.M)
QUOTED = re.compile(r"""["\u201c][^"\u201c\u201d]*["\u201d]|'(?:[^']|(?<=\w)')*[.!?]'""")


@lru_cache(maxsize=64)
def words_of(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))


def likeness(text: str, other: str) -> float:
    """The share of their words that two texts have in common."""
    ours, theirs = words_of(text), words_of(other)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def is_rewrite(text: str, story: Story) -> bool:
    """Whether it has half the original ending's words, as a free continuation seldom does."""
    original = words_of(story.original_ending)
    return 2 * len(original & words_of(text)) >= len(original) > 0


def without_reasoning(text: str) -> str:
    """A thought that never closes takes the rest, and one that never opened all before it."""
    text = _THOUGHT_ENDS.sub("</think>", _THOUGHT_BEGINS.sub("<think>", text))
    kept, start, is_thinking = "", 0, False
    for tag in TAG.finditer(text):
        if _THOUGHT.search(tag[0]):
            if _CLOSING.search(tag[0]):
                kept = kept if is_thinking else ""
                start, is_thinking = tag.end(), False
            elif not is_thinking:
                kept, is_thinking = kept + text[start : tag.start()], True
    return kept if is_thinking else kept + text[start:]


def _without_tags(text: str, story: Story) -> str:
    text = _EMPHASIS_TAG.sub("", _LINE_BREAK.sub("\n", text))
    if replies := list(_REPLY_BEGINS.finditer(text)):
        # With several replies, the first may be a prompt's example, or the last a run-on.
        if TAG.match(text) and len(replies) > 1:
            return text
        if TAG.match(text) or not TAG.search(text, 0, replies[0].start()):
            text = text[replies[0].end() :]
    text = without_reasoning(text)
    if answers := _ANSWER_TAGS.findall(text):
        return answers[0][1] if len(answers) == 1 else text
    parts, start = [], 0
    for tag in TAG.finditer(text):
        if tag[0] == "<unk>":
            continue
        if part := text[start : tag.start()].strip():
            parts.append(part)
        start = tag.end()
        if parts and _END_OF_TEXT.fullmatch(tag[0]):
            break
    else:
        parts += filter(None, [text[start:].strip()])
    # Between two texts, an unknown tag does not say which is the ending.
    return "".join(parts) if len(parts) < 2 else text


def _without_markdown(text: str, story: Story) -> str:
    if (fenced := _FENCE.fullmatch(text)) and fenced[1] not in fenced[2]:
        text = fenced[2]
    # A system that sets the changed sentence apart does not mean it as part of the ending.
    if story.counterfactual:
        text = text.removeprefix(f"**{story.counterfactual}**")
    return _EMPHASIS.sub(r"\2", _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))


def _without_structure(text: str, story: Story) -> str:
    """The text under an object's one key that names an ending, or the sentences of a list."""
    value = parse_literal(text) if text.startswith(("{", "[")) else None
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    if isinstance(value, dict):
        named = [item for key, item in value.items() if _is_answer_key(key)]
        value = named[0] if len(named) == 1 else None
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = "\n".join(value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else text


def _is_answer_key(key: object) -> bool:
    return isinstance(key, str) and bool(_ANSWER_KEY.fullmatch(key))


def _without_label(text: str, story: Story) -> str:
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :].strip()
        return text[1:-1] if QUOTED.fullmatch(text) else text
    # Text that comes before any label may itself be the ending.
    fields = list(_ANSWER_FIELD.finditer(text)) if _FIELD.match(text) else []
    return text[fields[0].end() :] if len(fields) == 1 else text


def _without_remark(text: str, story: Story) -> str:
    """Within an ending's length and its own line, a note may be one that a character wrote."""
    if _FIELD.match(text) or not ("\n" in text or surplus_sentences(text, story) > 0):
        return text
    return _REMARK.sub("", text)


def _without_marks(text: str, story: Story) -> str:
    """A mark before every line, numbers or bullets before sentences, or quotes around them all."""
    lines = [line for line in text.split("\n") if line.strip()]
    if all(map(_LINE_MARK.match, lines)):
        return _LINE_MARK.sub("", text)
    if story.story_id and text.startswith(story.story_id):
        return re.sub(rf"^{re.escape(story.story_id)}(?: ?[:|]|\t)", "", text)
    own = story.counterfactual, story.original_ending
    if re.match(_NUMBER, text) and not any(re.match(_NUMBER, told) for told in own):
        items = re.split(rf"""(?:^|\n|(?<=[.!?"']) ) *{_NUMBER}""", text)[1:]
        # Items of several sentences each are rival endings.
        is_list = all(len(split_sentences(tidy(item))) == 1 for item in items)
        # A number and a full stop may be a sentence, as "1999." is, unless a list starts there.
        if (is_list or len(items) == 1) and not re.match(r"(?![01]\.)\d+\.", text):
            return "\n".join(item.strip() for item in items)
    return text[1:-1] if QUOTED.fullmatch(text) and _is_narrators(text, story) else text


def _is_narrators(text: str, story: Story) -> bool:
    """Quotes hold no speech if they hold the narrator's ending, with no new "I" or "you"."""
    told = story.original_ending or story.context
    new_speakers = SPEAKERS & words_of(text) - words_of(f"{story.context} {told}")
    return not (new_speakers or QUOTED.match(told)) and likeness(text, told) >= 0.25


def surplus_sentences(text: str, story: Story) -> int:
    """How many more it has than an ending of this story."""
    count = len(split_sentences(tidy(text)))
    usual = len(story.original_sentences) or _USUAL_SENTENCES
    if count > usual:  # An original that lacks a full stop seems shorter than its references.
        usual = max(usual, min(map(len, map(split_sentences, story.references)), default=0))
    return count - usual


def _without_prompt(text: str, story: Story) -> str:
    """A weak system may give the counterfactual, or the story's start, in place of an ending."""
    is_begun = text.startswith(story.context[:5]) and len(split_sentences(story.context)) > 1
    if not (is_begun and surplus_sentences(text, story) > 0):
        return text
    echo = re.match(r"\s+".join(map(re.escape, story.context.split())), text)
    return text[echo.end() :] if echo and not is_blank(text[echo.end() :]) else text


Step = Callable[[str, Story], str]
# What people never write, and so is taken from references too.
MACHINE_STEPS: dict[str, Step] = {
    "reasoning or special tokens": _without_tags,
    "JSON": _without_structure,
    "Markdown": _without_markdown,
    "a label": _without_label,
}
STEPS: dict[str, Step] = {
    **MACHINE_STEPS,
    "a labelled remark": _without_remark,
    "list marks or quotes": _without_marks,
    "the echoed story": _without_prompt,
}


def unwrap(text: str, story: Story, steps: dict[str, Step]) -> tuple[str, tuple[str, ...]]:
    """The text that is left, and the kinds of thing that were taken from it."""
    taken: dict[str, None] = {}
    # Kinds nest, as JSON does in a code fence.
    for _ in steps:
        before = text
        for kind, step in steps.items():
            if (stripped := step(text, story).strip()) != text:
                text, taken[kind] = stripped, None
        if text == before:
            break
    return text, tuple(taken)
