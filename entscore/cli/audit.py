"""entscore audit"""

from typing import Annotated

import typer

from entscore.cli import options
from entscore.cli.options import Format
from entscore.errors import InputError
from entscore.settings import Settings, check_choice


@options.with_settings(*options.JUDGE_SETTINGS)
def run(
    settings: Settings,
    data: options.DataOption = None,
    limit: options.LimitOption = None,
    only: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Some of labelled, pairs, tricks and contrasts."),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Published outputs whose endings have labels here."),
    ] = None,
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
    from entscore.analysis.audit import PARTS, AuditPlan, audit
    from entscore.checks.reading import read_systems
    from entscore.io.predictions.options import Reading
    from entscore.report.audit import format_audit
    from entscore.scoring.comparison import Resampling

    if search_data and not search:
        raise InputError("--search-data has no effect with --no-search. Drop one.")
    notes = options.terminal_notes()
    parts = options.parse_names(only or "")
    for part in parts:
        check_choice("--only", part, PARTS)
    sources = [(None, path) for path in outputs or ()]
    systems = read_systems(sources, Reading(data, allow_partial=True), notes) if sources else []
    endings = [ending for system in systems for ending in system.predictions]
    draws = Resampling(resamples, seed)
    plan = AuditPlan(data, limit, parts, endings, trick_limit, search, search_data, draws)
    print(format_audit(audit(plan, settings, notes), form), end="")
