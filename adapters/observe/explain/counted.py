"""Holds the calls of count-only logs on disk, each once, and gives them back by conversation.

They are the many, so they are written in batches, and a repeat is told by a hash in memory.
"""

import sqlite3
from collections.abc import Iterator
from itertools import count
from typing import Generic, TypeVar

import msgspec

from warmwire.adapters.observe.logs.call import CountedCall, LoggedCall
from warmwire.domain.text import mend_surrogates

AnyCall = TypeVar("AnyCall", LoggedCall, CountedCall)

_BATCH = 1000


class NumberedCall(msgspec.Struct, Generic[AnyCall], array_like=True):
    """A call with its place: `number` counts through all the files, in their own order.

    An `inherited` call was made in another session, which this one resumes. It has no number.
    """

    number: int
    # An index into `LogFiles.files`.
    file: int
    number_in_file: int
    call: AnyCall
    inherited: bool = False


class CountedCalls:
    def __init__(self) -> None:
        # With no name, SQLite makes a temporary file that no other process can open.
        self._database = sqlite3.connect("")
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE calls (row INTEGER PRIMARY KEY, session INT, sent_at REAL, entry BLOB);
            """
        )
        self._decode = msgspec.msgpack.Decoder(NumberedCall[CountedCall]).decode
        self._unwritten: list[tuple[int, int, float, bytes]] = []
        self._rows: dict[int, int] = {}
        self._new_rows = count()
        self._sessions: dict[str, int] = {}

    def add(self, entry: NumberedCall[CountedCall]) -> bool:
        """Whether the call is new. A repeat may still tell what the first sight of it did not."""
        call = entry.call
        new = next(self._new_rows)
        row = self._rows.setdefault(hash(call.identity), new) if call.identity else new
        if row == new:
            self._put(row, entry)
            return True
        self._write()
        (stored,) = self._database.execute(
            "SELECT entry FROM calls WHERE row = ?", [row]
        ).fetchone()
        first = self._decode(stored)
        if mend_surrogates(call.session_id) != first.call.session_id:
            entry.number, entry.inherited = 0, True
            self._put(self._rows.setdefault(hash((call.identity, call.session_id)), new), entry)
        elif (call.usage.output_tokens or 0) > (first.call.usage.output_tokens or 0):
            first.call = call
            self._put(row, first)
        return False

    def __iter__(self) -> Iterator[NumberedCall[CountedCall]]:
        self._write()
        rows = self._database.execute("SELECT entry FROM calls ORDER BY session, sent_at, row")
        return (self._decode(entry) for (entry,) in rows)

    def close(self) -> None:
        self._database.close()

    def _put(self, row: int, entry: NumberedCall[CountedCall]) -> None:
        call = entry.call
        try:
            stored = msgspec.msgpack.encode(entry)
        except UnicodeEncodeError:
            # Half a surrogate pair, as a file's name or a JSON escape can hold, has no UTF-8.
            for name in call.__struct_fields__:
                if isinstance(text := getattr(call, name), str):
                    setattr(call, name, mend_surrogates(text))
            stored = msgspec.msgpack.encode(entry)
        session = self._sessions.setdefault(call.session_id, len(self._sessions))
        self._unwritten.append((row, session, call.sent_at, stored))
        if len(self._unwritten) >= _BATCH:
            self._write()

    def _write(self) -> None:
        self._database.executemany(
            "INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?)", self._unwritten
        )
        self._unwritten.clear()
