"""Sorts more values than fit in memory, in a private database that vanishes when it is closed."""

import pickle
import sqlite3
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class SortedOnDisk(Generic[T]):
    """Values kept on disk. Each has a rank to be sorted by, and may have a key and a group."""

    def __init__(self) -> None:
        # With no name, SQLite makes a temporary file that no other process can open.
        self._database = sqlite3.connect("")
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE items (rank REAL, key BLOB UNIQUE, grouped BLOB, value BLOB);
            CREATE INDEX by_rank ON items (rank);
            CREATE INDEX by_group ON items (grouped, rank) WHERE grouped IS NOT NULL;
            """
        )

    def put(
        self, value: T, rank: float, *, key: str | None = None, group: str | None = None
    ) -> None:
        """A value replaces the one that has its key."""
        row = (rank, _raw(key), _raw(group), pickle.dumps(value))
        self._database.execute("INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?)", row)

    def get(self, key: str) -> T | None:
        return next(self._select("WHERE key = ?", _raw(key)), None)

    def group(self, name: str) -> Iterator[T]:
        return self._select("WHERE grouped = ? ORDER BY rank, rowid", _raw(name))

    def __iter__(self) -> Iterator[T]:
        """By rank, and equals in the order in which they were put."""
        return self._select("ORDER BY rank, rowid")

    def close(self) -> None:
        self._database.close()

    def _select(self, clause: str, *values: bytes | None) -> Iterator[T]:
        rows = self._database.execute(f"SELECT value FROM items {clause}", values)
        return (pickle.loads(value) for (value,) in rows)


def _raw(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="surrogatepass")
