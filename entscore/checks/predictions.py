"""Warnings about input that can be scored, but is probably not what its owner means."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from entscore.checks.alignment import find_misfit
from entscore.checks.wrapping import (
    ECHO,
    STRUCTURE,
    TOKEN,
    WRAPPINGS,
    echoes_prompt,
    unwrap,
)
from entscore.io.columns import list_names, simplify
from entscore.io.fields import Fields
from entscore.stories import Story, System
from entscore.support.notes import Notes
from entscore.support.spelling import column_option, option
from entscore.support.text import count_of, quoted, split_sentences

_NEARLY_ALL = 0.9
# A few predictions may all equal their references in a mere try-out.
_ENOUGH_TO_TELL = 10
# A model may repeat its prompt, or run on, now and then. A fault in a script does so more often.
_LEAST_ECHOES, _LEAST_CUT_OFF = 0.05, 0.001
_CUT_OFF, _GARBLE = "a stop mid-sentence", "garbled characters"
_ADVICE = {
    _CUT_OFF: "If a limit on tokens cut them off, raise it and generate again.",
    _GARBLE: "Decode the tokens to text, and save the whole file as UTF-8.",
}
_VAGUE_NAMES = ("ending", "output")
_NO_ENDING = re.compile("prompt|instruction|input|source|madeby")
_LIKE_REFERENCES = re.compile("^refs?|reference|editedending|gold")
_FINISHED = re.compile(r"[.!?\u2026\u3002][\W_]*$")
# UTF-8 that was read as Windows-1252, and the marks that tokenizers write for a space.
_GARBLED = re.compile("[\xc2\xc3][\xa1-\xbf]|\xe2\u20ac|[\ufffd\u2581\u0120]")
_SEPARATOR = re.compile(r"\|\|| \| |###|;;")


def check_system(
    system: System,
    clean: bool,
    notes: Notes,
    places: Sequence[str] = (),
    unused: Sequence[str] = (),
) -> System:
    """Warn of all that looks wrong, and strip the predictions' wrapping if asked to.

    `places` says where each prediction was read, and `unused` names the text columns left unread.
    """
    places = places or [story.place for story in system.stories]
    name = f"{system.name} (run {system.run})" if system.run else system.name
    samples = _check_endings(system, name, clean, places, notes)
    if clean:
        firsts = tuple(texts[0] for texts in samples)
        system = replace(system, predictions=firsts, samples=system.samples and samples)
    _check_references(system.stories, notes)
    _check_copies(system, name, unused, notes)
    _check_alignment(system, places, notes)
    return system


def check_columns(source: str, rows: Sequence[Fields], notes: Notes) -> list[str]:
    """Warn where a column that was left unread may be the one meant. Returns those columns."""
    first = rows[0]
    taken = {name for field, names in first.layout.items() for name in names if field != "run"}
    unused = [
        name
        for name in first.row.values
        if name not in taken and not _NO_ENDING.search(simplify(name)) and _is_prose(rows, name)
    ]
    [name] = first.layout.get("prediction", [""])
    if unused and simplify(name) in _VAGUE_NAMES and not first.was_chosen("prediction"):
        notes.add(
            f"{source}: {quoted(name)} was scored as the prediction, and {list_names(unused)} "
            f"not read. Choose with {column_option('prediction', unused[0])}, or confirm with "
            f"{column_option('prediction', name)}."
        )
    dropped = [name for name in unused if _LIKE_REFERENCES.search(simplify(name))]
    if dropped and "references" in first.layout and not first.was_chosen("references"):
        notes.add(
            f"{source}: {list_names(dropped)} not read. If there are several columns of "
            "references, name them reference_1, reference_2 and so on."
        )
    return unused


def _is_prose(rows: Sequence[Fields], name: str) -> bool:
    values = [row.row.values.get(name) for row in rows[:100]]
    return 2 * sum(isinstance(v, str | list) and str(v).count(" ") > 2 for v in values) > len(
        values
    )


def _check_endings(
    system: System, name: str, clean: bool, places: Sequence[str], notes: Notes
) -> tuple[tuple[str, ...], ...]:
    """Count each kind of text that is not an ending. Returns every sample, unwrapped."""
    samples = system.samples or [(text,) for text in system.predictions]
    rows, total = list(zip(system.stories, samples, places, strict=True)), sum(map(len, samples))
    echoes = sum(echoes_prompt(text, story) for story, texts, _ in rows for text in texts)
    kinds = [kind for kind in WRAPPINGS if kind != ECHO or echoes >= _LEAST_ECHOES * total]
    found: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    cleaned = []
    for story, texts, place in rows:
        unwrapped = [unwrap(text, story, kinds) for text in texts]
        cleaned.append(tuple(bare for bare, _ in unwrapped))
        for text, (bare, wrappings) in zip(texts, unwrapped, strict=True):
            for kind, is_safe in wrappings.items():
                found[kind].append((f"{quoted(text, 40)} ({place})", is_safe))
            if all(wrappings.values()) and _is_cut_off(bare, story):
                found[_CUT_OFF].append((f"{'...' + bare[-30:]!r} ({place})", False))
            if garbled := _GARBLED.search(bare):
                found[_GARBLE].append((f"{garbled[0]!r} ({place})", False))
    for kind, cases in found.items():
        if kind != _CUT_OFF or len(cases) >= _LEAST_CUT_OFF * total:
            advice = _ADVICE.get(kind) or _stripping([is_safe for _, is_safe in cases], clean)
            count = count_of(len(cases), "prediction")
            notes.add(f"{name}: {kind} in {count} of {total:,}, such as {cases[0][0]}. {advice}")
    return tuple(cleaned)


def _stripping(are_safe: Sequence[bool], clean: bool) -> str:
    if not any(are_safe):
        return "It cannot be stripped safely, and is scored as written: remove it yourself."
    done = (
        "It was stripped"
        if clean
        else f"It is scored as written; {option('clean', True)} strips it"
    )
    unsafe = are_safe.count(False)
    return f"{done}, except from {unsafe:,}, where that is not safe." if unsafe else f"{done}."


def _is_cut_off(text: str, story: Story) -> bool:
    """People leave out full stops too, so a text that ends as one of theirs does is whole."""
    if _FINISHED.search(text[-10:]) or (text.count(" ") < 6 and len(split_sentences(text)) < 2):
        return False
    theirs = [ending for ending in (story.original_ending, *story.references) if ending]
    last_words = {simplify(ending.rpartition(" ")[2]) for ending in theirs}
    is_punctuated = not theirs or any(_FINISHED.search(ending[-10:]) for ending in theirs)
    return is_punctuated and simplify(text.rpartition(" ")[2]) not in last_words


def _check_references(stories: Sequence[Story], notes: Notes) -> None:
    for is_odd, cause, least in (
        (_are_joined, "several references seem joined into one text. Give them as a list", 0),
        (_are_too_long, "the one reference is far longer than the original ending. If it joins "
         "several, give them as a list", len(stories) / 2),
        (_are_words, "each reference is a single word. If they are the words of one reference, "
         "join them into a string", len(stories) / 2),
    ):  # fmt: skip
        odd = list(filter(is_odd, stories))
        if len(odd) > least:
            count = count_of(len(odd), "story", "stories")
            notes.add(f"In {count}, first at {odd[0].place}, {cause}.")
            return


def _are_joined(story: Story) -> bool:
    return any(
        _SEPARATOR.search(text) or STRUCTURE.match(text) or TOKEN.search(text[5:-5])
        for text in story.references
    )


def _are_too_long(story: Story) -> bool:
    usual = len(split_sentences(story.original_ending)) if len(story.references) == 1 else 0
    return usual > 1 and len(split_sentences(story.references[0])) >= 2 * usual


def _are_words(story: Story) -> bool:
    return len(story.references) > 3 and not any(" " in text for text in story.references)


def _check_copies(system: System, name: str, unused: Sequence[str], notes: Notes) -> None:
    pairs = list(zip(system.stories, system.predictions, strict=True))
    counts = {
        "the original ending": sum(bool(text) and text == s.original_ending for s, text in pairs),
        "a reference": sum(text in story.references for story, text in pairs),
    }
    what = max(counts, key=counts.__getitem__)
    if counts[what] >= _NEARLY_ALL * len(pairs) and (unused or len(pairs) >= _ENOUGH_TO_TELL):
        advice = (
            f"If the predictions are in {list_names(unused)}, say so with "
            f"{column_option('prediction', unused[0])}."
            if unused
            else "Check that they are the system's outputs."
        )
        notes.add(f"{name}: {counts[what]:,} of {len(pairs):,} predictions equal {what}. {advice}")


def _check_alignment(system: System, places: Sequence[str], notes: Notes) -> None:
    told = [f"{story.context} {story.original_ending}" for story in system.stories]
    references = [" ".join(story.references) for story in system.stories]
    whole = [f"{story} {endings}" for story, endings in zip(told, references, strict=True)]
    # Given as a list of their own, references can slip while the predictions stay in place.
    for what, endings, stories, where in (
        ("predictions", system.predictions, whole, places),
        ("references", references, told, [story.place for story in system.stories]),
    ):
        if misfit := find_misfit(endings, stories):
            side = "after" if misfit.shift > 0 else "before"
            cause = f"They fit the story {abs(misfit.shift):,} {side} their own better. "
            notes.add(
                f"{where[misfit.start]}: from about here, {what} fit their own stories no better "
                f"than others. {cause if misfit.shift else ''}Look for a missing or an extra line, "
                f"a changed order, wrong ids or the wrong {option('data')}."
            )
