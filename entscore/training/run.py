"""From a recipe's file to a judge's folder."""

import os
from collections.abc import Callable
from pathlib import Path

from entscore.errors import InputError
from entscore.io.atomic import check_writable, make_folder
from entscore.judge.folder import CHECKPOINT, MANIFEST
from entscore.models.source import find_model
from entscore.notes import Notes
from entscore.training.corpus import load_corpus
from entscore.training.recipe import read_recipe


def train(
    recipe_path: Path,
    output: Path,
    resume: bool,
    max_steps: int | None,
    notes: Notes,
    tell: Callable[[str], None],
) -> str:
    """Returns a line about the best judge, in the process that wrote it."""
    is_writer = os.environ.get("RANK", "0") == "0"
    recipe, folder = read_recipe(recipe_path), recipe_path.parent
    stories, dev = load_corpus(recipe.data, folder, notes, tell if is_writer else lambda _: None)
    _prepare(output, resume)
    beside = folder / recipe.model.backbone
    name = str(beside) if beside.is_dir() else recipe.model.backbone
    backbone = find_model(name, recipe.model.revision)
    if recipe.model.revision and not backbone.revision:
        raise InputError(
            f"{recipe_path}: model.revision is for hub models, and {name} is a folder."
        )

    from entscore.training.trainer import Trainer, show_figures

    best = Trainer(recipe, backbone, stories, dev, output, tell).run(max_steps).training
    summary = f"step {best['step']:,} of {best['total_steps']:,}, dev {show_figures(best['dev'])}"
    return f"{output}: {summary}" if is_writer else ""


def _prepare(output: Path, resume: bool) -> None:
    make_folder(output)
    check_writable(output / MANIFEST)
    if not resume and any((output / name).exists() for name in (MANIFEST, CHECKPOINT)):
        raise InputError(f"{output} already holds a run. Add --resume, or choose another folder.")
