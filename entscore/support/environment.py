"""Environment variables that were meant for another program."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def unset(*names: str) -> Iterator[None]:
    saved = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(saved)
