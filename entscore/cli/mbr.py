"""entscore mbr"""

from pathlib import Path
from typing import Annotated

import typer

from entscore.cli import options
from entscore.settings import Settings
from entscore.support.atomic import check_writable, write_json_lines


@options.with_settings(
    *options.JUDGE_SETTINGS, "bertscore_model", "bertscore_layer", "rescale", "bartscore_model"
)
def run(
    candidates: Annotated[str, typer.Argument(help="Rows with `candidates`, or - for stdin.")],
    output: Annotated[Path, typer.Option(metavar="FILE.jsonl", help="Where the choices go.")],
    settings: Settings,
    utility: Annotated[
        str, typer.Option(metavar="METRIC", help="What to maximise: any metric, or exact.")
    ] = "bleu",
    by_sentence: Annotated[
        bool, typer.Option("--by-sentence", help="Choose each sentence apart.")
    ] = False,
    data: options.DataOption = None,
    column: options.ColumnOption = None,
    clean: options.CleanOption = True,
    extract: options.ExtractOption = None,
    force: options.ForceOption = False,
) -> None:
    """Choose among each story's candidates by minimum Bayes risk."""
    from entscore._version import __version__
    from entscore.checks.reading import Reading, read_pools
    from entscore.systems.mbr import Selector
    from entscore.systems.output import Output, output_row

    check_writable(output, (candidates, data or "", str(settings.rubric or "")))
    notes = options.terminal_notes()
    selector, columns = Selector(utility, settings, notes), options.parse_columns(column)
    reading = Reading(data, clean=clean, columns=columns, extract=extract, force=force)
    rows = read_pools(candidates, reading, notes, need_context=bool(selector.needs))
    made_by = f"entscore {__version__} mbr {selector.describe()} by_sentence={by_sentence}"
    chosen = zip(rows, selector.select(rows, by_sentence), strict=True)
    write_json_lines(
        output,
        [
            output_row(Output(r.story, text), made_by, selector.uses_judge or r.used_judge)
            for r, text in chosen
        ],
    )
