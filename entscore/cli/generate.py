"""entscore generate"""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from entscore.cli import options
from entscore.settings import Settings
from entscore.support.atomic import check_writable
from entscore.systems import SYSTEMS
from entscore.systems.record import Plan, SystemOption

_NAMES = ", ".join(system.name for system in SYSTEMS)


def _help(offered: SystemOption) -> str:
    """The option's own words, then the systems that take it, grouped by their defaults."""
    takers: dict[Any, list[str]] = {}
    for system in SYSTEMS:
        for own in system.options:
            if own.name == offered.name:
                takers.setdefault(own.default, []).append(system.name)
    groups = []
    for default, names in takers.items():
        shown = f" (default: {'on' if default is True else default})" if default else ""
        groups.append(", ".join(names) + shown)
    return f"{offered.help} For {'; '.join(groups)}."


def _parameter(offered: SystemOption) -> inspect.Parameter:
    # A switch that is off by default needs no --no- form.
    flags = [f"--{offered.name.replace('_', '-')}"] if offered.default is False else []
    flag = typer.Option(*flags, help=_help(offered), metavar=offered.metavar, min=offered.least)
    annotation = Annotated[offered.kind | None, flag]  # type: ignore[name-defined]
    return inspect.Parameter(
        offered.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _with_system_options(command: options.Command) -> options.Command:
    """Put every system's options in the place of the command's last parameter."""
    *own, _ = inspect.signature(command).parameters.values()
    offered = {option.name: option for system in SYSTEMS for option in system.options}
    signature = inspect.Signature([*own, *map(_parameter, offered.values())])
    command.__signature__ = signature  # type: ignore[attr-defined]
    return command


@options.with_settings(*options.JUDGE_SETTINGS)
@_with_system_options
def run(
    system: Annotated[str, typer.Argument(help=f"One of {_NAMES}.")],
    output: Annotated[Path, typer.Option(metavar="FILE.jsonl", help="Where the endings go.")],
    settings: Settings,
    data: options.DataOption = None,
    limit: options.LimitOption = None,
    seed: options.SeedOption = 0,
    **flags: Any,
) -> None:
    """Rewrite endings with a reference system. Run it again to resume after a kill."""
    from entscore.io.data import Data
    from entscore.support.workers import Workers
    from entscore.systems.generate import check_settings, find_system, generate, with_defaults

    given = {name: value for name, value in flags.items() if value is not None}
    named = (data, settings.rubric, *given.values())
    check_writable(output, tuple(value for value in named if isinstance(value, str)))
    notes, workers = options.terminal_notes(), Workers.launched(settings.device)
    rewriter = find_system(system)
    plan = Plan(with_defaults(rewriter, given), seed, settings, notes, options.say)
    check_settings(rewriter, plan)
    generate(rewriter, plan, Data(data, notes).stories[:limit], output, workers)
