"""From a recipe's file to the folder of a judge or a rewriter."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from entscore.errors import InputError
from entscore.judge.folder import CHECKPOINT, MANIFEST
from entscore.models.source import ModelSource, find_model
from entscore.rewriter import folder as rewriter_folder
from entscore.stories import Story
from entscore.support.atomic import check_writable, make_folder, sole_writer, write_json_lines
from entscore.support.notes import Notes
from entscore.training.recipe import (
    CommonModel,
    Recipe,
    locate,
    read_recipe,
)
from entscore.training.stories import load_corpus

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
    """Returns a line about the best model, in the process that wrote it."""
    is_writer = os.environ.get("RANK", "0") == "0"
    tell = tell if is_writer else lambda message: None
    recipe, folder = read_recipe(recipe_path), recipe_path.parent
    corpus = load_corpus(recipe, folder, notes, tell)
    best_file = MANIFEST if isinstance(recipe, Recipe) else rewriter_folder.WEIGHTS
    with _claim(output, best_file, resume, is_writer):
        backbone = _backbone(recipe.model, recipe_path)

        # Before the processes join: a part of torch imported later would keep their group open.
        from entscore.training import loop
        from entscore.training.hardware import Hardware
        from entscore.training.judge.task import JudgeTask
        from entscore.training.rewriter.task import RewriterTask
        from entscore.training.task import Site, Task

        site = Site(Hardware(device, notes), output, notes, tell)
        task: Task
        if isinstance(recipe, Recipe):
            task = JudgeTask(recipe, folder, backbone, corpus, site)
        else:
            task = RewriterTask(recipe, backbone, corpus, site)
        state, best_so_far = loop.resume(task, recipe, site)
        # Only now is it known that a resumed run reserves the stories that it began with.
        if corpus.reserved and is_writer:
            write_json_lines(output / RESERVED, map(_as_row, corpus.reserved))
            tell(f"Reserved {len(corpus.reserved):,} of the stories, in {output / RESERVED}.")
        best = loop.train_loop(task, recipe, state, best_so_far, site, max_steps)
    summary = f"step {best['step']:,} of {best['total_steps']:,}, dev {task.show(best['dev'])}"
    return f"{output}: {summary}" if is_writer else ""


@contextmanager
def _claim(output: Path, best_file: str, resume: bool, is_writer: bool) -> Iterator[None]:
    make_folder(output)
    check_writable(output / best_file)
    with sole_writer(output, output / _LOCK) if is_writer else nullcontext():
        if not resume and any((output / name).exists() for name in (best_file, CHECKPOINT)):
            raise InputError(
                f"{output} already holds a run. Add --resume, or choose another folder."
            )
        yield


def _as_row(story: Story) -> dict[str, object]:
    fields = ("premise", "initial", "counterfactual", "original_ending", "references")
    return {field: getattr(story, field) for field in fields}


def _backbone(section: CommonModel, recipe_path: Path) -> ModelSource:
    name = locate(section.backbone, recipe_path.parent)
    backbone = find_model(name, section.revision)
    if section.revision and not backbone.revision:
        raise InputError(
            f"{recipe_path}: model.revision is for hub models, and {name} is a folder."
        )
    return backbone
