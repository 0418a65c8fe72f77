"""The trainee that a recipe asks for."""

from collections.abc import Sequence
from pathlib import Path

from entscore.errors import InputError
from entscore.judge.folder import MANIFEST
from entscore.judge.spec import JudgeSpec, find_judge
from entscore.models.source import ModelSource
from entscore.rewriter.folder import check_output
from entscore.settings import Settings
from entscore.stories import Story
from entscore.training.judge.task import JudgeTrainee, Materials
from entscore.training.judge.teacher import Teacher
from entscore.training.recipe import AnyRecipe, Distillation, RewriterRecipe, locate
from entscore.training.rewriter.task import RewriterTrainee
from entscore.training.task import Site, Trainee


def assemble(
    recipe: AnyRecipe,
    folder: Path,
    backbone: ModelSource,
    stories: Sequence[Story],
    dev: Sequence[Story],
    site: Site,
) -> Trainee:
    """`folder` is the recipe's."""
    if isinstance(recipe, RewriterRecipe):
        check_output(site.output, backbone)
        return RewriterTrainee(recipe, backbone, [*stories, *dev], site)
    start = _starting_judge(recipe.model.start_from, folder, site.output)
    teacher = _teacher(recipe.teacher, folder, site) if recipe.teacher else None
    return JudgeTrainee(recipe, Materials(backbone, start, teacher, stories), site)


def _teacher(section: Distillation, folder: Path, site: Site) -> Teacher:
    name, output, device = locate(section.judge, folder), site.output, str(site.hardware.device)
    taught_from = find_judge(name).folder
    if taught_from and taught_from.samefile(output):
        raise InputError(f"{output} is the teacher, which training would replace. Copy it first.")
    precision = "int8" if section.int8 and site.hardware.allows_int8("teacher.int8") else "fp32"
    settings = Settings(judge=name, device=device, precision=precision)
    return Teacher(settings, section.weight, site.notes)


def _starting_judge(name: str | None, folder: Path, output: Path) -> JudgeSpec | None:
    if name is None:
        return None
    judge = find_judge(locate(name, folder))
    if judge.folder is None:
        raise InputError(
            f"model.start_from: {name} has no {MANIFEST}, so `entscore train` did not write it. "
            "Give a plain model as model.backbone."
        )
    if judge.folder.samefile(output):
        raise InputError(
            f"{output} is model.start_from, which training would replace. Choose another output."
        )
    return judge
