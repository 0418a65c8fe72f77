"""entscore audit"""

from typing import Annotated

import typer

from entscore.cli import options
from entscore.cli.options import Format
from entscore.errors import InputError
from entscore.settings import Settings


@options.with_settings(*options.JUDGE_SETTINGS)
def run(
    settings: Settings,
    data: options.DataOption = None,
    limit: options.LimitOption = None,
    trick_limit: Annotated[
        int, typer.Option(min=1, help="Try the tricks on only the first N stories.")
    ] = 300,
    search: Annotated[
        bool, typer.Option(help="Search for the prefix or suffix that helps a copy most.")
    ] = True,
    search_data: Annotated[
        str | None,
        typer.Option(
            metavar="dev|PATH", help="Stories to search on. Default: dev for the test set."
        ),
    ] = None,
    form: options.FormatOption = Format.table,
    resamples: options.ResamplesOption = 1000,
    seed: options.SeedOption = 0,
) -> None:
    """Test a judge's accuracy, its calibration, and its resistance to tricks."""
    from entscore.analysis.audit import audit, stories_for_search
    from entscore.io.data import DEFAULT_DATA, read_stories
    from entscore.report.audit import format_audit
    from entscore.scoring.comparison import Resampling

    if search_data and not search:
        raise InputError("--search-data has no effect with --no-search. Drop one.")
    notes = options.terminal_notes()
    stories = read_stories(data or DEFAULT_DATA, notes)[:limit]
    among = stories_for_search(data, search_data, notes) if search else None
    result = audit(stories, trick_limit, among, settings, Resampling(resamples, seed), notes)
    print(format_audit(result, form), end="")
