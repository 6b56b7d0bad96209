"""The store that processes on one machine share."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from warmwire.adapters.stores import KEPT_FOR, apply, key_for
from warmwire.domain.cache.state import Session, load_session
from warmwire.ports.clock import Clock

T = TypeVar("T")

_LOCK_WAIT = 0.02
_PAUSE_WHEN_LOCKED = 0.002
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

    async def read(self, session_id: str) -> Session:
        return await self._run(lambda: load_session(self._stored(session_id)))

    async def update(self, session_id: str, change: Callable[[Session], T]) -> T:
        def transaction() -> T:
            with self._open() as database:
                database.execute("BEGIN IMMEDIATE")
                state, outcome = apply(change, self._stored(session_id))
                now = self._clock.now()
                database.execute("DELETE FROM warmwire_sessions WHERE expires <= ?", [now])
                database.execute(
                    "REPLACE INTO warmwire_sessions VALUES (?, ?, ?)",
                    [key_for(session_id), now + KEPT_FOR, state],
                )
            return outcome

        return await self._run(transaction)

    async def delete(self, session_id: str) -> None:
        statement = "DELETE FROM warmwire_sessions WHERE key = ?"
        await self._run(lambda: self._open().execute(statement, [key_for(session_id)]).close())

    async def aclose(self) -> None:
        await self._run(lambda: self._connection.close() if self._connection else None)
        self._thread.shutdown()

    async def _run(self, work: Callable[[], T]) -> T:
        """Waits for another process's lock in short tries, so that it can be cancelled."""
        while True:
            try:
                return await asyncio.get_running_loop().run_in_executor(self._thread, work)
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
            await asyncio.sleep(_PAUSE_WHEN_LOCKED)

    def _stored(self, session_id: str) -> bytes | None:
        query = "SELECT state FROM warmwire_sessions WHERE key = ? AND expires > ?"
        rows = self._open().execute(query, [key_for(session_id), self._clock.now()]).fetchall()
        return rows[0][0] if rows else None

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self._path, timeout=_LOCK_WAIT, isolation_level=None)
            try:
                connection.executescript(_SET_UP)
            except sqlite3.Error:
                connection.close()
                raise
            self._connection = connection
        return self._connection
