"""Options and output that several commands share."""

import inspect
import os
import sys
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

import typer

from entscore.cli.repeats import GroupRefusingRepeats
from entscore.errors import InputError
from entscore.judge.spec import DEFAULT_JUDGE, shipped_judges
from entscore.report.table import printable
from entscore.settings import DEFAULT_METRICS, LLM_JUDGE, LLM_JUDGE_OPTIONS, MODEL_OPTIONS, Settings
from entscore.support.notes import Notes


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


def option(kind: Any, text: str, *names: str, metavar: str | None = None) -> Any:
    return Annotated[kind, typer.Option(*names, help=text, metavar=metavar)]


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
DataOption = Annotated[
    str | None,
    typer.Option(metavar="test|dev|whatif|PATH", help="The stories. The default is the test set."),
]
LimitOption = Annotated[int | None, typer.Option(min=1, help="Take only the first N stories.")]
MetricsOption = Annotated[
    str | None,
    typer.Option(
        metavar="LIST",
        help="Names with commas, `all`, `default`, or package.module:function. The default is "
        f"{', '.join(DEFAULT_METRICS)}.",
    ),
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=NAME", help="The column that holds a field. No NAME: it has none."),
]
CleanOption = Annotated[bool, typer.Option(help="Strip reasoning, tokens, labels and markup.")]
ExtractOption = Annotated[
    str | None, typer.Option(metavar="REGEX", help="The ending is the pattern's first group.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Score input that a check refuses.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The seed of all random draws.")]
ResamplesOption = Annotated[int, typer.Option(help="Resamples for intervals and tests.")]

_SHIPPED = ", ".join(name for name in shipped_judges() if not name.endswith("-v1"))
_SETTINGS = {
    "judge": option(
        str | None,
        f"{_SHIPPED}, {LLM_JUDGE}, a folder, a hub id or module:function. "
        f"Default: {DEFAULT_JUDGE}.",
        metavar="NAME|DIR|ID",
    ),
    "judge_label": option(str | None, "The label that means yes.", metavar="NAME|INDEX"),
    "judge_lm": option(str | None, "For --judge llm: the model's name.", metavar="MODEL"),
    "rubric": option(str | None, "For --judge llm: a rubric of your own.", metavar="FILE"),
    "judge_width": option(int, "For --judge llm: requests at once.", metavar="N"),
    "api_base": option(str | None, "An OpenAI-compatible server to ask.", metavar="URL"),
    "request_fields": option(
        str | None, "Fields to add to each request. A null drops its field.", metavar="JSON"
    ),
    "retries": option(int, "Retries of a failed request.", metavar="N"),
    "timeout": option(int, "The longest wait for one reply.", metavar="SECONDS"),
    "bertscore_model": option(str | None, "Default: bert-base-uncased.", metavar="DIR|ID"),
    "bertscore_layer": option(int | None, "Default: the bert-score package's for the model."),
    "bertscore_references": option(str | None, "Default: mean.", metavar="mean|max"),
    "idf": option(bool, "Weigh BERTScore's tokens by idf over the references.", "--idf"),
    "rescale": option(bool, "Rescale BERTScore by its baseline.", "--rescale"),
    "bartscore_model": option(str | None, "Default: facebook/bart-large-cnn.", metavar="DIR|ID"),
    "device": option(str | None, "Default: the first of cuda, mps and cpu that is there."),
    "precision": option(
        str,
        "The models' number format. int8 is for the judge alone.",
        metavar="fp32|bf16|fp16|int8",
    ),
    "batch_tokens": option(
        int | None,
        "The most tokens in a batch. The default suits the device and the precision.",
    ),
    "cache": option(bool, "Reuse and keep neural scores."),
}
JUDGE_SETTINGS = ("judge", "judge_label", *LLM_JUDGE_OPTIONS, *MODEL_OPTIONS, "cache")
Command = Callable[..., None]


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Give a command the named options of Settings, or all, as its `settings` parameter."""
    chosen = names or tuple(_SETTINGS)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            settings = Settings(**{name: arguments.pop(name) for name in chosen})
            command(settings=settings, **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=getattr(Settings, name),
                annotation=_SETTINGS[name],
            )
            for name in chosen
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return run

    return decorate


def new_app(text: str, *, needs_command: bool = True) -> typer.Typer:
    return typer.Typer(
        cls=GroupRefusingRepeats,
        help=text,
        no_args_is_help=needs_command,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def parse_columns(choices: list[str] | None) -> dict[str, str]:
    columns: dict[str, str] = {}
    for choice in choices or []:
        field, equals, name = choice.partition("=")
        if not equals or field in columns:
            raise InputError(f"--column {choice}: write FIELD=NAME, once for each field.")
        columns[field] = name
    return columns


def say(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def terminal_notes() -> Notes:
    """Under a launcher every process has the same notes, and the first shows them."""
    if os.environ.get("RANK", "0") != "0":
        return Notes(lambda message: None)
    return Notes(lambda text: say(f"warning: {printable(text)}"), lambda text: say(printable(text)))


def named_source(argument: str) -> tuple[str | None, str]:
    """NAME=FILE, or a path. A file that is there wins, since its name may hold an equals sign."""
    name, equals, path = argument.partition("=")
    if not equals or os.path.exists(argument):
        return None, argument
    # The name may hold one too, as in lr=0.1=preds.jsonl.
    while "=" in path and not os.path.exists(path):
        more, _, path = path.partition("=")
        name = f"{name}={more}"
    if not (name.strip() and (path == "-" or os.path.exists(path))):
        return None, argument
    return name.strip(), path


def parse_names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]
