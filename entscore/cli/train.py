"""entscore train"""

from pathlib import Path
from typing import Annotated

import typer

from entscore.cli.options import say, terminal_notes


def run(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE.toml", help="See training/.")],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The folder of the judge.")],
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint or the judge in DIR.")
    ] = False,
    max_steps: Annotated[
        int | None, typer.Option(min=0, help="Stop after this many more steps, with a dev check.")
    ] = None,
) -> None:
    """Train a judge. DIR always holds the best one so far, for --judge."""
    from entscore.training.run import train

    summary = train(recipe, output, resume, max_steps, terminal_notes(), say)
    if summary:
        print(summary)
