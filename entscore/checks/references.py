"""Are the references bare, apart from each other, and in a script that can be split into words?"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from entscore.checks.bare import clean_reference
from entscore.checks.refusal import refuse
from entscore.io.predictions.matching import RawRun
from entscore.io.predictions.options import Reading
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.text import count_of, quoted, split_sentences

_SEPARATOR = re.compile(r"""\||###|;;|</?\w+>|\[[A-Z]{3,}\]|\[["']|\{["']""")
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese have no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LONGEST_WORD, _SAMPLE = 8, 100
_WORD_METRICS = {
    "bleu", "hmean", "rouge_l", "edit_f1", "edit_rate", "edit_agreement", "minimal_fit",
}  # fmt: skip


def counts_words(metrics: Iterable[str]) -> bool:
    """Whether any of these metrics splits text at its spaces."""
    return not _WORD_METRICS.isdisjoint(metrics)


def checked_references(run: RawRun, reading: Reading, notes: Notes) -> tuple[Story, ...]:
    stories = run.system.stories
    if reading.clean:
        stories = tuple(map(with_bare_references, stories))
        if changed := [
            old for old, new in zip(run.system.stories, stories, strict=True) if old is not new
        ]:
            count = count_of(len(changed), "story", "stories")
            notes.add(f"Stripped the references of {count}, first at {changed[0].place}.")
        if joined := [s for s in stories if _SEPARATOR.search(" ".join(s.references))]:
            cause = "references hold markup, or several are joined into one text. Give a bare list"
            refuse(_describe(joined[0], cause), reading, notes)
    # A fault of shape is in every row, so the first ones show it.
    sample = list(zip(stories[:_SAMPLE], run.replies, strict=False))
    causes = [_odd_shape(story, replies[0].text, reading) for story, replies in sample]
    cause = max(causes, key=causes.count)
    if cause and 2 * causes.count(cause) > len(causes):
        refuse(_describe(stories[causes.index(cause)], cause), reading, notes)
    return stories


def with_bare_references(story: Story) -> Story:
    references = tuple(filter(None, (clean_reference(text, story) for text in story.references)))
    return story if references == story.references else replace(story, references=references)


def _describe(story: Story, cause: str) -> str:
    return f"{story.place}: {quoted(list(story.references) or story.original_ending)}: {cause}."


def _odd_shape(story: Story, prediction: str, reading: Reading) -> str:
    references = story.references
    if reading.counts_words and is_unspaced([*references, story.original_ending]):
        return (
            "BLEU, ROUGE-L and the edit metrics split text at spaces, and this script has none. "
            "Put spaces between its words, in predictions and stories alike"
        )
    if len(references) > 3 and not any(" " in text for text in references):
        return "each reference is a single word. If they are the words of one, join them"
    usual = len(split_sentences(story.original_ending or prediction))
    lengths = [len(split_sentences(text)) for text in references]
    if usual > (1 if story.original_ending else 2) and lengths == [1] * usual:
        return (
            "each reference is a single sentence. If they are the sentences of one, join them, "
            "or name the column in the singular, as in 'edited_ending'"
        )
    if usual > 1 and len(lengths) == 1 and lengths[0] >= 2 * max(usual, 3):
        return "the one reference is far longer than an ending. If it joins several, give a list"
    return ""


def is_unspaced(texts: Sequence[str]) -> bool:
    text = " ".join(texts)
    return len(_UNSPACED.findall(text)) > _LONGEST_WORD * len(text.split()) / 2
