"""What all the calls of one client share."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from warmwire.adapters.calls.tracking import CacheTracker
from warmwire.domain.request import CacheMode
from warmwire.domain.result import Chunk
from warmwire.domain.retry import RetryPolicy
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.stream import Stream
from warmwire.ports.tracer import Tracer
from warmwire.ports.transport import Timeouts, Transport


@dataclass(frozen=True, slots=True, kw_only=True)
class Runtime:
    """A client's ports and policies, and the streams that it has open."""

    transport: Transport
    tracker: CacheTracker
    clock: Clock
    events: EventSink
    tracer: Tracer
    retries: RetryPolicy
    timeouts: Timeouts
    default_cache: CacheMode
    open_streams: WeakKeyDictionary[Stream, AsyncGenerator[Chunk, None]] = field(
        default_factory=WeakKeyDictionary
    )

    async def aclose(self) -> None:
        # Left to the loop's own shutdown, a stream's layers would all be closed at once.
        for chunks in list(self.open_streams.values()):
            with suppress(RuntimeError):  # Another task is reading it, and ends it itself.
                await chunks.aclose()
