"""Which columns of a table hold one aspect's ratings. Where two readings fit, the user chooses."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from entscore.io.columns import list_names, simplify
from entscore.io.fields import Fields, as_number
from entscore.stats.arrays import Floats
from entscore.support.spelling import option

_PERSON = "rater|annotator|worker|participant|respondent|evaluator"
_PLAIN = "answer|human|rating|score"
_AVERAGE = "mean|avg|average|median|majority"
# These match the words of a name, less the aspect, each followed by a space.
_NUMBERED = re.compile(rf"(?:(?:{_PERSON}|{_PLAIN}|judge|r) )*(?:\d+|[a-z]) (?:(?:{_PLAIN}) )*")
_SINGLE = re.compile(rf"(?:(?:{_PLAIN}|{_AVERAGE}) )*")
_ANY_RATER = re.compile(rf"(?:{_PERSON}|judge) (?:\d+|[a-z]) ")
_SUMMARY = re.compile(rf"\b(?:{_AVERAGE}|std|sd|var|sum|total|count|n)\b")
_MODEL = re.compile(r"\b(?:judge|llm|gpt|model)\b")
_WHO_RATED = re.compile(rf"(?:{_PERSON}|judge)(?:id|name)?")
_ID = re.compile(
    r"(?:item|row|line|story|example|sample|question|pair|task|hit|trial|batch|run|epoch|seed|step"
    r"|order|position|unnamed|level(?= 0))? ?(?:(?:index|no|nr|num|number) )?(?:\d+ )?"
    r"|uid |(?:.* )?idx? |hitid "
)


def find_rater_columns(rows: Sequence[Fields], free: Sequence[str], aspect: str) -> list[str]:
    """Those of the `free` columns that are named for the aspect, or else `rater1` and the like."""
    rests = {name: rest for name in free if (rest := _less(aspect, name)) is not None}
    singles = [name for name, rest in rests.items() if _SINGLE.fullmatch(rest)]
    singles = [name for name in singles if not _SUMMARY.search(rests[name])] or singles
    exact = [name for name in singles if rests[name] in ("", "human ")]
    numbered = _series({n: rest for n, rest in rests.items() if _NUMBERED.fullmatch(rest)})
    nameless = _series({n: _words(n) for n in free if _ANY_RATER.fullmatch(_words(n))})
    if numbered:
        readings = numbered + [[n] for n in exact if not _summarises(rows, n, numbered[0])]
        readings += [[n for n in free if n in chain(*readings)]] if len(readings) > 1 else []
    elif singles:
        readings = [[name] for name in exact or singles]
        readings += [names for names in nameless if not _summarises(rows, readings[0][0], names)]
    else:
        rivals = [
            name
            for name in free
            if not (
                is_id(name) or _ANY_RATER.fullmatch(_words(name)) or _MODEL.search(_words(name))
            )
            and len(np.unique(_given(rows, name))) > 1
            and not any(_summarises(rows, name, names) for names in nameless)
        ]
        readings = [*nameless, rivals] if nameless and rivals else nameless
    if len(readings) > 1:
        listed = " or ".join(f"({list_names(names)})" for names in readings)
        raise rows[0].error(
            f"the ratings could be in {listed}. Name their columns with {option('raters')}."
        )
    # Two raters agree now and then. Two columns of their ids never do.
    if readings and readings[0] in nameless and _never_agree(rows, readings[0]):
        return []
    return readings[0] if readings else []


def columns_naming_raters(rows: Sequence[Fields], names: Sequence[str]) -> list[str]:
    """Columns that say who rated. `judge` comes last, since it may name a model."""
    named = (name for name in names if _WHO_RATED.fullmatch(simplify(name)))
    # Fractions are a model's scores, not raters' ids.
    found = [name for name in named if not (_given(rows, name) % 1).any()]
    return sorted(found, key=lambda name: simplify(name).startswith("judge"))


def is_id(name: str) -> bool:
    return bool(_ID.fullmatch(_words(name)))


def looks_like_ratings(name: str, raters: Sequence[str], aspect: str) -> bool:
    """Whether a column is another aspect's, a summary, or about the raters, and so is no metric."""
    words, rest = _words(name), _less(aspect, name)
    marks = {_less(aspect, rater) or _words(rater) for rater in raters if len(raters) > 1}
    is_summary = rest is not None and (not rest or _SUMMARY.search(rest))
    is_marked = any(words.startswith(mark) or words.endswith(f" {mark}") for mark in marks)
    return bool(is_summary or is_marked or re.search(rf"\b(?:{_PERSON})s?\b", words))


def _words(name: str) -> str:
    parted = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).casefold()
    return "".join(f"{word} " for word in re.findall(r"[^\W\d_]+|\d+", parted))


def _less(aspect: str, name: str) -> str | None:
    """A name's other words, or None if the aspect is not among them, as in `profit` for `fit`."""
    rest, found = re.subn(rf"\b{' ?'.join(simplify(aspect))} ", "", _words(name), count=1)
    return rest if found else None


def _series(words: dict[str, str]) -> list[list[str]]:
    """The sets of columns whose names differ only in a number, or in letters from a on."""
    families: dict[str, list[str]] = {}
    for name, own in words.items():
        families.setdefault(re.sub(r"\b[a-z]\b", "@", re.sub(r"\d+", "#", own)), []).append(name)
    readings = []
    for pattern, names in families.items():
        if "#" not in pattern:
            # After a and b, an n is either a count or someone's initial.
            letters = {name: ord(words[name][pattern.index("@")]) - ord("a") for name in names}
            in_turn = [name for name in names if letters[name] < 2 * len(names)]
            readings += [in_turn] if in_turn and in_turn != names else []
            names = names if in_turn else []
        readings += [names] if names else []
    return [names for names in readings if len(names) > 1] or readings


def _table(rows: Sequence[Fields], names: Sequence[str]) -> Floats:
    return np.array([[as_number(row.row.values.get(n)) for row in rows] for n in names], float)


def _given(rows: Sequence[Fields], name: str) -> Floats:
    [values] = _table(rows, [name])
    return values[np.isfinite(values)]


def _summarises(rows: Sequence[Fields], name: str, raters: Sequence[str]) -> bool:
    """Whether a column is the raters' sum, or lies between them as any average does."""
    [own], theirs = _table(rows, [name]), _table(rows, raters)
    rated = np.isfinite(own) & np.isfinite(theirs).any(0)
    own, theirs = own[rated], theirs[:, rated]
    between = (np.nanmin(theirs, 0) - 0.05 <= own) & (own <= np.nanmax(theirs, 0) + 0.05)
    return bool(between.all() or np.allclose(own, np.nansum(theirs, 0)))


def _never_agree(rows: Sequence[Fields], names: Sequence[str]) -> bool:
    steps = np.diff(np.sort(_table(rows, names), axis=0), axis=0)
    return bool(np.isfinite(steps).any() and not (steps == 0).any())
