"""What `watch` does inside the program's process: a tap from its start, and a report at its exit.

All of it goes straight to the process's stderr, past the program's logging and `sys.stderr`.
"""

import atexit
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain

from warmwire.adapters.observe.hooks import everywhere
from warmwire.adapters.observe.hooks.spool import Spool
from warmwire.containers.live import Container
from warmwire.containers.observe import tap_hooks
from warmwire.containers.settings import Settings
from warmwire.domain.events import CacheMiss, Event
from warmwire.domain.text import one_line

_NO_CALLS = (
    "no model call was seen. The program may have made none, or made them in a process that it "
    "started, through a client that is not built on httpx or aiohttp (such as boto3, requests or "
    "gRPC), or to an API other than Messages, Responses, Chat Completions, Gemini and Converse."
)


def start() -> None:
    # Exit handlers run last to first, and after the threads have ended, so this misses nothing.
    atexit.register(_Watch().report)


class _Watch:
    def __init__(self) -> None:
        self._process, self._path, self._title = os.getpid(), sys.path[:], _title()
        self._stderr = open(2, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
        self._spool = Spool()
        # A download of the catalogue would show in the program's logs and mocks.
        self._hooks = tap_hooks(Container(settings=Settings(offline=True), events=self._warn))
        self._hooks.listener.keep = self._spool.add
        # Made directly, a logger is outside the tree that the program sets up.
        self._hooks.guard.log = logging.Logger("warmwire")
        self._hooks.guard.log.addHandler(logging.StreamHandler(self._stderr))
        self._undo = everywhere.install(self._hooks, with_own_calls=True)

    def report(self) -> None:
        if os.getpid() != self._process:
            return  # A fork's calls are in its parent's report.
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        try:
            self._print_report()
        except (Exception, KeyboardInterrupt) as error:
            self._note(f"the report was cut short by {error!r}")
        if getattr(sys, "last_type", None) is KeyboardInterrupt:
            # Python exits by SIGINT if the last source text that it ran was interrupted, and the
            # report's imports have run some since.
            with suppress(KeyboardInterrupt):
                exec("raise KeyboardInterrupt")

    def _print_report(self) -> None:
        self._undo()
        self._hooks.guard.run(self._hooks.listener.leave_all)
        calls = self._spool.read()
        if (first := next(calls, None)) is None:
            self._note(_NO_CALLS)
        else:
            with _own_imports(self._path):
                from warmwire.cli.explain import print_report

                print(file=self._stderr)
                print_report(chain([first], calls), self._stderr, title=self._title)
            if "botocore" in sys.modules:
                self._note("the program has loaded boto3, and calls made through it are not seen.")
        if self._spool.has_lost_calls:
            self._note("some calls are left out, as the temporary folder could not take them.")

    def _warn(self, event: Event) -> None:
        if isinstance(event, CacheMiss):
            # What follows the semicolon is advice for callers of warmwire.
            self._note(f"{str(event).partition('; ')[0].removesuffix('.')}.")

    def _note(self, text: str) -> None:
        with suppress(OSError):
            self._stderr.write(f"warmwire: {one_line(text, 2000)}\n")


def _title() -> str:
    """The program's name. Its arguments may hold a key."""
    _, first, *rest = sys.orig_argv
    return rest[0] if first == "-m" else os.path.basename(first)


@contextmanager
def _own_imports(path: list[str]) -> Iterator[None]:
    """Keeps the report from importing a file of the program's in place of a library."""
    theirs, sys.path = sys.path, path
    try:
        yield
    finally:
        sys.path = theirs
