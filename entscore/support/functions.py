"""A user's function: finding it, naming it, and telling one version from another."""

import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any

from entscore.errors import InputError
from entscore.support.hashing import SHORT, digest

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
        function = partial(function)
        function.__name__ = name.rpartition(":")[2]  # type: ignore[attr-defined]
    return function


def name_of(function: Function) -> str:
    if isinstance(function, partial) and not hasattr(function, "__name__"):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def source_hash(function: Function) -> str:
    """Of its source, and of the plain values that it is configured with."""
    return digest(_definition(function))[:SHORT]


def _definition(function: Function) -> list[object]:
    if isinstance(function, partial):
        given = {str(place): value for place, value in enumerate(function.args)}
        return [_definition(function.func), _constants(given | function.keywords)]
    function = inspect.unwrap(function)
    if not inspect.isroutine(function):
        return _definition(function.__call__)
    code = getattr(function, "__code__", None)
    if code is None:
        return [name_of(function)]
    outer = inspect.getclosurevars(function)
    attributes = getattr(getattr(function, "__self__", None), "__dict__", {})
    enclosed = _constants({**outer.globals, **outer.nonlocals, **attributes})
    try:
        return [inspect.getsource(function), enclosed]
    except OSError:  # Typed at a prompt, it has no file.
        return [_compiled(code), enclosed]


def _constants(values: dict[str, Any]) -> list[str]:
    return sorted(f"{name}={value!r}" for name, value in values.items() if _is_plain(value))


def _is_plain(value: object) -> bool:
    """Not a dict or a set, which is as likely to be a cache that fills as the function runs."""
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | bytes | int | float | None)


def _compiled(code: CodeType) -> list[object]:
    constants = [_compiled(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]
