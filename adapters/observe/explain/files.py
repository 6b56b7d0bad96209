"""Reads the files that were asked for, and puts their calls in the order of time."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from warmwire.adapters.observe.explain.on_disk import SortedOnDisk
from warmwire.adapters.observe.logs.call import (
    REPEATED,
    CountedCall,
    FindTarget,
    LogFormat,
    LoggedCall,
    Skipped,
)
from warmwire.adapters.observe.logs.counts import logged_call
from warmwire.adapters.observe.logs.formats import FORMAT_NAMES, format_of
from warmwire.adapters.observe.logs.nesting import TooDeepError
from warmwire.domain.errors import ConfigError
from warmwire.domain.history.storage import DEPTH_LIMIT
from warmwire.domain.text import counted

# Begins a stage of the work, given its name and its size, and gives a function that advances it.
ShowProgress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]

_KNOWN = f"the known formats are {FORMAT_NAMES}, in UTF-8"


class NumberedCall(NamedTuple):
    """A call with its place: `number` counts through all the files, in their own order.

    An `inherited` call was made in another session, which this one resumes. It has no number.
    """

    number: int
    file: str
    number_in_file: int
    call: LoggedCall
    inherited: bool = False


class LogFiles:
    """The calls in some files, and a count of all that was read and passed over."""

    def __init__(self, find_target: FindTarget) -> None:
        self._find_target = find_target
        self._closer = ExitStack()
        self.entries: SortedOnDisk[NumberedCall] = self._closer.enter_context(
            closing(SortedOnDisk())
        )
        self.count = 0
        self.files: dict[Path, LogFormat] = {}
        self.other_files = 0
        self.deep_files = 0
        # How many of the things that were passed over may have been calls.
        self.unread = 0
        self.skipped: Counter[str] = Counter()

    def read(self, paths: Sequence[Path], progress: ShowProgress) -> None:
        """A file that was named must be a log. In a folder, the others are passed over."""
        files = self._files_in(paths)
        size = sum(stored.stat().st_size for stored in files.values())
        with progress("Reading", size) as advance:
            for path, stored in files.items():
                with stored.open("rb") as file:
                    done, before = 0, self.count
                    for found in self._open(path, file, named=path in paths):
                        self._take(found, path, before)
                        advance(file.tell() - done)
                        done = file.tell()
                advance(stored.stat().st_size - done)
        if not self.count:
            place = paths[0] if len(paths) == 1 else "what was given"
            why = "; ".join(self.omissions()) if self.files or self.deep_files else _KNOWN
            raise ConfigError(f"{place} holds no model call{'; ' if why else ''}{why}")

    def omissions(self) -> list[str]:
        """What was passed over, in a clause each."""
        clauses = []
        if total := self.skipped.total():
            noun = "line" if all(one.is_by_line for one in self.files.values()) else "item"
            reasons = ", ".join(f"{count:,} {why}" for why, count in self.skipped.most_common())
            why = f": {reasons}" if len(self.skipped) > 1 else f" {next(iter(self.skipped))}"
            clauses.append(f"skipped {counted(total, noun)}{why}")
        if self.other_files:
            clauses.append(f"skipped {counted(self.other_files, 'file')} of no known format")
        if self.deep_files:
            clauses.append(f"skipped {counted(self.deep_files, 'file')} {DEPTH_LIMIT}")
        return clauses

    def close(self) -> None:
        self._closer.close()

    def _files_in(self, paths: Sequence[Path]) -> dict[Path, Path]:
        """Each file once, however many ways lead to it, with the place to read it from."""
        files: dict[str, Path] = {}
        for path in paths:
            if not path.exists():
                raise ConfigError(f"{path} cannot be read: No such file or directory")
            for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
                files.setdefault(os.path.realpath(file), file)
        return {path: path if path.is_file() else self._saved(path) for path in files.values()}

    def _saved(self, pipe: Path) -> Path:
        """A pipe can be read only once, and telling its format takes a first look."""
        copy = Path(self._closer.enter_context(tempfile.TemporaryDirectory()), pipe.name)
        with pipe.open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        return copy

    def _open(
        self, path: Path, file: BinaryIO, *, named: bool
    ) -> Iterable[LoggedCall | CountedCall | Skipped]:
        try:
            if format := format_of(file):
                file.seek(0)
                found = format.read(file, file.name, self._find_target)
                self.files[path] = format
                return found
        except TooDeepError:
            if named:
                raise ConfigError(f"{path} holds JSON that is {DEPTH_LIMIT}; {_KNOWN}") from None
            self.deep_files += 1
            self.unread += 1
            return ()
        if named:
            raise ConfigError(f"{path} is not a readable recording or log; {_KNOWN}")
        self.other_files += 1
        return ()

    def _take(
        self, found: LoggedCall | CountedCall | Skipped, path: Path, calls_before: int
    ) -> None:
        if isinstance(found, CountedCall):
            found = logged_call(found, self._find_target)
        if isinstance(found, Skipped):
            self.skipped[found.reason] += 1
            self.unread += found.may_hold_a_call
        elif found.identity and (first := self.entries.get(found.identity)):
            self.skipped[REPEATED.reason] += 1
            self._take_repeat(found, first)
        else:
            self.count += 1
            entry = NumberedCall(self.count, path.name, self.count - calls_before, found)
            self.entries.put(entry, found.send.sent_at, key=found.identity)

    def _take_repeat(self, call: LoggedCall, first: NumberedCall) -> None:
        """A repeat is not counted, but may tell what the first sight of its call did not."""
        if call.session_id != first.call.session_id:
            key = f"{call.identity} in {call.session_id}"
            self.entries.put(
                NumberedCall(0, "", 0, call, inherited=True), call.send.sent_at, key=key
            )
        elif call.ending.answered and not first.call.ending.answered:
            self.entries.put(first._replace(call=call), call.send.sent_at, key=call.identity)
