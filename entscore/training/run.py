"""From a recipe's file to a judge's folder."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from entscore.errors import InputError
from entscore.judge.folder import CHECKPOINT, MANIFEST
from entscore.judge.spec import JudgeSpec, find_judge
from entscore.models.source import ModelSource, find_model
from entscore.settings import Settings
from entscore.stories import Story
from entscore.support.atomic import check_writable, make_folder, sole_writer, write_json_lines
from entscore.support.notes import Notes
from entscore.training.corpus import load_corpus
from entscore.training.recipe import Distillation, Model, read_recipe
from entscore.training.teacher import Teacher

RESERVED = "reserved.jsonl"
_LOCK = ".train.lock"


def train(
    recipe_path: Path,
    output: Path,
    resume: bool,
    max_steps: int | None,
    device: str | None,
    notes: Notes,
    tell: Callable[[str], None],
) -> str:
    """Returns a line about the best judge, in the process that wrote it."""
    is_writer = os.environ.get("RANK", "0") == "0"
    tell = tell if is_writer else lambda message: None
    recipe, folder = read_recipe(recipe_path), recipe_path.parent
    stories, dev = load_corpus(recipe.data, folder, notes, tell)
    with _claim(output, resume, is_writer):
        backbone = _backbone(recipe.model, recipe_path)
        start = _starting_judge(recipe.model.start_from, folder, output)

        from entscore.training.hardware import Hardware
        from entscore.training.schedule import reserve_last
        from entscore.training.trainer import Materials, Trainer, show_figures

        stories, reserved = reserve_last(stories, recipe.data.reserve or 0, recipe.steps.seed)
        hardware, teacher = Hardware(device, notes), None
        if recipe.teacher:
            teacher = _teacher(recipe.teacher, folder, output, str(hardware.device), notes)
        materials = Materials(backbone, start, teacher, stories, dev)
        trainer = Trainer(recipe, materials, hardware, output, notes, tell)
        # Only now is it known that a resumed run reserves the stories that it began with.
        if reserved and is_writer:
            write_json_lines(output / RESERVED, map(_as_row, reserved))
            tell(f"Reserved {len(reserved):,} of the stories, in {output / RESERVED}.")
        best = trainer.run(max_steps).training
    summary = f"step {best['step']:,} of {best['total_steps']:,}, dev {show_figures(best['dev'])}"
    return f"{output}: {summary}" if is_writer else ""


@contextmanager
def _claim(output: Path, resume: bool, is_writer: bool) -> Iterator[None]:
    make_folder(output)
    check_writable(output / MANIFEST)
    with sole_writer(output, output / _LOCK) if is_writer else nullcontext():
        if not resume and any((output / name).exists() for name in (MANIFEST, CHECKPOINT)):
            raise InputError(
                f"{output} already holds a run. Add --resume, or choose another folder."
            )
        yield


def _as_row(story: Story) -> dict[str, object]:
    fields = ("premise", "initial", "counterfactual", "original_ending", "references")
    return {field: getattr(story, field) for field in fields}


def _locate(name: str, folder: Path) -> str:
    """A folder beside the recipe comes before a model of the same name."""
    return str(folder / name) if (folder / name).is_dir() else name


def _backbone(section: Model, recipe_path: Path) -> ModelSource:
    name = _locate(section.backbone, recipe_path.parent)
    backbone = find_model(name, section.revision)
    if section.revision and not backbone.revision:
        raise InputError(
            f"{recipe_path}: model.revision is for hub models, and {name} is a folder."
        )
    return backbone


def _teacher(
    section: Distillation, folder: Path, output: Path, device: str, notes: Notes
) -> Teacher:
    name = _locate(section.judge, folder)
    taught_from = find_judge(name).folder
    if taught_from and taught_from.samefile(output):
        raise InputError(f"{output} is the teacher, which training would replace. Copy it first.")
    return Teacher(Settings(judge=name, device=device), section.weight, notes)


def _starting_judge(name: str | None, folder: Path, output: Path) -> JudgeSpec | None:
    if name is None:
        return None
    judge = find_judge(_locate(name, folder))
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
