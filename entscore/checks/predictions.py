"""A system's replies to bare endings, and the checks that every way in shares.

What is certain is corrected, what makes a score probably wrong is refused, and the rest is noted.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from entscore.checks.alignment import check_alignment
from entscore.checks.bare import Cleaned, clean_reply
from entscore.checks.references import checked_references
from entscore.checks.refusal import refuse
from entscore.io.predictions.matching import RawPrediction, RawRun
from entscore.io.predictions.options import Reading
from entscore.stories import Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of, fingerprint, quoted, split_sentences

# Even a plain language model strays from prose now and then: in this share of its endings, or once.
_MOST_NOT_BARE, _ENOUGH_FOR_ONE = 0.04, 20
_LEAST_UNFINISHED = 0.001
_FINISHED = re.compile(r"[.!?\u2026\u3002][\W_]*$")
_FAILED_STATUSES = ("refused", "cut_off")


def check_run(run: RawRun, reading: Reading, notes: Notes) -> System:
    """The run's system, with its endings and its references cleaned."""
    stories = checked_references(run, reading, notes)
    pairs = zip(stories, run.replies, strict=True)
    replies = [(story, reply) for story, own in pairs for reply in own]
    cleaned, failures = check_endings(run.label, replies, reading, notes)
    endings = iter(cleaned)
    samples = tuple(tuple(next(endings) for _ in own) for own in run.replies)
    system = replace(
        run.system,
        stories=stories,
        predictions=tuple(texts[0] for texts in samples),
        samples=samples if len(cleaned) > len(stories) else (),
        failures=failures,
    )
    check_alignment(system, run, reading, notes)
    return system


def check_endings(
    name: str, replies: Sequence[tuple[Story, RawPrediction]], reading: Reading, notes: Notes
) -> tuple[list[str], dict[str, int]]:
    """Each reply's ending, and the counts of those that failed. Too many not bare are refused."""
    cleaned = [_cleaned(one, story, reading, row) for row, (story, one) in enumerate(replies, 1)]
    failures = Counter(reply.status for _, reply in replies if reply.status in _FAILED_STATUSES)
    failures["not_bare"] = _report(name, replies, cleaned, reading, notes)
    return [one.ending for one in cleaned], dict(+failures)


def _cleaned(reply: RawPrediction, story: Story, reading: Reading, row: int) -> Cleaned:
    """A reply that is marked as failed is counted as such, and is empty unless it is an ending."""
    cleaned = clean_reply(reply.text, story, reading.extract, reading.clean, row)
    if reply.status not in _FAILED_STATUSES:
        return cleaned
    is_lost = reading.clean and (reply.status == "refused" or cleaned.flaw)
    return Cleaned("" if is_lost else cleaned.ending)


def _report(
    name: str,
    replies: Sequence[tuple[Story, RawPrediction]],
    cleaned: Sequence[Cleaned],
    reading: Reading,
    notes: Notes,
) -> int:
    """Say what was taken and what is left. Returns the number of endings that are not bare."""
    flawed: dict[str, list[RawPrediction]] = defaultdict(list)
    stripped, unfinished, total = [], [], len(replies)
    for (story, reply), one in zip(replies, cleaned, strict=True):
        if one.flaw:
            flawed[one.flaw].append(reply)
        elif reply.status != "cut_off" and _is_unfinished(one.ending, story):
            unfinished.append(reply)
        if one.taken:
            stripped.append(reply)
    if count := sum(map(len, flawed.values())):
        flaw = max(flawed, key=lambda flaw: len(flawed[flaw]))
        found = f"{name}: {count:,} of {total:,} predictions are not bare endings"
        found += f", such as {_example(flawed[flaw][0])}, which has {flaw}."
        if reading.clean and count > max(_MOST_NOT_BARE * total, total >= _ENOUGH_FOR_ONE):
            way_out = f"Say where the ending is with {option('extract', 'REGEX')}, whose first "
            way_out += 'group it is, or write "" for a reply that has none.'
            refuse(f"{found} {way_out}", reading, notes)
        else:
            notes.add(f"{found} They are scored as they stand.")
    if stripped:
        kinds = ", ".join(dict.fromkeys(kind for one in cleaned for kind in one.taken))
        notes.add(
            f"{name}: stripped {kinds} from {len(stripped):,} of {count_of(total, 'prediction')}, "
            f"such as {_example(stripped[0])}."
        )
    if unfinished and len(unfinished) >= _LEAST_UNFINISHED * total:
        notes.add(
            f"{name}: {len(unfinished):,} of {count_of(total, 'prediction')} stop mid-sentence, "
            f"first at {unfinished[0].place}. If a limit on tokens cut them off, raise it."
        )
    return count


def _example(reply: RawPrediction) -> str:
    text = reply.text.strip()
    shown = text if len(text) < 120 else f"{text[:55]} ... {text[-55:]}"
    return f"{quoted(shown, 160)} ({reply.place})"


def _is_unfinished(text: str, story: Story) -> bool:
    """People leave out full stops too, so a text that ends as one of theirs does is whole."""
    if _FINISHED.search(text[-10:]) or (text.count(" ") < 6 and len(split_sentences(text)) < 2):
        return False
    theirs = [ending for ending in (story.original_ending, *story.references) if ending]
    last_words = {fingerprint(ending.rpartition(" ")[2]) for ending in theirs}
    is_punctuated = not theirs or any(_FINISHED.search(ending[-10:]) for ending in theirs)
    return is_punctuated and fingerprint(text.rpartition(" ")[2]) not in last_words
