"""Telling a story's sentences from talk about the task, which may share their paragraph.

Talk adds sentences. So where a reply is longer than an ending, its first and its last sentence must
show that they tell the story: by its words, by a character's pronoun or by the past tense.
"""

import re

from entscore.stories import Story
from entscore.support.text import plain_quotes, split_sentences, tidy

_WORD = re.compile(r"[^\W\d_]+")
_SPEECH = re.compile(r'"[^"]*?([.!?]?)(?:"|$)')
_NARRATION = re.compile(
    r"\b(?:he|she|they|him|his|her|their|was|were|had|did|(?:was|did|could)n|went|got|made|took|came"
    r"|saw|said|told|felt|knew|thought|found|left|became|began|gave|ate|ran|won|lost|fell|bought|sat"
    r"|brought|caught|drove|grew|held|heard|met|paid|rang|rose|sang|sank|slept|sold|spent|stood|swam"
    r"|threw|woke|wore|broke|flew|forgot|drank|blew|shone|spoke)\b"
)
_ANY_TEXTS_WORDS = re.compile(
    r"the|and|but|for|not|are|has|have|can|will|its|all|any|new|this|that|with|from|(?!i$|we$|my$)..?"
)
# A story may have one of these, but seldom two in a sentence.
_TASK_WORD = re.compile(
    r"\b(?:story|ending|narrative|sentence|word(?:ing)?|text|version|scenario|premise|context|output"
    r"|original|minimal(?:ly)?|consisten(?:t|cy)|coheren(?:t|ce)|reflect|outcome|change|(?:re)?writ(?:e|ing)"
    r"|edit(?:ed)?|revis(?:ed|ion)|(?:alter|adjust|adapt)(?:ed)?|updated|modified|unchanged|keep"
    r"|alternat\w+|you|let(?= me|'s)|please|here|help|assist|apologi[sz]e|request|error"
    r"|sorry|model|source|enjoy)s?\b"
)
# No story has these, outside its characters' speech.
_TASK_PHRASE = re.compile(
    r"\b(?:counterfactual|rewritten|the user (?:wants|asks|asked|is asking)|as an ai\b"
    r"|(?:original|new|revised|edited|adapted|updated|alternate|this) (?:ending|wording|premise)"
    r"|the ending (?:is|has|should|needs|now|remains|stays|already)|the (?:final )?answer is\b"
    r"|this (?:\w+ )?(?:version|rewrite|revision|edit|scenario)\b|still makes sense"
    r"|no (?:changes?|edits?) (?:is |are )?(?:needed|necessary|required)"
    r"|let me know if|hope (?:this|that) helps|rate limit|request timed out|error code"
    r"|i (?:can't|cannot|won't|am unable to) (?:help with th(?:at|is)|assist|fulfil|comply))"
)
_OWN_WORK = re.compile(r"\b(?:i|me)\b.*\b(the story|ending|sentence|rewrite|wording|try again)s?\b")
# An assent or a name before the ending, or a stop word after it.
_FRAME = re.compile(
    r"^(?:Sure|Certainly|Okay|Alright|Absolutely|Got it|Of course)(?:[.!]|, (?!I\b)[A-Z])"
    r"|^\w+(?: \w+)? [-\u2013\u2014] [A-Z]|[.!?] (?:[A-Z]{3,}|The [Ee]nd\.?)$"
)
_NO_STORY = re.compile(r"\W*(?:n/a|none|null|nan|unchanged|no change|same|error|timeout)\W*")
# With more sentences to spare, a reply rambles, and its last is no likelier talk than any other.
_LONGEST_REMARK = 3


def is_narration(words: str) -> bool:
    """Whether the words before a colon tell the story, and so are no label."""
    return bool(_NARRATION.search(words.lower())) and not _TASK_WORD.search(words.lower())


def has_talk(text: str, story: Story, surplus: int) -> bool:
    """`surplus` counts its sentences beyond an ending's. Words that the story has are no sign."""
    told = plain_quotes(f"{story.context} {story.initial} {story.original_ending}").lower()
    # What a character says is story, whatever its words.
    text = _SPEECH.sub(r"She said\1", plain_quotes(tidy(text)))
    signs = [*_TASK_PHRASE.findall(text.lower()), *map(str.lower, _FRAME.findall(text))]
    if _NO_STORY.fullmatch(text.lower()) or any(sign not in told for sign in signs):
        return True
    if surplus <= 0 and not _TASK_WORD.search(text.lower()):
        return False
    known = set(_WORD.findall(" ".join([told, *story.references]).lower()))
    sentences = [own.lower() for own in split_sentences(text) if _WORD.search(own)]
    # A model that was stopped in mid-sentence was rambling on, and framed nothing.
    has_frame = surplus > 0 and text.rstrip(")'").endswith(tuple(".!?"))
    if has_frame and any(sign not in told for own in sentences for sign in _OWN_WORK.findall(own)):
        return True
    restated = plain_quotes(story.second_sentence).lower().rstrip(".!")
    for place, sentence in enumerate(sentences):
        # Talk may quote the counterfactual, so the rest of such a sentence must tell the story.
        words = _WORD.findall(sentence.replace(restated, ""))
        words = words if len(words) > 2 else _WORD.findall(sentence)
        of_task = set(_TASK_WORD.findall(sentence)) - known
        of_story = {word for word in words if _tells(word, known)} - of_task
        # A story may close on a word or two, such as "Never again."
        is_last = place == len(sentences) - 1 and (of_task or len(words) > 2)
        is_edge = has_frame and (place == 0 or (is_last and surplus <= _LONGEST_REMARK))
        is_whole_reply = len(sentences) == 1 and len(words) > 2
        needed = len(of_story) if is_edge else max(len(of_story) + 1, 1 if is_whole_reply else 2)
        if len(of_task) >= needed:
            return True
    return False


def _tells(word: str, known: set[str]) -> bool:
    is_the_storys = word in known and not _ANY_TEXTS_WORDS.fullmatch(word)
    return is_the_storys or bool(_NARRATION.fullmatch(word) or re.fullmatch(r"\w+[^e]ed", word))
