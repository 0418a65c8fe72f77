"""The published data files: where they are kept, and fetching them from pinned copies."""

import hashlib
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from entscore.errors import InputError
from entscore.io.formats.limits import MAX_FILE_BYTES
from entscore.support.atomic import make_folder, write_bytes
from entscore.support.paths import cache_folder
from entscore.support.progress import progress

_HOST = "https://raw.githubusercontent.com"
_FIRST = (
    f"{_HOST}/chengqianma/CSE517-FinalProject/687983357a4903184d736c83a799d57884f0dc64"
    "/TimeTravel/TimeTravel"
)
_SECOND = f"{_HOST}/ying-A/SandC/2759e7dac20e024544e871d209f7ba73bf91f0b5/data"
_RATINGS = f"{_HOST}/daavidliu/CounterfactualTodorov/f7a913aa0d51291b3716c6287ed2a588b63279b6"
_TIMEOUT_SECONDS = 30
_RETRY_PAUSES = (0.5, 2.0)


@dataclass(frozen=True)
class DataFile:
    filename: str
    blob_id: str
    folders: tuple[str, ...]


FILES = {
    "test": DataFile(
        "test_data.json", "f2fbb52ba1082ea8a38af9b8334dcbf67dd68e54", (_FIRST, _SECOND)
    ),
    "dev": DataFile("dev_data.json", "d4bb374f3c74e87340a418c544854622adbbd026", (_FIRST, _SECOND)),
    "train": DataFile(
        "train_supervised_small.json", "87e7c192b839c03aed22030bead6f88144c8f3c9", (_FIRST,)
    ),
    "train-large": DataFile(
        "train_supervised_large.json", "608aefdae20794953d07a69f623408dce7694b40", (_FIRST, _SECOND)
    ),
    "train-unsupervised": DataFile(
        "train_unsupervised.json", "a23d7174798139f5c259fd5a14ddb164eb0f7726", (_FIRST,)
    ),
    "human-annotated-200": DataFile(
        "human_annotated_200.json", "63da8bed23ed0c51c5d1aa17011c5cd065ee43e0", (_RATINGS,)
    ),
}


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def local_copy(name: str) -> Path | None:
    """The user's own copy as it is, or else a download that is still intact."""
    file = FILES[name]
    if folder := os.environ.get("ENTSCORE_DATA"):
        own = Path(folder).expanduser()
        if not own.is_dir():
            raise InputError(
                f"ENTSCORE_DATA is {folder}, which is not a folder. Correct or unset it."
            )
        if (own / file.filename).is_file():
            return own / file.filename
    path = _download_path(file)
    return path if os.path.isfile(path) and blob_id(path.read_bytes()) == file.blob_id else None


def pull(name: str) -> Path:
    """The path of a published file, downloaded if need be."""
    if name not in FILES:
        raise InputError(f"There is no data set '{name}'. Choose from {', '.join(FILES)}.")
    if path := local_copy(name):
        return path
    file, failures = FILES[name], []
    path = _download_path(file)
    for url in (f"{folder}/{file.filename}" for folder in file.folders):
        try:
            content = _fetch_patiently(url, file)
        except _DownloadError as error:
            failures.append(f"  {url}: {error}")
        else:
            make_folder(path.parent)
            write_bytes(path, content)
            return path
    raise InputError(
        f"Could not download {file.filename}:\n" + "\n".join(failures) + f"\nPut {file.filename} "
        f"in {path.parent}, or set ENTSCORE_DATA to a folder that holds it."
    )


def _download_path(file: DataFile) -> Path:
    return cache_folder() / "data" / file.filename


class _DownloadError(Exception):
    def __init__(self, cause: str, *, may_pass: bool) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


def _fetch_patiently(url: str, file: DataFile) -> bytes:
    for pause in _RETRY_PAUSES:
        try:
            return _fetch(url, file)
        except _DownloadError as error:
            if not error.may_pass:
                raise
        time.sleep(pause)
    return _fetch(url, file)


def _fetch(url: str, file: DataFile) -> bytes:
    content = bytearray()
    try:
        with _client().stream("GET", url, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as reply:
            status, length = reply.status_code, reply.headers.get("content-length")
            with progress(file.filename, int(length) if length else None, "B") as bar:
                for chunk in reply.iter_bytes() if status == 200 else ():
                    content += chunk
                    bar.update(reply.num_bytes_downloaded - bar.n)
                    if len(content) > MAX_FILE_BYTES:
                        break
    except Exception as error:  # The hub client's HTTP library differs between its versions.
        stage = f"broke off after {len(content):,} bytes" if content else "failed"
        raise _DownloadError(f"the connection {stage} ({error!r})", may_pass=True) from error
    if status != 200:
        cause = f"HTTP {status} {reply.reason_phrase}"
        raise _DownloadError(cause, may_pass=status >= 500 or status == 429)
    if blob_id(bytes(content)) == file.blob_id:
        return bytes(content)
    if length or "transfer-encoding" in reply.headers:
        raise _DownloadError("not the published file (its blob id differs)", may_pass=False)
    # With no stated length, a dropped connection looks like the end of the file.
    cause = f"the connection broke off after {len(content):,} bytes, or it is another file"
    raise _DownloadError(cause, may_pass=True)


def _client() -> Any:
    """The hub's, so that data and models pass the same proxies and trust the same certificates."""
    from huggingface_hub import constants, get_session

    client = get_session()
    # In offline mode it refuses every address, but that setting is about the hub alone.
    return type(client)() if constants.HF_HUB_OFFLINE else client
