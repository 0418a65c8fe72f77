"""entscore eval"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from entscore.cli import options
from entscore.cli.options import Format
from entscore.errors import InputError
from entscore.settings import Settings
from entscore.support.atomic import check_writable, write_json_lines, write_text


@options.with_settings()
def run(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]PREDS...",
            help="Prediction files, or - for stdin. Files of one NAME are runs of one system.",
        ),
    ],
    settings: Settings,
    data: options.DataOption = None,
    metrics: options.MetricsOption = None,
    scores: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Columns of scores in the files, to treat as metrics."),
    ] = None,
    limit: options.LimitOption = None,
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Score files that cover part of the data.")
    ] = False,
    common: Annotated[
        bool, typer.Option("--common", help="Score the stories that all systems share.")
    ] = False,
    column: options.ColumnOption = None,
    clean: options.CleanOption = True,
    extract: options.ExtractOption = None,
    force: options.ForceOption = False,
    form: options.FormatOption = Format.table,
    compact: Annotated[
        bool, typer.Option("--compact", help="For latex and markdown: the table of a paper.")
    ] = False,
    decimals: Annotated[
        int | None, typer.Option(min=0, max=10, help="Decimals in a table. Default: 2.")
    ] = None,
    per_story: Annotated[
        Path | None, typer.Option(metavar="FILE.jsonl", help="Write each story's scores here.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page of scores and stories.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw BLEU against EntScore: pdf, svg or png."),
    ] = None,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Add the copied and the human endings.")
    ] = False,
    controls: Annotated[
        bool, typer.Option("--controls", help="Add cheap tricks, and say who fails to beat them.")
    ] = False,
    leave_one_out: Annotated[
        bool, typer.Option("--leave-one-out", help="Score against all references but one, in turn.")
    ] = False,
    slices: Annotated[
        bool, typer.Option("--slices", help="Split scores by how much the humans edited.")
    ] = False,
    slice_by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Split scores by a column of the rows or the data."),
    ] = None,
    test: Annotated[
        str, typer.Option(metavar="bootstrap|randomisation", help="The paired test.")
    ] = "bootstrap",
    resamples: options.ResamplesOption = 1000,
    seed: options.SeedOption = 0,
) -> None:
    """Score rewritten endings, and compare systems with the first."""
    from entscore.checks.reading import Reading, read_systems
    from entscore.checks.references import counts_words
    from entscore.report.compact import FORMS, compact_tables
    from entscore.report.scores import format_evaluation
    from entscore.scoring.comparison import Resampling
    from entscore.scoring.protocol import Protocol, evaluate
    from entscore.scoring.scorer import Scorer
    from entscore.support.workers import Workers

    if compact and form not in FORMS:
        raise InputError("--compact needs --format latex or --format markdown.")
    if decimals is not None and form in (Format.json, Format.csv):
        raise InputError(f"--decimals does not apply to {form}, which keeps every digit.")
    sources = list(map(options.named_source, files))
    files = [path for _, path in sources]
    outputs = [path for path in (per_story, report, plot) if path]
    for path in outputs:
        check_writable(path, (*files, data or "", str(settings.rubric or "")))
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError(
            "Two of --per-story, --report and --plot name the same file. Give each its own."
        )
    if [*files, data].count("-") > 1:
        raise InputError("Standard input can be read only once. Put the other rows in a file.")
    notes, workers = options.terminal_notes(), Workers.launched(settings.device)
    own = tuple(name for listed in scores or [] for name in options.parse_names(listed))
    scorer = Scorer(metrics, settings, workers, own)
    if plot:
        from entscore.report import figure

        figure.check_figure(plot)
        figure.check_axes(scorer.metrics)
    columns, splits = options.parse_columns(column), counts_words(scorer.metrics)
    reading = Reading(
        data, limit, allow_partial, clean, columns, common, own, extract, force, slice_by, splits
    )
    resampling = Resampling(resamples, seed, test)
    protocol = Protocol(
        baselines, leave_one_out, slices, reading.signature, resampling, controls, slice_by
    )
    systems = read_systems(sources, reading, notes)
    evaluation = evaluate(systems, scorer, protocol, notes)
    if not workers.is_writer:
        return
    show = compact_tables if compact else format_evaluation
    # Each output is tried whatever becomes of the others: a closed pipe or a full disk loses one.
    with ExitStack() as rest:
        if report:
            from entscore.report.html import report_page

            rest.callback(lambda: write_text(report, report_page(evaluation)))
        if plot:
            rest.callback(figure.save_plot, evaluation, plot)
        if per_story:
            rest.callback(write_json_lines, per_story, evaluation.per_story())
        print(show(evaluation, form, 2 if decimals is None else decimals), end="", flush=True)
