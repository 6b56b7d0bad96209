"""Reads the files that were asked for, and puts their calls in the order of time."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from warmwire.adapters.observe.logs import formats
from warmwire.adapters.observe.logs.call import REPEATED, FindTarget, LoggedCall, Skipped
from warmwire.adapters.observe.logs.nesting import Nesting, TooDeepError
from warmwire.adapters.observe.logs.shelf import Shelf
from warmwire.adapters.recording import file as recordings
from warmwire.adapters.recording.replay import decoded
from warmwire.cli import display
from warmwire.cli.explain.page import number_of
from warmwire.cli.explain.targets import Targets
from warmwire.domain.errors import ConfigError
from warmwire.domain.history.storage import DEPTH_LIMIT

_KNOWN = (
    "the known formats are Claude Code transcripts, claude-trace JSON Lines, HAR "
    "and warmwire recordings, in UTF-8"
)
# Recorded requests that name no session are read as one conversation.
_UNNAMED = "(no session_id)"


class Entry(NamedTuple):
    """A call with its place: `number` counts through all the files, in their own order.

    An `inherited` call was made in another session, which this one resumes. It has no number.
    """

    number: int
    file: str
    number_in_file: int
    call: LoggedCall
    inherited: bool = False


class Sources:
    """The calls in some files, and a count of all that was read and passed over."""

    def __init__(self) -> None:
        self._closer = ExitStack()
        self.entries: Shelf[Entry] = self._closer.enter_context(closing(Shelf()))
        self.count = 0
        self.files: dict[Path, formats.Format] = {}
        self.other_files = 0
        self.deep_files = 0
        # How many of the things that were passed over may have been calls.
        self.unread = 0
        self.skipped: Counter[str] = Counter()
        self.targets = self._closer.enter_context(closing(Targets()))

    @property
    def are_recordings(self) -> bool:
        return all(format is RECORDING for format in self.files.values())

    def read(self, paths: Sequence[Path]) -> None:
        """A file that was named must be a log. In a folder, the others are passed over."""
        files = self._files_in(paths)
        size = sum(stored.stat().st_size for stored in files.values())
        with display.progress("Reading", size) as advance:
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
            noun = "item" if formats.HAR in self.files.values() else "line"
            reasons = ", ".join(f"{count:,} {why}" for why, count in self.skipped.most_common())
            why = f": {reasons}" if len(self.skipped) > 1 else f" {next(iter(self.skipped))}"
            clauses.append(f"skipped {number_of(total, noun)}{why}")
        if self.other_files:
            clauses.append(f"skipped {number_of(self.other_files, 'file')} of no known format")
        if self.deep_files:
            clauses.append(f"skipped {number_of(self.deep_files, 'file')} {DEPTH_LIMIT}")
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

    def _open(self, path: Path, file: BinaryIO, *, named: bool) -> Iterable[LoggedCall | Skipped]:
        try:
            format = formats.format_of(file, RECORDING)
            if format is RECORDING:
                file.seek(0)
                if not Nesting().allows(file.read()):
                    raise TooDeepError
        except TooDeepError:
            if named:
                raise ConfigError(f"{path} holds JSON that is {DEPTH_LIMIT}; {_KNOWN}") from None
            self.deep_files += 1
            self.unread += 1
            return ()
        if format is None:
            if named:
                raise ConfigError(f"{path} is not a readable recording or log; {_KNOWN}")
            self.other_files += 1
            return ()
        self.files[path] = format
        file.seek(0)
        return format.read(file, file.name, self.targets)

    def _take(self, found: LoggedCall | Skipped, path: Path, calls_before: int) -> None:
        if isinstance(found, Skipped):
            self.skipped[found.reason] += 1
            self.unread += found.may_hold_a_call
        elif found.identity and (first := self.entries.get(found.identity)):
            self.skipped[REPEATED.reason] += 1
            self._take_repeat(found, first)
        else:
            self.count += 1
            entry = Entry(self.count, path.name, self.count - calls_before, found)
            self.entries.put(entry, found.send.sent_at, key=found.identity)

    def _take_repeat(self, call: LoggedCall, first: Entry) -> None:
        """A repeat is not counted, but may tell what the first sight of its call did not."""
        if call.session_id != first.call.session_id:
            key = f"{call.identity} in {call.session_id}"
            self.entries.put(Entry(0, "", 0, call, inherited=True), call.send.sent_at, key=key)
        elif call.ending.answered and not first.call.ending.answered:
            self.entries.put(first._replace(call=call), call.send.sent_at, key=call.identity)


def _read_recording(_file: BinaryIO, name: str, _find: FindTarget) -> Iterator[LoggedCall]:
    """A recording holds its own vendor records and prices."""
    exchanges = recordings.read(name)
    kept_warm = _sessions_kept_warm(exchanges)
    for number, exchange in enumerate(exchanges):
        encoded, outcome = decoded(exchange)
        error, warm = outcome.error, exchange.request["session_id"] in kept_warm
        yield LoggedCall(
            send=replace(
                encoded.send, id=f"{name}:{number}", sent_at=exchange.sent_at, keep_warm=warm
            ),
            ending=outcome.ending,
            ended_at=exchange.sent_at + exchange.response.ended_at,
            session_id=exchange.request["session_id"] or _UNNAMED,
            error=error.kind if error else None,
            complaint=str(error or ""),
            declared=exchange.declared,
        )


def _sessions_kept_warm(exchanges: list[recordings.RecordedExchange]) -> set[str | None]:
    """A recording does not hold `keep_warm=True`. It shows as a refresh in every long pause."""
    latest: dict[str | None, recordings.RecordedExchange] = {}
    refreshed, left_to_expire = set(), set()
    for exchange in sorted(exchanges, key=lambda one: one.sent_at):
        session = exchange.request["session_id"]
        if exchange.refresh:
            refreshed.add(session)
        elif (last := latest.get(session)) and not last.refresh:
            lifetime = last.vendor.cache.lifetime_for(last.cache)
            if lifetime and exchange.sent_at - last.sent_at > lifetime:
                left_to_expire.add(session)
        latest[session] = exchange
    return refreshed - left_to_expire


RECORDING = formats.Format("warmwire recording", _read_recording)
