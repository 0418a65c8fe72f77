"""The record of what ran, and the key that says which scores may be ranked together."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from entscore._version import __version__
from entscore.models.user_function import UNVERSIONED
from entscore.stories import Story
from entscore.support.hashing import SHORT, digest

# Names and library versions are shown, but hashes and revisions decide what compares.
_INFORMATIVE = {"judge", "model", "sacrebleu"}
# A user's column may be named anything, and must not break the signature apart.
_SEPARATORS = re.compile(r"[^\w.-]")
_BREAKS = re.compile(r"[|,`<>\x00-\x1f\x7f]")

Parts = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Signature:
    """`decisive` holds the stories and the metrics; `other` what else ran."""

    decisive: Parts
    other: Parts
    # For each metric, a key that the run's other metrics leave alone.
    keys: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def key(self) -> str | None:
        return comparison_key(self.decisive)

    def __str__(self) -> str:
        parts = [
            f"{_SEPARATORS.sub('_', name)}:{','.join(map(_setting, part.items()))}"
            for name, part in {**self.decisive, **self.other}.items()
        ]
        return "|".join([f"version:{__version__}", f"key:{self.key or 'none'}", *parts])


def _setting(setting: tuple[str, str]) -> str:
    """A user's value may hold what would end the signature, its code span or its comment."""
    name, value = setting
    return f"{name}={_BREAKS.sub('_', value)}"


def comparison_key(parts: Parts) -> str | None:
    if any(UNVERSIONED in part for part in parts.values()):
        return None
    settings = {
        name: {key: value for key, value in part.items() if key not in _INFORMATIVE}
        for name, part in parts.items()
    }
    return digest(settings)[:SHORT]


def describe_stories(stories: Sequence[Story], fields: Collection[str]) -> dict[str, str]:
    """The count, and a hash of the fields that were scored against, in no particular order."""
    contents = [
        [
            story.context if "context" in fields else "",
            story.original_ending if "original_ending" in fields else "",
            sorted(story.references) if "references" in fields else [],
            *([story.initial] if "initial" in fields else []),
        ]
        for story in stories
    ]
    described = {"n": str(len(stories))}
    if "references" in fields:
        counts = sorted({len(story.references) for story in stories})
        described["refs"] = "-".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
    return {**described, "hash": digest(sorted(contents))[:SHORT]}
