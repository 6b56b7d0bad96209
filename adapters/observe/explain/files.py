"""Reads the files that were asked for, and puts their calls in the order of time."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO

from warmwire.adapters.observe.explain.counted import CountedCalls, NumberedCall
from warmwire.adapters.observe.explain.on_disk import SortedOnDisk
from warmwire.adapters.observe.logs.call import (
    REPEATED,
    CountedCall,
    FindTarget,
    LogFormat,
    LoggedCall,
    Skipped,
)
from warmwire.adapters.observe.logs.formats import FORMAT_NAMES, format_of
from warmwire.adapters.observe.logs.nesting import TooDeepError
from warmwire.domain.errors import ConfigError
from warmwire.domain.history.storage import DEPTH_LIMIT
from warmwire.domain.text import counted

# Begins a stage of the work, given its name and its size, and gives a function that advances it.
ShowProgress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]

_KNOWN = f"the known formats are {FORMAT_NAMES}, in UTF-8"
_LIVE = LogFormat("live traffic", lambda clue: False, lambda *_: iter(()))
_CALLS_IN_A_STEP = 64


def no_progress(stage: str, size: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda amount: None)


class LogFiles:
    """The calls in some files, and a count of all that was read and passed over."""

    def __init__(self) -> None:
        self._closer = ExitStack()
        self.logged: SortedOnDisk[NumberedCall[LoggedCall]] = SortedOnDisk()
        self.counted = CountedCalls()
        self._closer.enter_context(closing(self.logged))
        self._closer.enter_context(closing(self.counted))
        self.count = 0
        self.files: list[tuple[Path, LogFormat]] = []
        self.other_files = 0
        self.deep_files = 0
        self.locked_files = 0
        # How many of the things that were passed over may have been calls.
        self.unread = 0
        self.skipped: Counter[str] = Counter()

    def read(
        self, paths: Sequence[Path], find_target: FindTarget, progress: ShowProgress, *, named: bool
    ) -> None:
        """A file that was `named` must be a log. In a folder, the others are passed over."""
        seen: set[object] = set()
        files = list(self._files_in(paths, seen))
        must_be_logs = set(paths if named else ())
        with progress("Reading", sum(stored.stat().st_size for _, stored in files)) as advance:
            while files:
                known = len(self.files)
                for path, stored in files:
                    self._read_file(path, stored, find_target, advance, path in must_be_logs)
                more = (found for path, one in self.files[known:] for found in one.companions(path))
                files = list(self._files_in(filter(os.path.exists, more), seen))
        if not self.count:
            place = paths[0] if len(paths) == 1 else "what was " + ("given" if named else "found")
            told = self.files or self.deep_files or self.locked_files
            why = "; ".join(self.omissions()) if told else _KNOWN
            raise ConfigError(f"{place} holds no model call{'; ' if why else ''}{why}")

    def take_all(self, calls: Iterable[LoggedCall], name: str) -> None:
        """Take calls that are already at hand, as if from a file of this name."""
        self.files.append((Path(name), _LIVE))
        for call in calls:
            self._take(call, 0)

    def omissions(self) -> list[str]:
        """What was passed over, in a clause each."""
        clauses = []
        if total := self.skipped.total():
            noun = "line" if all(one.is_by_line for _, one in self.files) else "item"
            reasons = ", ".join(f"{count:,} {why}" for why, count in self.skipped.most_common())
            why = f": {reasons}" if len(self.skipped) > 1 else f" {next(iter(self.skipped))}"
            clauses.append(f"skipped {counted(total, noun)}{why}")
        if self.other_files:
            clauses.append(f"skipped {counted(self.other_files, 'file')} of no known format")
        if self.deep_files:
            clauses.append(f"skipped {counted(self.deep_files, 'file')} {DEPTH_LIMIT}")
        if self.locked_files:
            clauses.append(f"skipped {counted(self.locked_files, 'file')} that could not be opened")
        return clauses

    def close(self) -> None:
        self._closer.close()

    def _files_in(self, paths: Iterable[Path], seen: set[object]) -> Iterator[tuple[Path, Path]]:
        """Each file once, however many ways lead to it, with the place to read it from."""
        for path in paths:
            if not path.exists():
                raise ConfigError(f"{path} cannot be read: No such file or directory")
            for file in files_under(path) if path.is_dir() else [path]:
                status = file.stat()
                # Some file systems number no files.
                if (real := (status.st_dev, status.st_ino or file.resolve())) not in seen:
                    seen.add(real)
                    yield file, file if S_ISREG(status.st_mode) else self._saved(file)

    def _saved(self, pipe: Path) -> Path:
        """A pipe can be read only once, and telling its format takes a first look."""
        copy = Path(self._closer.enter_context(tempfile.TemporaryDirectory()), pipe.name)
        with pipe.open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        return copy

    def _read_file(
        self,
        path: Path,
        stored: Path,
        find_target: FindTarget,
        advance: Callable[[int], None],
        named: bool,
    ) -> None:
        try:
            file = stored.open("rb")
        except OSError:
            if named:
                raise
            self.locked_files += 1
            self.unread += 1
            return
        with file:
            done, before = 0, self.count
            for number, found in enumerate(self._open(path, file, find_target, named=named), 1):
                self._take(found, before)
                if not number % _CALLS_IN_A_STEP:
                    advance(file.tell() - done)
                    done = file.tell()
            advance(os.fstat(file.fileno()).st_size - done)

    def _open(
        self, path: Path, file: BinaryIO, find_target: FindTarget, *, named: bool
    ) -> Iterable[LoggedCall | CountedCall | Skipped]:
        try:
            if format := format_of(file):
                file.seek(0)
                found = format.read(file, file.name, find_target)
                self.files.append((path, format))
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

    def _take(self, found: LoggedCall | CountedCall | Skipped, calls_before: int) -> None:
        if isinstance(found, Skipped):
            self.skipped[found.reason] += 1
            self.unread += found.may_hold_a_call
            return
        place = self.count + 1, len(self.files) - 1, self.count + 1 - calls_before
        if isinstance(found, CountedCall):
            is_new = self.counted.add(NumberedCall(*place, found))
        else:
            is_new = self._keep(NumberedCall(*place, found))
        if is_new:
            self.count += 1
        else:
            self.skipped[REPEATED.reason] += 1

    def _keep(self, entry: NumberedCall[LoggedCall]) -> bool:
        """Whether the call is new. A repeat may still tell what the first sight of it did not."""
        call = entry.call
        if not (call.identity and (first := self.logged.get(call.identity))):
            self.logged.put(entry, call.send.sent_at, key=call.identity)
            return True
        if call.ending.answered and not first.call.ending.answered:
            first.call = call
            self.logged.put(first, call.send.sent_at, key=call.identity)
        return False


def files_under(folder: Path) -> list[Path]:
    """At any depth, in order. A session's own file comes before its folder of sub-agents."""
    found = (f"{root}{os.sep}{name}" for root, _, names in os.walk(folder) for name in names)
    return [Path(name) for name in sorted(found) if os.path.isfile(name)]
