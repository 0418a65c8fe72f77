"""Refusing an option that is given twice, of which the parser would keep the last."""

from collections import Counter
from typing import Any

from typer.core import TyperGroup

from entscore.errors import InputError


class GroupRefusingRepeats(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        if command:
            trial = command.context_class(command, parent=ctx, resilient_parsing=True)
            *_, given = command.make_parser(trial).parse_args(list(arguments))
            for parameter, times in Counter(given).items():
                if times > 1 and not parameter.multiple:
                    flags = " or ".join([*parameter.opts, *parameter.secondary_opts])
                    raise InputError(f"{flags} is given {times} times. Give it once.")
        return name, command, arguments
