"""A user's function: finding it, naming it, and telling one version from another."""

import os
import pkgutil
import re
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

from entscore.errors import InputError
from entscore.support.text import quoted

Function = Callable[..., Any]


def names_function(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+:[\w.]+", text)) and not os.path.exists(text)


def import_function(name: str) -> Function:
    """package.module:function, installed or in the working directory."""
    sys.path.append(os.getcwd())
    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:  # A user's module can raise anything.
        raise InputError(f"Cannot import {name}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(os.getcwd())
    if not callable(function):
        raise InputError(f"{name} is a {type(function).__name__}, and not a function.")
    if getattr(function, "__name__", "<lambda>") == "<lambda>":
        function = update_wrapper(partial(function), function, assigned=())
        function.__name__ = name.rpartition(":")[2]
    return function


def name_of(function: Function) -> str:
    if isinstance(function, partial) and not hasattr(function, "__name__"):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def version_of(function: Function) -> str | None:
    """What its `version` attribute declares. Nothing else can tell what a function computes."""
    version = getattr(function, "version", None)
    if not isinstance(version, str | int | float | None):
        raise InputError(
            f"{name_of(function)}.version must be a string or a number, not {quoted(version)}."
        )
    return None if version in (None, "") else str(version)


def origin_of(function: Function) -> str:
    """Where it was defined, which tells functions of one name apart."""
    if isinstance(function, partial):
        return origin_of(function.func)
    defined = function if hasattr(function, "__qualname__") else type(function)
    return f"{getattr(defined, '__module__', '')}:{defined.__qualname__}"
