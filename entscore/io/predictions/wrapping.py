"""What chat models put around an ending."""

import re

_NOUN = r"(?:ending|story|version|rewrite)"
_KIND = (
    r"(?:adapted|edited|new|rewritten|revised|modified|updated|counterfactual|alternat\w+|final)"
)
_PREFIX = re.compile(
    rf"""(?: <think>.*?</think>
       | (?:(?:sure|certainly|okay|of\ course)[,.!]\ )?
         here(?:['\u2019]s|\ is)\b[^:.!?]{{0,80}}\b{_NOUN}\b[^:.!?]{{0,100}}:
       | [#*_\ ]*(?:the\ )?
         (?:(?:{_KIND}\ ){{0,2}}{_NOUN}|(?:final\ )?answer|output|response|assistant)[*_]*:[*_]*
       )\ ?""",
    re.IGNORECASE | re.VERBOSE,
)
_FENCE = re.compile(r"```(?:text |plaintext )?(.*)```")
_END_TOKENS = ("</s>", "<|endoftext|>", "<|im_end|>", "<|eot_id|>", "<pad>")


def unwrap(prediction: str) -> str:
    """The ending without labels, preambles, code fences or end-of-text tokens."""
    start = 0
    while prefix := _PREFIX.match(prediction, start):
        start = prefix.end()
    text = prediction[start:].removeprefix("<pad>")
    for token in _END_TOKENS:
        text = text.partition(token)[0] if text.endswith(_END_TOKENS) else text
    text = text.strip()
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1].strip()
    if start and re.fullmatch(r'["\u201c][^"\u201c\u201d]*["\u201d]', text):
        return text[1:-1].strip()
    return text
