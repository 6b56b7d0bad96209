"""Keeps a program's calls on disk until it ends, so that memory does not grow with them."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import replace

from warmwire.adapters.observe.logs.call import LoggedCall


class Spool:
    """A file of calls that has no name, and vanishes with the process.

    Each call is one appending write, so threads and forked processes can share it.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self.has_lost_calls = False

    def add(self, call: LoggedCall) -> None:
        # A forked process numbers its calls as its parent does.
        send = replace(call.send, id=f"{os.getpid()} {call.send.id}")
        try:
            self._file.write(pickle.dumps(replace(call, send=send)))
        except (OSError, ValueError):
            self.has_lost_calls = True

    def read(self) -> Iterator[LoggedCall]:
        """The calls in the order in which they ended. No more can be added afterwards."""
        with self._file, open(self._file.fileno(), "rb", closefd=False) as file:
            file.seek(0)
            try:
                while file.peek(1):
                    yield pickle.load(file)
            except (pickle.UnpicklingError, EOFError):
                self.has_lost_calls = True
