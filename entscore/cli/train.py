"""entscore train"""

from pathlib import Path
from typing import Annotated

import typer

from entscore.cli.options import say, terminal_notes


def run(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="RECIPE.toml|NAME",
            help="A file, or a shipped recipe such as large or sup-small.",
        ),
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The folder of the trained model.")],
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint or the model in DIR.")
    ] = False,
    max_steps: Annotated[
        int | None, typer.Option(min=0, help="Stop after this many more steps, with a dev check.")
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="D", help="cpu, cuda, cuda:N or mps. Default: a GPU if there is one."),
    ] = None,
) -> None:
    """Train a judge, or a rewriter for `generate tuned`. DIR always holds the best one so far."""
    from entscore.training.run import train
    from entscore.training.shipped import find_recipe

    summary = train(find_recipe(recipe), output, resume, max_steps, device, terminal_notes(), say)
    if summary:
        print(summary)
