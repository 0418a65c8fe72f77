"""The key of a human study: its stories, and whose endings lie behind each item of each sheet."""

import json
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from entscore.errors import InputError, describe_faults
from entscore.stories import Story
from entscore.support.text import is_blank

FORMAT = 1
KEY_FILE = "key.json"
ITEM_HEADING, COMMENT_HEADING = "Item", "Comment"
_STORY_HEADINGS = {
    "premise": "Premise",
    "initial": "Original sentence",
    "original_ending": "Original ending",
    "counterfactual": "Changed sentence",
}
_ENDING_HEADINGS = {"ratings": ("New ending",), "pairs": ("Ending A", "Ending B")}
_NO_ENDING = "(no ending)"


class _KeyPart(BaseModel):
    model_config = ConfigDict(frozen=True)


class SampledStory(_KeyPart):
    story_id: str
    premise: str
    initial: str
    counterfactual: str
    original_ending: str
    references: tuple[str, ...]
    # Each system's, by its name.
    endings: dict[str, str]

    def as_story(self, place: str) -> Story:
        return Story(**self.model_dump(exclude={"endings"}), place=place)


class SheetItem(_KeyPart):
    """A story's place in the key, and the writer of the ending, or those of A and B."""

    story: Annotated[int, Field(ge=0)]
    systems: tuple[str, ...]


class StudyKey(_KeyPart):
    design: Literal["ratings", "pairs"]
    # The lowest and the highest rating. Pairs have none.
    scale: tuple[int, int] | None
    # Each aspect's question.
    aspects: Annotated[dict[str, str], Field(min_length=1)]
    seed: int
    systems: list[str]
    stories: list[SampledStory]
    # Each rater's items by their codes, in the sheet's order. No code is on two sheets.
    sheets: dict[str, dict[str, SheetItem]]

    @model_validator(mode="after")
    def _check_items(self) -> Self:
        if (self.scale is None) != (self.design == "pairs"):
            raise ValueError("ratings have a scale, and pairs have none")
        for items in self.sheets.values():
            for code, item in items.items():
                if not (
                    item.story < len(self.stories)
                    and len(item.systems) == len(_ENDING_HEADINGS[self.design])
                    and set(item.systems) <= {*self.systems} & {*self.stories[item.story].endings}
                ):
                    raise ValueError(f"the item {code} names a story or a system that is not there")
        return self

    @property
    def allowed_answers(self) -> str:
        return "a whole number from {} to {}".format(*self.scale) if self.scale else "A, B or both"

    @cached_property
    def _story_parts(self) -> list[str]:
        return [part for part in _STORY_HEADINGS if any(getattr(s, part) for s in self.stories)]

    def heading(self, aspect: str) -> str:
        """The name of the column for an aspect's answers."""
        answers = "{} to {}".format(*self.scale) if self.scale else "A, B or both"
        return f"{aspect.replace('_', ' ')} ({answers})"

    def endings(self, item: SheetItem) -> tuple[str, ...]:
        return tuple(self.stories[item.story].endings[name] for name in item.systems)

    def shown(self, item: SheetItem) -> dict[str, str]:
        """The texts in an item's row, by their headings."""
        story = self.stories[item.story]
        endings = [_NO_ENDING if is_blank(text) else text for text in self.endings(item)]
        parts = {_STORY_HEADINGS[part]: getattr(story, part) for part in self._story_parts}
        return parts | dict(zip(_ENDING_HEADINGS[self.design], endings, strict=True))

    def as_text(self) -> str:
        return json.dumps({"format": FORMAT, **self.model_dump()}, indent=1) + "\n"


def read_key(folder: Path) -> StudyKey:
    path = folder / KEY_FILE
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Name the folder that holds the study's key and the "
            "returned sheets."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a study's key ({error}). Restore it.") from error
    if not isinstance(fields, dict) or "format" not in fields:
        raise InputError(f"{path}: not a study's key. Restore it.")
    if fields["format"] != FORMAT:
        raise InputError(f"{path}: the key's format is not known. Upgrade entscore.")
    try:
        return StudyKey.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)}. Restore the key.") from error
