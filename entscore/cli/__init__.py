"""The `entscore` command. Each subcommand imports the library only when it runs."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from entscore._version import __version__
from entscore.cli import (
    audit,
    cache,
    correlate,
    data,
    evaluate,
    explain,
    generate,
    leaderboard,
    mbr,
    study,
    train,
)
from entscore.cli.options import new_app, say
from entscore.errors import InputError
from entscore.support.atomic import is_disk_full
from entscore.support.spelling import command_line
from entscore.support.workers import disband, own_group_only

app = new_app("Evaluate counterfactual story rewriting.")
app.command("eval")(evaluate.run)
app.command("explain")(explain.run)
app.command("correlate")(correlate.run)
app.command("generate")(generate.run)
app.command("mbr")(mbr.run)
app.command("train")(train.run)
app.command("audit")(audit.run)
app.add_typer(study.app, name="study")
app.add_typer(leaderboard.app, name="leaderboard")
app.add_typer(data.app, name="data")
app.add_typer(cache.app, name="cache")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"entscore {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _limit_compiled_kernels() -> None:
    # oneDNN and torch's wrapper keep code for 1,024 batch shapes, some 500 MB. A batch needs few.
    # Only the command does this: an importing program's own models may need them all.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")


def _limit_fragmentation() -> None:
    # torch then aligns tensors to pages. glibc otherwise reuses few freed ones, and the heap grows
    # with every batch. Without huge pages in the kernel, torch would warn.
    if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def _limit_spinning() -> None:
    # An idle OpenMP thread spins for 300,000 turns. Beside another busy program, it holds the core
    # that the thread it waits for needs.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")


def _limit_garbage_collection() -> None:
    # Imports and rows make many objects and few cycles, which Python would search again at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def _flush_output() -> None:
    try:
        print(end="", flush=True)
    except OSError:
        # Python would flush once more as it exits, and print that failure itself.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _describe(error: Exception) -> str:
    if not (isinstance(error, OSError) and error.strerror):
        return str(error)
    if error.filename:
        return f"{error.filename}: {error.strerror}."
    if is_disk_full(error):
        return f"Cannot write the output: {error.strerror}."
    return f"{error.strerror}."


def main(arguments: list[str] | None = None, command: typer.Typer = app) -> None:
    _limit_compiled_kernels()
    _limit_fragmentation()
    _limit_spinning()
    _limit_garbage_collection()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with command_line(), own_group_only(lambda text: say(f"warning: {text}")):
            try:
                command(arguments)
            finally:
                _flush_output()
    except BrokenPipeError:
        sys.exit(1)
    except (InputError, OSError) as error:
        with suppress(OSError):
            say(f"error: {_describe(error)}")
        sys.exit(2)
    except SystemExit as stop:
        # After a failure, closing could wait for ever on the other workers.
        if not stop.code:
            disband()
        raise
