"""Records over an older recording, so that a run that goes wrong does not cost it.

The older one stays until a reply as good as its best has come. From then on a copy of it lies
beside the file, until the run has ended well.
"""

from contextlib import suppress
from enum import IntEnum

from warmwire.adapters.codec.request import Encoded
from warmwire.adapters.events import logger
from warmwire.adapters.recording import file
from warmwire.adapters.recording.replay import decoded, outcome_of
from warmwire.adapters.recording.writer import RecordingWriter, open_private
from warmwire.domain.errors import ConfigError, ProviderError


class _Worth(IntEnum):
    FAILURE = 0
    # A token count, or the beginning of a reply.
    SOMETHING = 1
    REPLY = 2


class Rerecording:
    """One run's exchanges on their way to `writer`, whose file may hold an older recording."""

    def __init__(self, writer: RecordingWriter) -> None:
        self._writer = writer
        self._copy = writer.path.with_name(f"{writer.path.name}.bak")
        self._to_match = _best_of(file.read(writer.path, with_counts=True))
        self._waiting: list[bytes] = []
        self._has_copy = self._last_failed = False

    def add(self, exchange: file.RecordedExchange, encoded: Encoded, text: bytes) -> None:
        self._last_failed = True
        if self._to_match:
            if _worth(exchange, encoded) < self._to_match:
                self._waiting.append(text)
                return
            self._keep_a_copy()
        self._writer.append(b",\n".join([*self._waiting, text]))
        self._to_match, self._waiting = _Worth.FAILURE, []
        self._last_failed = not _was_answered(exchange)

    def close(self, *, crashed: bool) -> None:
        path = self._writer.path
        if self._waiting:
            logger.warning("No good reply came, so %s is kept; delete it to record failures", path)
        if self._has_copy and (crashed or self._last_failed):
            logger.warning("The run failed, so what %s held is kept in %s", path, self._copy)
        elif self._has_copy:
            with suppress(OSError):
                self._copy.unlink()
        self._writer.close()

    def _keep_a_copy(self) -> None:
        """A copy that is there already is from before a run that failed, and so is worth more."""
        if not self._copy.exists():
            try:
                with open(self._copy, "xb", opener=open_private) as copy:
                    copy.write(self._writer.path.read_bytes())
            except OSError:
                self._copy.unlink(missing_ok=True)
                raise
        with suppress(ConfigError):  # Any other file of that name is not ours to delete.
            self._has_copy = bool(file.read(self._copy, with_counts=True))


def _best_of(exchanges: list[file.RecordedExchange]) -> _Worth:
    if any(_worth(exchange) is _Worth.REPLY for exchange in exchanges):
        return _Worth.REPLY
    return _Worth(any(map(_was_answered, exchanges)))


def _worth(exchange: file.RecordedExchange, encoded: Encoded | None = None) -> _Worth:
    """A status of 200 does not tell, as a stream may end in an error."""
    if exchange.counting or not _was_answered(exchange):
        return _Worth(_was_answered(exchange))
    try:
        outcome = (
            outcome_of(encoded, exchange.response, exchange.sent_at)
            if encoded
            else decoded(exchange)[1]
        )
    except (ConfigError, ProviderError):
        return _Worth.REPLY  # It cannot be judged without the application's own dialect.
    return _Worth.SOMETHING if outcome.error else _Worth.REPLY


def _was_answered(exchange: file.RecordedExchange) -> bool:
    return exchange.response.status == 200 and not exchange.response.failure
