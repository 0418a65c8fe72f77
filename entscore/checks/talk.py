"""Telling a story's sentences from talk about the task, which may share their paragraph.

A story keeps to its tense and its people, and talk does not. So some sentence of every reply must
narrate, and so must each one that a reply has beyond an ending's number, before or after it.
"""

import re

from entscore.checks.wrapping import SPEAKERS, is_rewrite, likeness, words_of
from entscore.stories import Story
from entscore.support.text import plain_quotes, split_sentences, tidy

_SPEECH = re.compile(r'"[^"]*?([.!?]?)(?:"|$)')
_PAST = re.compile(
    r"\b(?:\w+[^e\W]ed|was|were|had|did|(?:was|were|had|did|could)n|went|got|made|took|came|saw"
    r"|said|told|felt|knew|thought|found|left|became|began|gave|ate|ran|won|lost|fell|bought|sat|met"
    r"|brought|caught|drove|grew|held|heard|paid|rang|rose|sang|sank|slept|sold|spent|stood|swam|put"
    r"|threw|woke|wore|broke|flew|forgot|drank|blew|shone|spoke|kept|sent|rode|built|hit|agreed)\b"
)
_PRESENT = re.compile(
    r"\b(?:is|are|am|has|have|does|do|can(?:not)?|will|must|should|may|(?:is|are|does|do)n|won't"
    r"|(?:it|that|here|there|let)'s|(?:this|that|which) \w+[^sau\W]s)\b|'(?:m|re|ll|ve)\b"
)
_THIRD_PERSON = re.compile(r"\b(?:he|she|they|him|his|her|their)\b")
# What was done to a text is told with no subject, in the passive or with a verb of editing.
_EDITING = re.compile(
    r"^\w+ed to |\b(?:(?:was|were) \w+ed|unable"
    r"|kept|changed|replaced|removed|preserved|swapped|tweaked|rewrote)\b"
)
_FULL_SENTENCES_WORDS = SPEAKERS | {"the", "a", "an", "and", "was", "were", "had", "did"}
_POINTER = re.compile(r"\W*(?:this|that|these|here|note)\b")
_SUBORDINATE = re.compile(
    r"^(?:since|because|if|given|now that|as|with|based)\b[^,]*, | (?:since|because)\b[^,]*"
)
_ANY_TEXTS_WORDS = re.compile(
    r"the|and|but|for|not|are|has|have|can|will|its|all|any|new|this|that|with|from|was|were|..?"
)
# A story may have one of these, but seldom two in a sentence.
_TASK_WORD = re.compile(
    r"\b(?:story|ending|narrative|sentence|word(?:ing)?|text|version|scenario|premise|context|output"
    r"|original|minimal(?:ly)?|consisten(?:t|cy)|coheren(?:t|ce)|reflect|outcome|change|(?:re)?writ(?:e|ing)"
    r"|edit(?:ed)?|revis(?:ed|ion)|(?:alter|adjust|adapt)(?:ed)?|updated|modified|unchanged"
    r"|alternat\w+|you|please|assistant|request|response|error|model|token)s?\b"
)
# No story has these, outside its characters' speech.
_TASK_PHRASE = re.compile(
    r"\b(?:counterfactual|rewritten|the user (?:wants|asks|asked|is asking)|as an ai\b"
    r"|(?:original|new|revised|edited|adapted|updated|alternate|this) (?:ending|wording|premise)"
    r"|the (?:final )?answer is\b|this (?:\w+ )?(?:version|rewrite|revision|edit|scenario)\b)"
)
# Words that stand before a new start, with no full stop between.
_FRAME = re.compile(
    r"^(?:Sure|Certainly|Okay|Alright|Absolutely|Of course), (?!I\b)[A-Z]"
    r"|^\w+(?: \w+)? [-\u2013\u2014] [A-Z]|^[a-z]+ (?!I\b)[A-Z](?=.*\. [A-Z])"
    r"|^(?:[\w/]+ ){1,3}(?:The|She|He|They|It|Her|His|My|We) (?=[a-z])"
    r"|^(?i:assistant|model|output|response|answer|ending) [A-Z]"
)
# A word or two have no tense or person to go by, so these few are known by name.
_FORMULA = re.compile(
    r"\W*(?:n/a|none|null|nan|same|timeout|\w+ unavailable|user|confidence|thanks|cheers|enjoy|done"
    r"|(?:the )?end)[\W\d]*"
)
_LOOSE_BREAK = re.compile(r"([.!?])(?<=[a-z]{3}.)(?: (?=[a-z/\xa1-\uffff])|(?=[A-Z][a-z]))")
# With more sentences to spare, a free continuation rambles, and only its start is checked.
_LONGEST_REMARK = 3
# A sentence that begins with this many words of one in the story is a version of it.
_SHARED_START = 5


def is_narration(words: str) -> bool:
    """Whether words tell a story by their tense or their pronouns, and name no part of the task."""
    words = words.lower()
    return bool(_THIRD_PERSON.search(words) or _PAST.search(words)) and not _TASK_WORD.search(words)


def has_talk(text: str, story: Story, surplus: int) -> bool:
    """`surplus` counts its sentences beyond an ending's. Words that the story has are no sign."""
    # What a character says is story, whatever its words.
    whole = plain_quotes(tidy(text))
    text = _SPEECH.sub(r"She said\1", whole)
    if text != whole and surplus > 1:
        surplus -= len(split_sentences(whole)) - len(split_sentences(text))
    telling, signs = _Telling(story), _TASK_PHRASE.findall(text.lower())
    if (frame := _FRAME.match(text)) and not is_narration(frame[0].rpartition(" ")[0]):
        signs.append(frame[0].lower())
    if any(sign not in telling.told.lower() for sign in signs):
        return True
    text, breaks = _LOOSE_BREAK.subn(r"\1\n", text)
    spare, lower = surplus + breaks, text.lower()
    # One verb proves little, as an error message may have a participle.
    is_told = _THIRD_PERSON.search(lower) or len(_PAST.findall(lower)) > 1
    if spare <= 0 and is_told and not _TASK_WORD.search(lower):
        return False
    sentences = [part.lower() for line in text.split("\n") for part in split_sentences(line)]
    if _TASK_WORD.search(lower) and any(map(telling.is_about_the_task, sentences)):
        return True
    is_formula = _FORMULA.fullmatch(sentences[-1]) and sentences[-1] not in telling.told.lower()
    if is_formula and (spare > 0 or len(sentences) == 1):
        return True
    if spare > 0 and _has_frame(sentences, spare, telling, is_rewrite(text, story)):
        return True
    if not telling.told.strip() or (is_told and any(map(is_narration, sentences))):
        return False
    is_slight = len(text.split()) <= (2 if text[0].isupper() and text[-1].isalnum() else 4)
    if (is_slight or not (story.context or story.original_ending)) and not _TASK_WORD.search(lower):
        return False
    return not any(telling.narrates(sentence, is_alone=True) for sentence in sentences)


def _has_frame(sentences: list[str], spare: int, telling: "_Telling", is_close: bool) -> bool:
    """Whether a sentence that may stand before or after the ending does not narrate."""
    is_finished = sentences[-1].rstrip(")'").endswith(tuple(".!?"))
    # A story may pass from the past into the present, but not back.
    needs_past = all(map(_is_past, sentences[-2:]))
    if is_close and (is_finished or spare <= _LONGEST_REMARK):
        early, late = sentences[:spare], sentences[-spare:]
    elif not is_finished:  # A model that was stopped while it rambled on has framed nothing.
        return False
    elif spare <= _LONGEST_REMARK and sum(map(_is_past, sentences)) > 1:
        early, late = sentences[:1], sentences[-1:]
    else:
        return needs_past and not (_is_past(sentences[0]) or telling.narrates(sentences[0], True))
    # A story may close on a word or two, such as "Never again."
    late = [own for own in late if own.count(" ") > 1 or "?" in own or _TASK_WORD.search(own)]
    is_opened = all(telling.narrates(sentence, needs_past) for sentence in early)
    return not (is_opened and all(map(telling.narrates, late)))


class _Telling:
    """How one story is told: in which words, of whom, and in which tense."""

    def __init__(self, story: Story) -> None:
        parts = story.context, story.initial, story.original_ending, *story.references
        self.told = plain_quotes(" ".join(parts))

    def _of_task(self, sentence: str) -> set[str]:
        found = set(_TASK_WORD.findall(sentence))
        return found and found - words_of(self.told)

    def _of_story(self, sentence: str) -> set[str]:
        shared = words_of(sentence) & words_of(self.told)
        return {word for word in shared if not _ANY_TEXTS_WORDS.fullmatch(word)}

    def is_about_the_task(self, sentence: str) -> bool:
        if (count := len(self._of_task(sentence))) < 2:
            return False
        return count > len(self._of_story(sentence) | set(filter(is_narration, words_of(sentence))))

    def narrates(self, sentence: str, needs_past: bool = False, is_alone: bool = False) -> bool:
        """Talk may retell the story in a subordinate clause, so the main one must do so."""
        clause = _SUBORDINATE.sub("", sentence)
        words, of_task, is_past = words_of(clause), self._of_task(clause), _is_past(clause)
        # A whole reply may be a server's clipped message, and an added "I" may be the model.
        is_doubtful = words.isdisjoint(_FULL_SENTENCES_WORDS) if is_alone else clause[:2] == "i "
        needs_link = is_doubtful or bool(_EDITING.search(clause))
        if clause.endswith("?") and not _THIRD_PERSON.search(clause):
            return clause in self.told.lower()
        if is_past and not (of_task or needs_link) and SPEAKERS.isdisjoint(words):
            return True
        told = split_sentences(tidy(self.told))
        if any(likeness(sentence, own) >= 0.7 or _start_alike(sentence, own) for own in told):
            return True
        own, speakers = self._of_story(clause), SPEAKERS & words
        is_stranger = bool(speakers) and SPEAKERS.isdisjoint(words_of(self.told))
        if of_task:
            return is_past and bool(_THIRD_PERSON.match(clause) or len(own) > len(of_task) + 1)
        if is_past:
            needs_link = needs_link or (is_stranger and not is_alone)
            return bool(own or _THIRD_PERSON.search(clause)) or not needs_link
        if 2 * sum(_is_past(own.lower()) for own in told) <= len(told):
            return bool(own) or (len(words) > 3 and not speakers and not _POINTER.match(clause))
        if is_stranger or _POINTER.match(clause) or (needs_past and _PRESENT.search(clause)):
            return False
        # Only a name is never in lower case.
        has_name = any(word not in self.told for word in own)
        return bool(has_name or _THIRD_PERSON.search(clause)) or len(own) + bool(speakers) > 1


def _start_alike(sentence: str, own: str) -> bool:
    return sentence.split()[:_SHARED_START] == own.lower().split()[:_SHARED_START]


def _is_past(clause: str) -> bool:
    """By its first verb, since a participle may follow one in the present."""
    past = _PAST.search(clause)
    return past is not None and not _PRESENT.search(clause, 0, past.end())
