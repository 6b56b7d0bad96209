"""Reads the files that were asked for, and puts their calls in the order of time."""

import asyncio
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import urlsplit

from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.dialects.dialect import Dialect
from warmwire.adapters.codec.foreign import vendor_at
from warmwire.adapters.codec.target import Target, target_for
from warmwire.adapters.logs import formats
from warmwire.adapters.logs.call import REPEATED, FindTarget, LoggedCall, Skipped
from warmwire.adapters.logs.shelf import Shelf
from warmwire.adapters.recording import file as recordings
from warmwire.adapters.recording.replay import decoded
from warmwire.cli import display
from warmwire.containers.live import Container
from warmwire.domain.cache.send import ending_of
from warmwire.domain.errors import ConfigError, ProviderError
from warmwire.domain.models import ModelFacts
from warmwire.domain.text import counted

_KNOWN = (
    "the known formats are Claude Code transcripts, claude-trace JSON Lines, HAR "
    "and warmwire recordings, in UTF-8"
)
# Recorded requests that name no session are read as one conversation.
_UNNAMED = "(no session_id)"


class Entry(NamedTuple):
    """A call with its place: `number` counts through all the files, in their own order."""

    number: int
    file: str
    number_in_file: int
    call: LoggedCall


class Sources:
    """The calls in some files, and a count of all that was read and passed over."""

    def __init__(self) -> None:
        self.entries: Shelf[Entry] = Shelf()
        self.count = 0
        self.files: dict[Path, formats.Format] = {}
        self.other_files = 0
        self.skipped: Counter[str] = Counter()
        self._targets = _Targets()

    @property
    def are_recordings(self) -> bool:
        return all(format is RECORDING for format in self.files.values())

    def read(self, paths: Sequence[Path]) -> None:
        """A file that was named must be a log. In a folder, the others are passed over."""
        files = _files_in(paths)
        with display.progress("Reading", sum(path.stat().st_size for path in files)) as advance:
            for path in files:
                with path.open("rb") as file:
                    done, before = 0, self.count
                    for found in self._open(path, file, named=path in paths):
                        self._take(found, path, before)
                        advance(file.tell() - done)
                        done = file.tell()
                advance(path.stat().st_size - done)
        if not self.count:
            place = paths[0] if len(paths) == 1 else "what was given"
            why = "; ".join(self.omissions()) if self.files else _KNOWN
            raise ConfigError(f"{place} holds no model call{'; ' if why else ''}{why}")

    def omissions(self) -> list[str]:
        """What was passed over, in a clause each."""
        clauses = []
        if total := self.skipped.total():
            reasons = ", ".join(f"{count:,} {why}" for why, count in self.skipped.most_common())
            lines = "line" if formats.HAR not in self.files.values() else "item"
            clauses.append(f"skipped {counted(total, lines)}: {reasons}")
        if self.other_files:
            clauses.append(f"skipped {counted(self.other_files, 'file')} of no known format")
        return clauses

    def close(self) -> None:
        self.entries.close()
        self._targets.close()

    def _open(self, path: Path, file: BinaryIO, *, named: bool) -> Iterable[LoggedCall | Skipped]:
        if (format := formats.format_of(file, RECORDING)) is None:
            if named:
                raise ConfigError(f"{path} is not a readable recording or log; {_KNOWN}")
            self.other_files += 1
            return ()
        self.files[path] = format
        file.seek(0)
        return format.read(file, str(path), self._targets)

    def _take(self, found: LoggedCall | Skipped, path: Path, calls_before: int) -> None:
        if isinstance(found, Skipped):
            self.skipped[found.reason] += 1
        elif found.identity and self.entries.get(found.identity):
            self.skipped[REPEATED.reason] += 1
        else:
            self.count += 1
            entry = Entry(self.count, path.name, self.count - calls_before, found)
            self.entries.put(entry, found.send.sent_at, key=found.identity)


def _files_in(paths: Sequence[Path]) -> list[Path]:
    """Each file once, however many ways lead to it."""
    files: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise ConfigError(f"{path} cannot be read: No such file or directory")
        if not (path.is_file() or path.is_dir()):
            raise ConfigError(f"{path} cannot be read: it is not a file or folder; save it to one")
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _read_recording(_file: BinaryIO, name: str, _find: FindTarget) -> Iterator[LoggedCall]:
    """A recording holds its own vendor records and prices."""
    for number, exchange in enumerate(recordings.read(name)):
        encoded, outcome = decoded(exchange)
        error = outcome if isinstance(outcome, ProviderError) else None
        result = outcome.partial if isinstance(outcome, ProviderError) else outcome
        yield LoggedCall(
            send=encoded.as_send(f"{name}:{number}", exchange.sent_at),
            ending=ending_of("failed" if error else "done", result),
            ended_at=exchange.sent_at + exchange.response.ended_at,
            session_id=exchange.request["session_id"] or _UNNAMED,
            error=error.kind if error else None,
            complaint=str(error or ""),
            declared=exchange.declared,
        )


RECORDING = formats.Format("warmwire recording", _read_recording)


class _Targets:
    """Finds each model's cache rules and prices, in the usual settings and catalogue."""

    def __init__(self) -> None:
        self._container = Container()
        self._runner = asyncio.Runner()
        self._find = lru_cache(1024)(self._look_up)

    def __call__(self, url: str, dialect: Dialect, model: str) -> Target:
        return self._find(urlsplit(url)._replace(query="").geturl(), dialect.name, model)

    def close(self) -> None:
        async def close_container() -> None:
            await self._container.aclose()

        with self._runner:
            self._runner.run(close_container())

    def _look_up(self, url: str, dialect: str, model: str) -> Target:
        vendor = vendor_at(url, DIALECTS[dialect], model, self._container.vendors())
        return target_for(vendor, DIALECTS, model, self._runner.run(self._facts(vendor.id, model)))

    async def _facts(self, vendor: str, model: str) -> ModelFacts | None:
        if isinstance(source := self._container.catalog(), ModelsDevCatalog):
            # Unlike a call, a report can wait for the catalogue to arrive.
            await source.names(vendor)
        return await self._container.client().catalog.model(vendor, model)
