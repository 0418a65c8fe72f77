"""Story, Case and System: the values that pass between the layers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from entscore.support.hashing import SHORT, digest
from entscore.support.text import plain_quotes, split_sentences

Role = Literal["system", "control", "copy", "human"]


@dataclass(frozen=True)
class Story:
    """A story with a changed second sentence. A part that is not known is empty."""

    premise: str = ""
    initial: str = ""
    counterfactual: str = ""
    original_ending: str = ""
    references: tuple[str, ...] = ()
    story_id: str = ""
    given_sentences: tuple[str, ...] = field(default=(), compare=False)
    place: str = field(default="", compare=False)
    # The value of the column that scores are sliced by.
    group: str = field(default="", compare=False)

    @property
    def context(self) -> str:
        """What a rewritten ending must fit."""
        return f"{self.premise} {self.counterfactual}".strip() if self.counterfactual else ""

    @property
    def second_sentence(self) -> str:
        """The counterfactual. Where only a whole context was given, that is its last sentence."""
        if self.premise or not self.counterfactual:
            return self.counterfactual
        return split_sentences(self.counterfactual)[-1]

    @property
    def initial_context(self) -> str:
        return f"{self.premise} {self.initial}".strip() if self.initial else ""

    @property
    def original_sentences(self) -> tuple[str, ...]:
        return self.given_sentences or tuple(split_sentences(self.original_ending))

    @property
    def key(self) -> str:
        """The story's id, or else a hash of its text."""
        told = [self.context, self.original_ending]
        return self.story_id or digest(told if any(told) else sorted(self.references))[:SHORT]

    @property
    def content(self) -> tuple[str, str, list[str]]:
        """All that a score can depend on. It orders stories whatever their ids or rows' order."""
        return self.context, self.original_ending, sorted(self.references)

    def with_only(self, needs: Collection[str]) -> "Story":
        """Without the texts that a metric does not declare, and so the signature does not hash."""

        def shown(text: str, need: str) -> str:
            return plain_quotes(text) if need in needs else ""

        return Story(
            premise=shown(self.premise, "context"),
            initial=shown(self.initial, "initial"),
            counterfactual=shown(self.counterfactual, "context"),
            original_ending=shown(self.original_ending, "original_ending"),
            references=tuple(map(plain_quotes, self.references)) if "references" in needs else (),
            story_id=self.story_id or self.place,
            place=self.place,
        )


class Case(NamedTuple):
    """An ending to be scored."""

    story: Story
    prediction: str
    # Scores that came with the prediction, by column.
    own_scores: tuple[tuple[str, float], ...] = ()

    def with_only(self, needs: Collection[str]) -> "Case":
        """As a metric sees it: with the texts that it declares, and with plain quotes."""
        return Case(self.story.with_only(needs), plain_quotes(self.prediction), self.own_scores)


@dataclass(frozen=True)
class System:
    """One prediction for each of some stories. Systems of one name are runs of one system."""

    name: str
    stories: tuple[Story, ...]
    predictions: tuple[str, ...]
    used_judge: bool = False
    # Where these stories are only a part: how many there are in all.
    out_of: int | None = None
    # Tells a system's runs apart: a file's name, or a value of the seed column.
    run: str = ""
    # Where stories have several samples: all of each story's. `predictions` has the first.
    samples: tuple[tuple[str, ...], ...] = ()
    # Scores that came with the predictions: by column, one for each story.
    own_scores: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    # How many predictions are `not_bare`, `refused` or `cut_off`. A count of 0 is left out.
    failures: Mapping[str, int] = field(default_factory=dict)
    role: Role = "system"


@dataclass(frozen=True)
class Candidates:
    """Endings to choose among, for one story."""

    story: Story
    texts: tuple[str, ...]
    logprobs: tuple[float, ...] | None = None
    used_judge: bool = False
