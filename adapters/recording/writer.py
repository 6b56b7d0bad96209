"""Adds exchanges to a recording, so that no failure costs one that is already saved."""

import os
import sys
import weakref
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path

from warmwire.adapters.recording.file import CLOSING, OPENING, read
from warmwire.domain.errors import ConfigError

_PRIVATE = 0o600


def open_private(path: str | os.PathLike[str], flags: int) -> int:
    """An `opener` that makes a missing file, for its owner alone."""
    return os.open(path, flags | os.O_CREAT, _PRIVATE)


class RecordingWriter:
    """The one writer of a recording. It holds a lock until it closes, or its process ends."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        # Where the last exchange ends, or 0 while the file still holds an older recording.
        self._end = 0
        with ExitStack() as unless_claimed:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                if self.path.exists() and not self.path.is_file():
                    raise ConfigError("it is not a regular file")
                self._file = unless_claimed.enter_context(FileIO(path, "r+", opener=open_private))
                self._claim()
            except (OSError, ConfigError) as error:
                reason = error.strerror if isinstance(error, OSError) else error
                raise ConfigError(f"{self.path} cannot be written: {reason}") from None
            self._close_file = weakref.finalize(self, unless_claimed.pop_all().close)

    def close(self) -> None:
        _unlock(self._file)
        self._close_file()

    def _claim(self) -> None:
        if not _lock(self._file):
            raise ConfigError("it is in use by another recorder; close that, or use another path")
        if not self.path.read_bytes().strip():
            _write_end(self._file, 0, OPENING + CLOSING)
        read(self.path)  # It refuses whatever is no recording.
        with suppress(OSError):  # Some file systems have no modes.
            self.path.chmod(_PRIVATE)

    def append(self, exchange: bytes) -> None:
        """Add an exchange. The first one takes the place of the older recording."""
        file = self._file
        addition = (b",\n" if self._end else OPENING + b"\n") + exchange
        if not self._end:
            _make_room(file, len(addition) + len(CLOSING))
        try:
            _write_end(file, self._end, addition + CLOSING)
        except OSError:
            with suppress(OSError):  # A file without its closing can still be read.
                _write_end(file, self._end, CLOSING if self._end else OPENING + CLOSING)
            raise
        self._end += len(addition)


def _write_end(file: FileIO, start: int, data: bytes) -> None:
    """It cuts first, so that at any moment the file is the beginning of a whole recording."""
    file.truncate(start)
    file.seek(start)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def _make_room(file: FileIO, size: int) -> None:
    """Meet a full disk while the older recording is still whole. JSON may end in spaces."""
    held = file.seek(0, os.SEEK_END)
    try:
        _write_end(file, held, b" " * (size - held))
    except OSError:
        file.truncate(held)
        raise


if sys.platform == "win32":
    import msvcrt

    # Windows keeps readers out of a locked range, so the lock lies far beyond the file's end.
    _LOCKED_BYTE = 1 << 40

    def _lock(file: FileIO) -> bool:
        file.seek(_LOCKED_BYTE)
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def _unlock(file: FileIO) -> None:
        file.seek(_LOCKED_BYTE)
        msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(file: FileIO) -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # A file system that has no locks can still take a recording.
            return not isinstance(error, BlockingIOError)
        return True

    def _unlock(file: FileIO) -> None:
        # Closing is not enough where a forked child has inherited the file.
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_UN)
