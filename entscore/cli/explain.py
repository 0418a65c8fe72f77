"""entscore explain"""

from typing import Annotated

import typer

from entscore.cli import options
from entscore.cli.options import Format
from entscore.errors import InputError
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
    form: options.FormatOption = Format.table,
) -> None:
    """Show which sentence of one ending the judge objects to."""
    from entscore.analysis.explanation import explain
    from entscore.io.predictions.read import Reading, read_systems
    from entscore.metrics.entailment import Entailment
    from entscore.report.explanation import format_explanation
    from entscore.settings import check_choice

    notes = options.terminal_notes()
    reading = Reading(data, allow_partial=True, columns=options.parse_columns(column))
    systems = {found.name: found for found in read_systems([(None, predictions)], reading, notes)}
    name = system or (next(iter(systems)) if len(systems) == 1 else "")
    check_choice("--system", name, tuple(systems))
    stories = systems[name].stories
    places = {str(index + 1): index for index in range(len(stories))}
    places.update({one.key: index for index, one in enumerate(stories)})
    if story not in places:
        raise InputError(f"No story '{story}'. Give a story_id, or 1 to {len(stories):,}.")
    ending = systems[name].predictions[places[story]]
    result = explain(stories[places[story]], ending, Entailment(settings), notes)
    print(format_explanation(result, form), end="")
