"""entscore generate"""

from pathlib import Path
from typing import Annotated

import typer

from entscore.cli import options
from entscore.settings import Settings
from entscore.support.atomic import check_writable


@options.with_settings(*options.JUDGE_SETTINGS)
def run(
    system: Annotated[str, typer.Argument(help="copy, zero-shot, cgmh or educat.")],
    output: Annotated[Path, typer.Option(metavar="FILE.jsonl", help="Where the endings go.")],
    settings: Settings,
    data: options.DataOption = None,
    limit: options.LimitOption = None,
    seed: options.SeedOption = 0,
    candidates: Annotated[
        int | None, typer.Option(min=1, help="Also write N candidates a story, for `mbr`.")
    ] = None,
    lm: Annotated[str | None, typer.Option(help="Default: openai-community/gpt2.")] = None,
    mlm: Annotated[str | None, typer.Option(help="Default: FacebookAI/roberta-base.")] = None,
    steps: Annotated[int | None, typer.Option(help="Steps a sentence. Default: 100.")] = None,
    conflict: Annotated[
        bool | None, typer.Option(help="Edit where the contexts conflict. Default: on.")
    ] = None,
    coherence: Annotated[
        str | None, typer.Option(metavar="lm|entscore|none", help="Default: lm.")
    ] = None,
    formulas: Annotated[
        str | None, typer.Option(metavar="code|paper", help="Default: the authors' code.")
    ] = None,
    width: Annotated[int | None, typer.Option(min=1, help="Texts at once. Default: 64.")] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Show each accepted edit.")] = False,
) -> None:
    """Rewrite endings with a reference system. Run it again to resume after a kill."""
    from entscore.io.data import Data
    from entscore.support.workers import Workers
    from entscore.systems.generate import Plan, generate

    check_writable(output, (data or "",))
    given = {
        "candidates": candidates,
        "lm": lm,
        "mlm": mlm,
        "steps": steps,
        "width": width,
        "conflict": conflict,
        "coherence": coherence,
        "formulas": formulas,
        "trace": trace or None,
    }
    notes, workers = options.terminal_notes(), Workers.launched(settings.device)
    plan = Plan(system, seed, {k: v for k, v in given.items() if v is not None}, settings)
    generate(plan, Data(data, notes).stories[:limit], output, workers, notes, options.say)
