"""What all the calls of one client share, and how they are brought to an end together."""

import asyncio
from typing import Protocol

from msgspec import Struct, field

from warmwire.adapters.calls.lessons import LessonBook
from warmwire.adapters.calls.outages import Outages
from warmwire.adapters.calls.shared_writes import SharedWrites
from warmwire.adapters.calls.targets import PinnedTargets
from warmwire.adapters.calls.tracking import SessionState
from warmwire.adapters.codec.request import Memo
from warmwire.domain.request import CacheMode, Request, Tier
from warmwire.domain.retry import RetryPolicy
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.tracer import Tracer
from warmwire.ports.transport import Timeouts, Transport

CLOSED = "the client is closed"
_UNWINDING_WAIT = 2.0
# What automatic keep-warm may hold of requests, over all sessions and tenants.
_WARM_BYTES = 256 << 20


class Work(Protocol):
    """A call or a keep-warm that is under way."""

    async def interrupt(self) -> None:
        """End it now, with what it has used counted."""


class Pause(Protocol):
    """An automatic keep-warm, which holds `size` bytes of its request."""

    size: int

    def stop(self) -> None:
        """Send no more refreshes."""


class UnderWay:
    """All the work that a client has begun and not finished."""

    def __init__(self) -> None:
        self.closed = False
        self.work: set[Work] = set()
        # Things that need saying only once, such as why a model cannot be kept warm.
        self.reported: set[tuple[str, str]] = set()
        self._pauses: dict[str, Pause] = {}
        self._held = 0

    def check_open(self) -> None:
        if self.closed:
            raise RuntimeError(CLOSED)

    def begin_pause(self, session_key: str, pause: Pause) -> list[Pause]:
        """Gives the oldest pauses, if they had to go to make room."""
        self.end_pause(session_key)
        self._pauses[session_key] = pause
        self._held += pause.size
        dropped = []
        while self._held > _WARM_BYTES:
            oldest = next(iter(self._pauses))
            dropped.append(self._pauses[oldest])
            self.end_pause(oldest)
        return dropped

    def end_pause(self, session_key: str, only: Pause | None = None) -> None:
        pause = self._pauses.get(session_key)
        if pause and only in (None, pause):
            del self._pauses[session_key]
            self._held -= pause.size
            pause.stop()

    async def aclose(self) -> None:
        self.closed = True
        if endings := [asyncio.create_task(work.interrupt()) for work in self.work]:
            # A provider of the application's own may take no notice of being cancelled.
            _, late = await asyncio.wait(endings, timeout=_UNWINDING_WAIT)
            for ending in late:
                ending.cancel()


class Runtime(Struct, frozen=True, kw_only=True):
    """What all of a client's tenants share: its ports, policies and bounded memories."""

    transport: Transport
    targets: PinnedTargets
    sessions: SessionState
    lessons: LessonBook
    outages: Outages
    writes: SharedWrites
    clock: Clock
    events: EventSink
    tracer: Tracer
    retries: RetryPolicy
    timeouts: Timeouts
    default_cache: CacheMode
    memo: Memo
    keep_warm: bool
    tier: Tier | None
    cache_diagnostics: bool
    under_way: UnderWay = field(default_factory=UnderWay)

    def keeps_warm(self, request: Request) -> bool:
        return self.keep_warm if request.keep_warm is None else request.keep_warm

    async def aclose(self) -> None:
        await self.under_way.aclose()
