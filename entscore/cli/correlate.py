"""entscore correlate"""

from pathlib import Path
from typing import Annotated

import typer

from entscore.cli import options
from entscore.cli.options import Format
from entscore.settings import Settings


@options.with_settings()
def run(
    judgments: Annotated[str, typer.Argument(help="A file of ratings, or human-annotated-200.")],
    aspect: Annotated[str, typer.Option(metavar="NAME", help="What was rated, e.g. coherence.")],
    settings: Settings,
    data: options.DataOption = None,
    metrics: options.MetricsOption = None,
    level: Annotated[
        str, typer.Option(metavar="item|story|system", help="What is correlated.")
    ] = "item",
    combine: Annotated[
        str | None, typer.Option(metavar="mean|median|majority", help="Default: mean.")
    ] = None,
    raters: Annotated[
        str, typer.Option(metavar="LIST", help="The ratings' columns, or dotted paths into them.")
    ] = "",
    scores: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Your own metrics' columns. Default: the numeric ones."),
    ] = None,
    tie_margin: Annotated[
        float | None, typer.Option(help="For preferences: scores this close are a tie.")
    ] = None,
    column: options.ColumnOption = None,
    clean: options.CleanOption = True,
    extract: options.ExtractOption = None,
    force: options.ForceOption = False,
    form: options.FormatOption = Format.table,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the scores, as png, svg or pdf.")
    ] = None,
    resamples: options.ResamplesOption = 1000,
    seed: options.SeedOption = 0,
) -> None:
    """Measure how well each metric agrees with human judgments."""
    from entscore.analysis.correlation import Study, correlate
    from entscore.checks.reading import Reading
    from entscore.io.judgments.read import RatedSet
    from entscore.report.correlation import format_correlation, write_plot
    from entscore.report.figure import check_figure
    from entscore.scoring.comparison import Resampling
    from entscore.scoring.scorer import Scorer

    if plot:
        check_figure(plot, (judgments,))
    own = None if scores is None else options.parse_names(scores)
    rated = RatedSet(judgments, aspect, options.parse_names(raters), own)
    columns = options.parse_columns(column)
    reading = Reading(data, clean=clean, columns=columns, extract=extract, force=force)
    study = Study(level, combine, tie_margin, Resampling(resamples, seed))
    scorer = Scorer(metrics, settings)
    correlation = correlate(rated, reading, scorer, study, options.terminal_notes())
    print(format_correlation(correlation, form), end="", flush=True)
    if plot:
        write_plot(correlation, plot)
