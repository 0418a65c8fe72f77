"""entscore explain"""

from typing import Annotated

import typer

from entscore.cli import options
from entscore.cli.options import Format
from entscore.settings import Settings


@options.with_settings(*options.JUDGE_SETTINGS)
def run(
    predictions: Annotated[str, typer.Argument(help="A prediction file, or - for stdin.")],
    settings: Settings,
    story: Annotated[
        str, typer.Option(metavar="ID|N", help="A story_id, or the Nth story of the file.")
    ] = "1",
    system: Annotated[str | None, typer.Option(help="Which one, if the file has several.")] = None,
    data: options.DataOption = None,
    column: options.ColumnOption = None,
    clean: options.CleanOption = True,
    extract: options.ExtractOption = None,
    force: options.ForceOption = False,
    form: options.FormatOption = Format.table,
) -> None:
    """Show the judge's verdict on each sentence of one ending, and its faults."""
    from entscore.analysis.explanation import explain, pick_ending
    from entscore.checks.reading import Reading, read_systems
    from entscore.judge.loading import lone_judge
    from entscore.report.explanation import format_explanation

    notes = options.terminal_notes()
    reading = Reading(
        data,
        allow_partial=True,
        clean=clean,
        columns=options.parse_columns(column),
        extract=extract,
        force=force,
        counts_words=False,
    )
    systems = read_systems([(None, predictions)], reading, notes)
    result = explain(*pick_ending(systems, system, story), lone_judge(settings), notes)
    print(format_explanation(result, form), end="")
