"""Output files that appear whole or not at all."""

import errno
import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from entscore.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once the block ends well."""
    if _is_stream(path):
        try:
            yield path
        except BrokenPipeError:
            raise
        except OSError as error:
            raise _failed(path, error) from error
        return
    target = path.resolve()
    scratch = _scratch_beside(target)
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise _failed(path, error) from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json_lines(path: Path, rows: Iterable[object]) -> None:
    write_text(path, "".join(json.dumps(row) + "\n" for row in rows))


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _failed(path, error) from error


def check_writable(path: Path, inputs: tuple[str | Path, ...] = ()) -> None:
    """Refuse an output path before any work is spent on filling it."""
    if os.path.isdir(path):
        raise _unwritable(path, "it is a folder")
    if _is_stream(path):
        return
    if os.path.exists(path):
        if any(os.path.exists(source) and path.samefile(source) for source in inputs):
            raise _unwritable(path, "it is also an input")
        if not os.access(path, os.W_OK):
            raise _unwritable(path, "it is read-only")
    scratch = _scratch_beside(path.resolve())
    try:
        scratch.touch()
        scratch.unlink()
    except OSError as error:
        raise _failed(path, error) from error


def _is_stream(path: Path) -> bool:
    """A pipe or a device must be written to, not replaced."""
    return os.path.exists(path) and not (path.is_file() or path.is_dir())


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _failed(path: Path, error: OSError) -> InputError:
    if is_disk_full(error):
        return InputError(f"{path}: cannot write here: {error.strerror}. Free some space.")
    return _unwritable(path, error.strerror)


def _unwritable(path: Path, cause: str | None) -> InputError:
    return InputError(f"{path}: cannot write here: {cause}. Choose another path.")


@contextmanager
def sole_writer(
    output: Path, lock: Path, on_wait: Callable[[], None] | None = None
) -> Iterator[None]:
    """Refuse a second run on one output, or with `on_wait` have it wait for its turn.

    The lock ends with its process, however that ends.
    """
    from filelock import FileLock, Timeout

    held = FileLock(lock, blocking=False)
    try:
        held.acquire()
    except Timeout as error:
        if on_wait is None:
            raise InputError(
                f"{output}: another run is writing here. Wait for it, or choose another output."
            ) from error
        on_wait()
        held.acquire(blocking=True)
    except OSError as error:
        raise _failed(output, error) from error
    try:
        yield
    finally:
        # Deleted while it is held: filelock does not accept a lock on a file that is gone.
        with suppress(OSError):
            lock.unlink()
        held.release()
