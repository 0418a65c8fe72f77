"""A training recipe, read from TOML."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from entscore.errors import InputError, describe_faults

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Model(_Section):
    backbone: str
    revision: str | None = None
    start_from: str | None = None
    max_tokens: Annotated[int, Field(ge=8)] = 128
    dropout: Share = 0.0


class Lora(_Section):
    rank: Count = 8
    scale: Annotated[float, Field(gt=0)] = 2.0
    top_blocks: Count | None = None


class DataSection(_Section):
    train: str
    dev: str
    held_out: list[str] = []
    drop_unchanged: bool = True
    limit: Count | None = None
    reserve: Count | None = None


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


class Steps(_Section):
    seed: Annotated[int, Field(ge=0)] = 0
    epochs: Count = 1
    stories_per_step: Count = 4
    learning_rate: Annotated[float, Field(gt=0)] = 2e-4
    warmup: Annotated[int, Field(ge=0)] = 0
    weight_decay: Share = 0.0
    ranking_weight: Annotated[float, Field(ge=0)] = 0.0
    averaging: Annotated[float, Field(ge=0, lt=1)] = 0.0
    int8: bool = False
    checkpoint_every: Count = 10


class Dev(_Section):
    every: Count | None = None
    stories: Count | None = None
    select_by: Literal["f1", "accuracy", "auc"] = "f1"
    calibrate: bool = False


class Recipe(_Section):
    model: Model
    data: DataSection
    lora: Lora | None = None
    generated: Generated = Generated()
    teacher: Distillation | None = None
    steps: Steps = Steps()
    dev: Dev = Dev()

    def settings(self) -> dict[str, Any]:
        """All but where the backbone, the starting judge and the stories are kept."""
        places = {"backbone", "revision", "start_from"}
        return self.model_dump(exclude={"data": True, "model": places})


def with_defaults(settings: dict[str, Any]) -> dict[str, Any]:
    """A saved run's settings, with the keys that it did not yet know at their defaults."""
    usual = Recipe(model=Model(backbone=""), data=DataSection(train="", dev="")).settings()
    return {
        name: {**section, **settings.get(name, {})} if section else settings.get(name)
        for name, section in usual.items()
    }


def read_recipe(path: Path) -> Recipe:
    try:
        recipe = Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: cannot read the recipe: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not TOML in UTF-8: {error}.") from error
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)}.") from error
    if recipe.steps.int8 and recipe.lora is None:
        raise InputError(f"{path}: steps.int8 is for frozen weights. Add [lora] or remove it.")
    return recipe
