"""entscore study"""

import re
from pathlib import Path
from typing import Annotated

import typer

from entscore.cli import options
from entscore.cli.options import Format
from entscore.errors import InputError
from entscore.report.table import printable
from entscore.settings import Settings
from entscore.support.text import count_of

app = options.new_app("Run a human evaluation: write blind sheets, and analyse the returned ones.")


def _parse_aspects(choices: list[str]) -> dict[str, str]:
    parts = (choice.partition("=") for choice in choices)
    aspects = {name.strip(): question.strip() for name, _, question in parts}
    if len(aspects) < len(choices):
        raise InputError("--aspect: give each aspect once.")
    return aspects


def _parse_scale(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(-?\d{1,6})-(-?\d{1,6})", text)):
        raise InputError(f"--scale {text}: write two whole numbers, as in 1-5.")
    return int(match[1]), int(match[2])


@app.command()
def sheets(
    files: Annotated[
        list[str],
        typer.Argument(metavar="[NAME=]PREDS...", help="Prediction files, one for each system."),
    ],
    stories: Annotated[int, typer.Option(metavar="N", help="How many stories to sample.")],
    raters: Annotated[int, typer.Option(metavar="N", help="How many raters. Each sees them all.")],
    output: Annotated[Path, typer.Option(metavar="DIR", help="A folder for the sheets and key.")],
    design: Annotated[
        str,
        typer.Option(
            metavar="ratings|pairs|all-pairs",
            help="Rate each ending; compare the first system with each other one; or all pairs.",
        ),
    ] = "ratings",
    aspect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=QUESTION]",
            help="What to ask, once for each aspect. Default: coherence and minimal_edits.",
        ),
    ] = None,
    scale: Annotated[
        str | None, typer.Option(metavar="LOW-HIGH", help="The ratings' scale. Default: 0-3.")
    ] = None,
    data: options.DataOption = None,
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Take files that cover part of the data.")
    ] = False,
    limit: options.LimitOption = None,
    column: options.ColumnOption = None,
    clean: options.CleanOption = True,
    extract: options.ExtractOption = None,
    force: options.ForceOption = False,
    seed: options.SeedOption = 0,
) -> None:
    """Write a shuffled, blind spreadsheet for each rater, and the key."""
    from entscore.analysis.study_plan import StudyPlan, plan_study
    from entscore.checks.reading import Reading, read_systems
    from entscore.io.judgments.study_key import KEY_FILE
    from entscore.report.study_sheets import check_unused, write_study

    bounds = None if scale is None else _parse_scale(scale)
    plan = StudyPlan(stories, raters, design, _parse_aspects(aspect or []), bounds, seed)
    check_unused(output)
    notes = options.terminal_notes()
    columns = options.parse_columns(column)
    reading = Reading(
        data, limit, allow_partial, clean, columns, extract=extract, force=force, counts_words=False
    )
    systems = read_systems([options.named_source(file) for file in files], reading, notes)
    key = plan_study(systems, plan, notes)
    for path, items in zip(write_study(key, output), key.sheets.values(), strict=True):
        print(printable(f"{path}: {count_of(len(items), 'item')}"))
    print(printable(f"{output / KEY_FILE}: the key. Keep it, and do not show it to the raters."))


@app.command()
@options.with_settings()
def report(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The study's key and the returned sheets.")
    ],
    settings: Settings,
    metrics: options.MetricsOption = None,
    level: Annotated[
        str, typer.Option(metavar="item|story|system", help="What is correlated with the metrics.")
    ] = "item",
    tie_margin: Annotated[
        float | None, typer.Option(help="For pairs: a metric's scores this close are a tie.")
    ] = None,
    form: options.FormatOption = Format.table,
    resamples: options.ResamplesOption = 1000,
    seed: options.SeedOption = 0,
) -> None:
    """Compare the systems, the raters and the metrics, from the returned sheets."""
    from entscore.analysis.correlation import Study
    from entscore.analysis.study_results import analyse_study
    from entscore.report.study import format_study
    from entscore.scoring.comparison import Resampling
    from entscore.scoring.scorer import Scorer

    study = Study(level, None, tie_margin, Resampling(resamples, seed))
    results = analyse_study(folder, Scorer(metrics, settings), study, options.terminal_notes())
    print(format_study(results, form), end="", flush=True)
