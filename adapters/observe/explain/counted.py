"""Holds the calls of count-only logs, each once, and gives them back by conversation.

Beyond a number they are kept on disk, and only a hash of each stays in memory, to tell a repeat.
"""

import sqlite3
from collections.abc import Iterator
from itertools import count
from operator import attrgetter
from typing import Generic, TypeVar

import msgspec

from warmwire.adapters.observe.logs.call import CountedCall, LoggedCall
from warmwire.domain.text import mend_surrogates

AnyCall = TypeVar("AnyCall", LoggedCall, CountedCall)

# About 20 MB of them.
_IN_MEMORY = 40_000
_PLACE = attrgetter("call.session_id", "call.sent_at")


class NumberedCall(msgspec.Struct, Generic[AnyCall], array_like=True, gc=False):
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
    def __init__(self, in_memory: int = _IN_MEMORY) -> None:
        self._in_memory = in_memory
        # With no name, SQLite makes a temporary file that no other process can open.
        self._database = sqlite3.connect("")
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE calls (row INTEGER PRIMARY KEY, entry BLOB, session TEXT, sent_at REAL);
            """
        )
        self._decode = msgspec.msgpack.Decoder(NumberedCall[CountedCall]).decode
        self._unwritten: dict[int, NumberedCall[CountedCall]] = {}
        self._rows: dict[int, int] = {}
        self._new_rows = count()

    def add(self, entry: NumberedCall[CountedCall]) -> bool:
        """Whether the call is new. A repeat may still tell what the first sight of it did not."""
        call = entry.call
        new = next(self._new_rows)
        row = self._rows.setdefault(hash(call.identity), new) if call.identity else new
        if row == new:
            self._put(row, entry)
            return True
        first = self._unwritten.get(row) or next(self._select("WHERE row = ?", row))
        if mend_surrogates(call.session_id) != mend_surrogates(first.call.session_id):
            entry.number, entry.inherited = 0, True
            self._put(self._rows.setdefault(hash((call.identity, call.session_id)), new), entry)
        elif (call.usage.output_tokens or 0) > (first.call.usage.output_tokens or 0):
            first.call = call
            self._put(row, first)
        return False

    def __iter__(self) -> Iterator[NumberedCall[CountedCall]]:
        if next(self._select("LIMIT 1"), None):
            self._write()
            return self._select("ORDER BY session, sent_at, row")
        return iter(sorted(self._unwritten.values(), key=_PLACE))

    def close(self) -> None:
        self._database.close()

    def _put(self, row: int, entry: NumberedCall[CountedCall]) -> None:
        self._unwritten[row] = entry
        if len(self._unwritten) >= self._in_memory:
            self._write()

    def _write(self) -> None:
        rows = (
            (row, _encoded(entry), entry.call.session_id, entry.call.sent_at)
            for row, entry in self._unwritten.items()
        )
        self._database.executemany("INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?)", rows)
        self._unwritten.clear()

    def _select(self, clause: str, *values: int) -> Iterator[NumberedCall[CountedCall]]:
        rows = self._database.execute(f"SELECT entry FROM calls {clause}", values)
        return (self._decode(entry) for (entry,) in rows)


def _encoded(entry: NumberedCall[CountedCall]) -> bytes:
    try:
        return msgspec.msgpack.encode(entry)
    except UnicodeEncodeError:
        # Half a surrogate pair, as a file's name or a JSON escape can hold, has no UTF-8.
        for name in entry.call.__struct_fields__:
            if isinstance(text := getattr(entry.call, name), str):
                setattr(entry.call, name, mend_surrogates(text))
        return msgspec.msgpack.encode(entry)
