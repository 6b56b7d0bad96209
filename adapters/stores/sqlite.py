"""The store that processes on one machine share."""

import asyncio
import os
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from weakref import WeakSet

from warmwire.adapters.stores import KEPT_FOR, apply, key_for
from warmwire.domain.cache.state import Session, load_session
from warmwire.ports.clock import Clock

T = TypeVar("T")

_LOCK_WAIT = 0.02
_PAUSE_WHEN_LOCKED = 0.002
# A row's `expires` is two days after its last change, and the row is kept for the rest beyond it.
_EXPIRES_AFTER = 48 * 3600
_KEPT_BEYOND = KEPT_FOR - _EXPIRES_AFTER
_SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS warmwire_sessions (
    key TEXT PRIMARY KEY, expires REAL NOT NULL, state BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS warmwire_sessions_by_expiry ON warmwire_sessions (expires);
"""


class SqliteStore:
    """A store in a SQLite file, through one connection on a thread of its own."""

    width = 1

    def __init__(self, path: Path, clock: Clock) -> None:
        self._path = path
        self._clock = clock
        self._thread = ThreadPoolExecutor(1, "warmwire-sqlite")
        self._connection: sqlite3.Connection | None = None
        with _in_use:
            _stores.add(self)

    async def read(self, session_id: str) -> Session:
        return await self._run(lambda: load_session(self._stored(session_id)))

    async def update(self, session_id: str, change: Callable[[Session], T]) -> T:
        def transaction() -> T:
            with self._open() as database:
                database.execute("BEGIN IMMEDIATE")
                state, outcome = apply(change, self._stored(session_id))
                now = self._clock.now()
                database.execute(
                    "DELETE FROM warmwire_sessions WHERE expires <= ?", [now - _KEPT_BEYOND]
                )
                database.execute(
                    "REPLACE INTO warmwire_sessions VALUES (?, ?, ?)",
                    [key_for(session_id), now + _EXPIRES_AFTER, state],
                )
            return outcome

        return await self._run(transaction)

    async def delete(self, session_id: str) -> None:
        statement = "DELETE FROM warmwire_sessions WHERE key = ?"
        await self._run(lambda: self._open().execute(statement, [key_for(session_id)]).close())

    async def aclose(self) -> None:
        await self._run(self.disconnect)
        self._thread.shutdown()

    def disconnect(self) -> None:
        """Close the connection. The next use opens another."""
        if self._connection:
            self._connection.close()
            self._connection = None

    async def _run(self, work: Callable[[], T]) -> T:
        """Waits for another process's lock in short tries, so that it can be cancelled."""

        def locked() -> T:
            with _in_use:
                return work()

        while True:
            try:
                return await asyncio.get_running_loop().run_in_executor(self._thread, locked)
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
            await asyncio.sleep(_PAUSE_WHEN_LOCKED)

    def _stored(self, session_id: str) -> bytes | None:
        query = "SELECT state FROM warmwire_sessions WHERE key = ? AND expires > ?"
        oldest = self._clock.now() - _KEPT_BEYOND
        rows = self._open().execute(query, [key_for(session_id), oldest]).fetchall()
        return rows[0][0] if rows else None

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):  # SQLite gives its side files the same mode.
                self._path.resolve().touch(0o600, exist_ok=False)
            connection = sqlite3.connect(
                self._path, timeout=_LOCK_WAIT, isolation_level=None, check_same_thread=False
            )
            try:
                connection.executescript(_SET_UP)
            except sqlite3.Error:
                connection.close()
                raise
            self._connection = connection
        return self._connection


def _disconnect_all() -> None:
    """A child that inherits a connection believes that it holds locks, and can then lose writes."""
    _in_use.acquire()
    for store in _stores:
        store.disconnect()


_in_use = threading.Lock()
_stores: WeakSet[SqliteStore] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_disconnect_all, after_in_parent=_in_use.release, after_in_child=_in_use.release
    )
