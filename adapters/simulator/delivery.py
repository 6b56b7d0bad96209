"""Putting a reply on the wire, and the ways a connection can fail while it goes."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import NoReturn

import msgspec

from warmwire.adapters.simulator.shapes import Json
from warmwire.domain.errors import (
    HeaderTimeoutError,
    ProviderConnectionError,
    StreamStallError,
    TotalTimeoutError,
    TruncatedError,
)
from warmwire.ports.clock import Clock
from warmwire.ports.transport import Timeouts


async def send_whole(payload: Json, fault: str | None = None) -> AsyncIterator[bytes]:
    data = msgspec.json.encode(payload)
    if fault == "truncated":
        yield data[: len(data) // 2]
        raise TruncatedError("The connection closed before the whole body arrived (simulated)")
    yield b"<html>Bad gateway</html>" if fault == "malformed_response" else data


async def send_events(
    events: Iterable[Json | str], fault: str | None, clock: Clock, timeouts: Timeouts
) -> AsyncIterator[bytes]:
    for event in events:
        if isinstance(event, str):
            yield b"data: %b\n\n" % event.encode()
        else:
            name = b"event: %b\n" % event["type"].encode() if "type" in event else b""
            yield b"%bdata: %b\n\n" % (name, msgspec.json.encode(event))
    if fault == "malformed_response":
        yield b"data: <html>Bad gateway</html>\n\n"
    elif fault in ("connection", "stall"):
        await go_dead(fault, clock, timeouts, started=True)


async def hold_back(seconds: float, clock: Clock, timeouts: Timeouts, *, waited: float = 0) -> None:
    """Send nothing for a while. The request's timers have run for `waited`, and may fire first."""
    if any(0 < limit < waited + seconds for limit in (timeouts.header, timeouts.total)):
        await go_dead("stall", clock, timeouts, started=False, waited=waited)
    # Even with no wait, other tasks run, as they do during a real round trip.
    await (clock.sleep(seconds) if seconds else asyncio.sleep(0))


async def go_dead(
    fault: str, clock: Clock, timeouts: Timeouts, *, started: bool, waited: float = 0
) -> NoReturn:
    """Drop the connection, or stay silent until the first of the request's timers fires."""
    if fault == "connection":
        raise ProviderConnectionError("The connection was reset (simulated)")
    idle = (timeouts.stall, StreamStallError) if started else (timeouts.header, HeaderTimeoutError)
    timers = [timer for timer in (idle, (timeouts.total, TotalTimeoutError)) if timer[0]]
    if not timers:
        await asyncio.Event().wait()
    seconds, error = min(timers, key=lambda timer: timer[0])
    await clock.sleep(seconds - waited)
    raise error(f"The vendor sent nothing for {seconds:g} s (simulated)")
