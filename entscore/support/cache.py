"""The on-disk cache. It only ever saves time: any trouble with it is a warning."""

import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from entscore.support.hashing import digest
from entscore.support.notes import Notes
from entscore.support.paths import cache_folder

FORMAT = 1
STORES = ("scores", "encodings")
_BUSY_SECONDS = 30
# Sizes and times lie apart from the values, so that eviction reads and rewrites no large rows.
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, checksum INTEGER, value BLOB);
    CREATE TABLE IF NOT EXISTS usage (key BLOB PRIMARY KEY, size INTEGER, used REAL) WITHOUT ROWID;
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


def cache_key(*parts: object) -> bytes:
    return bytes.fromhex(digest(parts)[:32])


def store_path(name: str) -> Path:
    return cache_folder() / f"{name}.sqlite"


def count_entries(name: str) -> int | None:
    """The number of entries in a store, or None if it cannot be read."""
    try:
        with closing(
            sqlite3.connect(f"{store_path(name).resolve().as_uri()}?mode=ro", uri=True)
        ) as db:
            return db.execute("SELECT count(*) FROM entries").fetchone()[0]
    except sqlite3.Error:
        return None


class Store:
    """Bytes by key. Past `capacity` bytes, the entries that were used longest ago go."""

    def __init__(self, name: str, notes: Notes, *, enabled: bool, capacity: int | None = None):
        self._path, self._notes, self._capacity = store_path(name), notes, capacity
        self._can = {"read": enabled, "written": enabled}

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        found = {}
        if self._can["read"]:
            with self._tolerating("read"), self._connect() as db:
                for key in keys:
                    query = "SELECT checksum, value FROM entries WHERE key = ?"
                    for checksum, value in db.execute(query, (key,)):
                        if isinstance(value, bytes) and checksum == zlib.crc32(key + value):
                            found[key] = value
                        else:
                            self._warn("holds damaged entries, which are computed again")
        if found and self._capacity is not None and self._can["written"]:
            with self._tolerating("written"), self._connect() as db:
                self._mark_used(db, found)
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        if not (values and self._can["written"]):
            return
        with self._tolerating("written"), self._connect() as db:
            rows = [(key, zlib.crc32(key + value), value) for key, value in values.items()]
            db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            if self._capacity is not None:
                self._mark_used(db, values)
                self._evict(db, self._capacity)

    def _mark_used(self, db: sqlite3.Connection, values: Mapping[bytes, bytes]) -> None:
        rows = [(key, len(value), time.time()) for key, value in values.items()]
        db.executemany("INSERT OR REPLACE INTO usage VALUES (?, ?, ?)", rows)

    def _evict(self, db: sqlite3.Connection, capacity: int) -> None:
        excess = db.execute("SELECT total(size) FROM usage").fetchone()[0] - capacity
        if excess <= 0:
            return
        for key, size in db.execute("SELECT key, size FROM usage ORDER BY used").fetchall():
            db.execute("DELETE FROM entries WHERE key = ?", (key,))
            db.execute("DELETE FROM usage WHERE key = ?", (key,))
            excess -= size
            if excess <= 0:
                return

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """A transaction on a connection of its own, which threads and forks cannot upset."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as db, db:
            # The journal covers a killed process. After a power cut, the checksums do.
            db.execute("PRAGMA synchronous = OFF")
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                db.executescript(_SCHEMA)
            elif version != FORMAT:
                raise sqlite3.DatabaseError(f"its format is {version}, and this release's {FORMAT}")
            yield db

    @contextmanager
    def _tolerating(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self._can.update({action: False, "written": False})
            self._warn(f"cannot be {action} ({error}), so new scores are not kept")

    def _warn(self, trouble: str) -> None:
        self._notes.add(
            f"The cache {self._path} {trouble}. The result is not affected. "
            "Run `entscore cache clear`, or move the cache with ENTSCORE_CACHE."
        )
