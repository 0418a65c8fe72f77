"""A training recipe, read from TOML."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from entscore.errors import InputError, describe_faults
from entscore.judge.pairs import check_complete
from entscore.rewriter.methods import METHODS, check_fields
from entscore.stories import Story

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class CommonModel(_Section):
    backbone: str
    revision: str | None = None
    max_tokens: Annotated[int, Field(ge=8)] = 128
    dropout: Share = 0.0


class Model(CommonModel):
    start_from: list[str] = []

    @field_validator("start_from", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names


class Lora(_Section):
    rank: Count = 8
    scale: Annotated[float, Field(gt=0)] = 2.0
    top_blocks: Count | None = None


class CommonData(_Section):
    held_out: list[str] = []
    drop_unchanged: bool = True
    limit: Count | None = None
    reserve: Count | None = None


class LabelledFile(_Section):
    file: str
    weight: Annotated[float, Field(gt=0, le=100)] = 1.0


class JudgeData(CommonData):
    train: str | None = None
    dev: str | None = None
    labelled: list[LabelledFile] = []
    labelled_dev: str | None = None

    @model_validator(mode="after")
    def _has_sources(self) -> Self:
        if not (self.train or self.labelled):
            raise ValueError("give train, labelled or both")
        if bool(self.dev) == bool(self.labelled_dev):
            raise ValueError("give one of dev and labelled_dev")
        if not self.train and (self.limit or self.reserve):
            raise ValueError("limit and reserve apply to train, and a labelled file has a weight")
        return self


class Generated(_Section):
    non_endings: Share = 0.0
    restated: Share = 0.0
    shortened: Share = 0.0
    twins: Share = 0.0
    bridges: Share = 0.0
    mechanical: Share = 0.0
    broken: Share = 0.0


class Distillation(_Section):
    judge: str
    weight: Share = 0.5
    int8: bool = False
    # For a language model.
    judge_lm: str | None = None
    api_base: str | None = None
    rubric: str | None = None


class CommonSteps(_Section):
    # These three go with the kind of model, and are no keys of a recipe.
    decays: ClassVar[bool]
    max_gradient_norm: ClassVar[float | None]
    fused: ClassVar[bool | None]

    seed: Annotated[int, Field(ge=0)] = 0
    epochs: Count = 1
    stories_per_step: Count = 4
    learning_rate: Annotated[float, Field(gt=0)] = 2e-4
    warmup: Annotated[int, Field(ge=0)] = 0
    weight_decay: Share = 0.0
    averaging: Annotated[float, Field(ge=0, lt=1)] = 0.0
    checkpoint_every: Count = 10


class Steps(CommonSteps):
    decays = True
    max_gradient_norm = 1.0
    fused = None

    ranking_weight: Annotated[float, Field(ge=0)] = 0.0
    int8: bool = False


class CommonDev(_Section):
    every: Count | None = None
    stories: Count | None = None


class Dev(CommonDev):
    select_by: Literal["f1", "accuracy", "auc"] = "f1"
    calibrate: bool = False


class CommonRecipe(_Section):
    def settings(self) -> dict[str, Any]:
        """All but where the backbone, the starting judge and the stories are kept."""
        places = {"backbone", "revision", "start_from"}
        return self.model_dump(exclude={"data": True, "model": places})


class Recipe(CommonRecipe):
    """A judge's."""

    model: Model
    data: JudgeData
    lora: Lora | None = None
    generated: Generated = Generated()
    teacher: Distillation | None = None
    steps: Steps = Steps()
    dev: Dev = Dev()

    def check_stories(self, stories: Sequence[Story]) -> None:
        check_complete(stories)


class RewriterSection(_Section):
    method: str

    @field_validator("method")
    @classmethod
    def _is_known(cls, method: str) -> str:
        if method not in METHODS:
            raise ValueError(f"choose from {', '.join(METHODS)}")
        return method


class RewriterModel(CommonModel):
    dropout: Share = 0.1


class RewriterData(CommonData):
    train: str
    dev: str
    drop_unchanged: bool = False


class RewriterSteps(CommonSteps):
    decays = False
    max_gradient_norm = None
    # With every weight trained on two stories, the plain optimizer is a large part of a step.
    fused = True

    stories_per_step: Count = 2
    learning_rate: Annotated[float, Field(gt=0)] = 1e-5
    checkpoint_every: Count = 200


class RewriterRecipe(CommonRecipe):
    rewriter: RewriterSection
    model: RewriterModel
    data: RewriterData
    steps: RewriterSteps = RewriterSteps()
    dev: CommonDev = CommonDev()

    def check_stories(self, stories: Sequence[Story]) -> None:
        check_fields(self.rewriter.method, stories)
        for story in stories if self.data.drop_unchanged else ():
            if not story.references:
                raise InputError(f"{story.place}: no edited ending for data.drop_unchanged.")


AnyRecipe = Recipe | RewriterRecipe


def _validate(fields: dict[str, Any]) -> AnyRecipe:
    if "rewriter" in fields:
        return RewriterRecipe.model_validate(fields)
    return Recipe.model_validate(fields)


def with_defaults(settings: dict[str, Any]) -> dict[str, Any]:
    """A saved run's settings, with the keys that it did not yet know at their defaults."""
    optional = {name: settings[name] for name in ("rewriter", "teacher") if settings.get(name)}
    usual = _validate({**optional, "model": {"backbone": ""}, "data": {"train": "-", "dev": "-"}})
    return {
        name: {**section, **settings.get(name, {})} if section else settings.get(name)
        for name, section in usual.settings().items()
    }


def locate(name: str, folder: Path) -> str:
    """A folder beside the recipe comes before a model of the same name."""
    return str(folder / name) if (folder / name).is_dir() else name


def read_recipe(path: Path) -> AnyRecipe:
    try:
        recipe = _validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: cannot read the recipe: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not TOML in UTF-8: {error}.") from error
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)}.") from error
    if isinstance(recipe, Recipe) and recipe.steps.int8 and recipe.lora is None:
        raise InputError(f"{path}: steps.int8 is for frozen weights. Add [lora] or remove it.")
    return recipe
