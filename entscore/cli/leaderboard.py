"""entscore leaderboard"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from entscore.cli import options
from entscore.errors import InputError, describe_faults
from entscore.settings import Settings
from entscore.support.atomic import make_folder, sole_writer, write_text

app = options.new_app("Build a leaderboard from its entries.", needs_command=False)


@app.callback(invoke_without_command=True)
def build(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Option("--dir", help="The board's folder, which holds entries/.")
    ] = Path("leaderboard"),
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save the plot, as pdf, png or svg.")
    ] = None,
) -> None:
    from entscore.leaderboard.publish import check_folder
    from entscore.report.figure import check_figure

    check_folder(folder, may_be_new=context.invoked_subcommand == "add")
    if plot:
        check_figure(plot)
    context.obj = (folder, plot)
    if context.invoked_subcommand is None:
        _change_and_build(context, lambda folder: None)


def _change_and_build(context: typer.Context, change: Callable[[Path], None]) -> None:
    """Commands on one board take turns, so each sees all that the one before has written."""
    from entscore.leaderboard.publish import board_files, main_plot, rank_board
    from entscore.report.figure import save_points

    folder, plot = context.obj
    make_folder(folder / "entries")
    waiting = f"Waiting for another command that is changing {folder}."
    with sole_writer(folder, folder / ".lock", lambda: options.say(waiting)):
        change(folder)
        groups = rank_board(folder)
        files = board_files(groups)
        for name, content in files.items():
            write_text(folder / name, content)
    options.say(f"Wrote {', '.join(files)} in {folder}.")
    if plot:
        save_points(main_plot(groups), plot)


MetricsOption = Annotated[
    str | None, typer.Option(metavar="LIST", help="The board's columns from now on.")
]


@app.command()
@options.with_settings(*options.JUDGE_SETTINGS)
def add(
    context: typer.Context,
    predictions: Annotated[str, typer.Argument(help="For all stories, or the first 200.")],
    name: Annotated[str, typer.Option(help="The system's name.")],
    settings: Settings,
    link: Annotated[str, typer.Option(help="Its paper or code.")] = "",
    supervision: Annotated[
        str, typer.Option(metavar="KIND", help="none, unsupervised, supervised or prompted.")
    ] = "unstated",
    command: Annotated[str, typer.Option(help="The command that made the predictions.")] = "",
    credit: Annotated[str, typer.Option(help="Who made it, if it is not yours.")] = "",
    used_judge: Annotated[
        bool, typer.Option("--used-judge", help="It was trained or chosen with the judge.")
    ] = False,
    control: Annotated[
        bool, typer.Option("--control", help="It is a trick, not a system.")
    ] = False,
    keep_edits: Annotated[
        bool, typer.Option("--keep-edits", help="Store the endings as edits, for `rescore`.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--replace", help="Replace its entry.")] = False,
    data: options.DataOption = None,
    metrics: MetricsOption = None,
    clean: options.CleanOption = True,
    extract: options.ExtractOption = None,
    force: options.ForceOption = False,
) -> None:
    """Score a system, write its entry, and build the board."""
    from pydantic import ValidationError

    from entscore.checks.reading import Reading
    from entscore.leaderboard.entry import About
    from entscore.leaderboard.submit import Submissions

    stated = {"name": name, "link": link, "supervision": supervision, "command": command}
    role = "control" if control else "system"
    try:
        about = About.model_validate(
            {**stated, "credit": credit, "used_judge": used_judge, "role": role, "forced": force}
        )
    except ValidationError as error:
        raise InputError(f"--{describe_faults(error)}.") from error
    reading = Reading(data=data, clean=clean, extract=extract, force=force)

    def change(folder: Path) -> None:
        submissions = Submissions(folder, reading, metrics, settings, options.terminal_notes())
        submissions.add(predictions, about, keep_edits=keep_edits, overwrite=overwrite)

    _change_and_build(context, change)


@app.command()
@options.with_settings(*options.JUDGE_SETTINGS)
def rescore(
    context: typer.Context,
    settings: Settings,
    predictions: Annotated[
        list[str] | None, typer.Argument(help="The files of entries that hold scores only.")
    ] = None,
    data: options.DataOption = None,
    metrics: MetricsOption = None,
    clean: options.CleanOption = True,
    extract: options.ExtractOption = None,
    force: options.ForceOption = False,
) -> None:
    """Bring all entries up to date with the judges and metrics, and build the board."""
    from entscore.checks.reading import Reading
    from entscore.leaderboard.submit import Submissions

    reading = Reading(data=data, clean=clean, extract=extract, force=force)

    def change(folder: Path) -> None:
        submissions = Submissions(folder, reading, metrics, settings, options.terminal_notes())
        submissions.rescore(predictions or [])

    _change_and_build(context, change)
