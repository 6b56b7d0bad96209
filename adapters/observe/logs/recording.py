"""warmwire's own recordings, which hold their vendor records and prices."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from warmwire.adapters.observe.logs.call import Clue, FindTarget, LogFormat, LoggedCall, Skipped
from warmwire.adapters.observe.logs.nesting import Nesting, TooDeepError
from warmwire.adapters.recording import file as recordings
from warmwire.adapters.recording.replay import decoded

_OPENING = re.compile(rb'\W*format"\s*:\s*"warmwire\.recording"')
# Unlike any other log, a recording is read whole.
_LARGEST = 512 << 20
_TOO_LARGE = Skipped("that is a recording of more than 512 MiB")


def _recognises(clue: Clue) -> bool:
    if isinstance(clue, bytes):
        # Without its zero bytes, the name also shows in a file that was saved again as UTF-16.
        return bool(_OPENING.match(clue.replace(b"\0", b"")))
    return clue == ("exchanges", "body_digest")


def _read(file: BinaryIO, name: str, _find: FindTarget) -> Iterator[LoggedCall | Skipped]:
    if os.fstat(file.fileno()).st_size > _LARGEST:
        return iter([_TOO_LARGE])
    if not Nesting().allows(file.read()):
        raise TooDeepError
    exchanges = recordings.read(name)
    kept_warm = _sessions_kept_warm(exchanges)
    return (
        _call(exchange, f"{name}:{number}", exchange.request["session_id"] in kept_warm)
        for number, exchange in enumerate(exchanges)
    )


def _call(exchange: recordings.RecordedExchange, id: str, kept_warm: bool) -> LoggedCall:
    encoded, outcome = decoded(exchange)
    return LoggedCall(
        send=replace(encoded.send, id=id, sent_at=exchange.sent_at, keep_warm=kept_warm),
        ending=outcome.ending,
        ended_at=exchange.sent_at + exchange.response.ended_at,
        session_id=exchange.request["session_id"] or None,
        reply=outcome.result.message if outcome.result else None,
        error=outcome.error.kind if outcome.error else None,
        complaint=str(outcome.error or ""),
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


FORMAT = LogFormat("warmwire recording", _recognises, _read, is_by_line=False, lists_turns=True)
