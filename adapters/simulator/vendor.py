"""One exchange: read and check the request, take the next reply, use the cache, answer."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from warmwire.adapters.clock import FakeClock, SystemClock
from warmwire.adapters.simulator.cache import PrefixCache, SimulatedCache
from warmwire.adapters.simulator.checks import check_size
from warmwire.adapters.simulator.delivery import go_dead, hold_back, send_events, send_whole
from warmwire.adapters.simulator.diagnostics import Diagnostics
from warmwire.adapters.simulator.dialects import WireFormat, dialect_at
from warmwire.adapters.simulator.errors import REFUSAL_KINDS
from warmwire.adapters.simulator.models import Endpoint, SimulatedModel
from warmwire.adapters.simulator.prompt import Prompt
from warmwire.adapters.simulator.script import (
    Fault,
    Output,
    Piece,
    ScriptedReply,
    ServedTurn,
    as_asked,
    pieces_of,
)
from warmwire.adapters.simulator.shapes import Json, Rejection, T, reject
from warmwire.ports.clock import Clock
from warmwire.ports.transport import HttpRequest, HttpResponse

if TYPE_CHECKING:
    from warmwire.adapters.simulator.listener import Listener

# Elsewhere, such as on a local server, a request may carry no key.
_KEY_HEADERS = {
    "api.anthropic.com": ("x-api-key", "authorization"),
    "api.openai.com": ("authorization",),
}


class SimulatedVendor:
    """A `Transport` that plays the vendor. Its token counts are estimates.

    A reply begins after `latency` seconds, and only then can what it caches be read. A request on
    the flex tier first queues for `flex_wait` seconds. Both are attributes that a test may change.
    """

    _is_simulated = True

    def __init__(
        self,
        replies: Iterable[ScriptedReply] = (),
        *,
        clock: Clock | None = None,
        cache: SimulatedCache | None = None,
        models: Iterable[SimulatedModel] = (),
        latency: float = 0,
        flex_wait: float = 0,
    ) -> None:
        if isinstance(replies, str):
            raise TypeError(f"replies must be a list of replies, such as [{replies!r}]")
        if min(latency, flex_wait) < 0:
            raise ValueError("latency and flex_wait must be 0 or more seconds")
        self.latency = latency
        self.flex_wait = flex_wait
        self.requests: list[HttpRequest] = []
        # Any, so that a typed test can call `advance` on the default clock.
        self.clock: Any = clock or FakeClock()
        self._cache = PrefixCache(cache or SimulatedCache())
        self._diagnostics = Diagnostics()
        self._script: deque[Sequence[Piece] | Fault] = deque()
        self._models = tuple(models)
        self._served = 0
        self.script(*replies)

    def script(self, *replies: ScriptedReply) -> None:
        """Queue replies, one for each request to come."""
        self._script += [r if isinstance(r, Fault) else pieces_of(r) for r in replies]

    def listen(self, port: int = 0) -> "Listener":
        """Serve HTTP on 127.0.0.1 for a `with` or `async with` block, which gives the root URL.

        Port 0 picks a free one. A `stall` keeps the socket silent, and a `connection` fault closes
        it. Waits take real time, but entries expire by `clock`, which you can `advance`.
        """
        from warmwire.adapters.simulator.listener import Listener

        return Listener(lambda request: self._exchange(request, SystemClock()), port)

    def send(self, request: HttpRequest) -> AbstractAsyncContextManager[HttpResponse]:
        """Answer a request as the real vendor would, with the script's next reply."""
        return self._exchange(request, self.clock)

    @asynccontextmanager
    async def _exchange(self, request: HttpRequest, waits: Clock) -> AsyncIterator[HttpResponse]:
        self.requests.append(request)
        self._served += 1
        response = await self._respond(request, f"sim{self._served:06d}", waits)
        if response.status != 200:
            await hold_back(0, waits, request.timeouts)
        yield response

    async def _respond(self, request: HttpRequest, serial: str, waits: Clock) -> HttpResponse:
        url = urlsplit(request.url)
        dialect = dialect_at(url.path)
        sent_headers = {name.lower(): value for name, value in request.headers.items()}
        endpoint = Endpoint(sent_headers, url.netloc, self._models)
        try:
            _require_key(endpoint)
            if dialect.counter:
                return _whole(dialect, 200, _read(dialect.counter, request, endpoint), serial)
            prompt = _read(dialect.read, request, endpoint)
            check_size(prompt, dialect.over_limit)
        except Rejection as refusal:
            return _whole(dialect, *dialect.error(refusal, serial), serial)

        reply = self._next_reply(prompt, serial)
        fault = reply.kind if isinstance(reply, Fault) else None
        if isinstance(reply, Fault) and (reply.after is None or not prompt.stream):
            if reply.kind in REFUSAL_KINDS:
                status, error = dialect.error(Rejection(reply.kind), serial)
                return _whole(dialect, status, error, serial, reply.retry_after)
            if reply.kind in ("connection", "stall"):
                await go_dead(reply.kind, waits, request.timeouts, started=False)

        if queued := self.flex_wait if prompt.tier == "flex" else 0:
            await hold_back(queued, waits, request.timeouts)
        now = self.clock.now()
        visit = self._cache.visit(url.netloc + url.path, prompt, now)
        await hold_back(self.latency, waits, request.timeouts, waited=queued)
        self._cache.store(visit, now)

        pieces, stop, sequence = _output(reply, prompt, serial)
        diagnosis = self._diagnostics.diagnose(prompt, serial)
        reported = Rejection(fault) if fault in REFUSAL_KINDS else None
        turn = ServedTurn(
            serial, int(now), prompt, visit.use, pieces, stop, reported, sequence, diagnosis
        )
        if prompt.stream:
            body = send_events(dialect.events(turn), fault, waits, request.timeouts)
        else:
            body = send_whole(dialect.whole(turn), fault)
        media_type = "text/event-stream" if prompt.stream else "application/json"
        headers = {"content-type": media_type, dialect.id_header: f"req_{serial}"}
        return HttpResponse(200, headers, body)

    def _next_reply(self, prompt: Prompt, serial: str) -> Sequence[Piece] | Fault:
        if prompt.limit == 0:
            return []
        if self._script:
            return self._script.popleft()
        if prompt.forced_tool:
            return [Piece("call", "{}", f"call_{serial}", prompt.forced_tool)]
        return [Piece("text", "OK")]


def _require_key(endpoint: Endpoint) -> None:
    names = _KEY_HEADERS.get(endpoint.host)
    if names and not any(map(endpoint.headers.get, names)):
        raise Rejection("auth", "No API key was provided.")


def _read(read: Callable[[bytes, Endpoint], T], request: HttpRequest, endpoint: Endpoint) -> T:
    try:
        return read(request.body, endpoint)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        reject(f"The request body is not valid: {error}")


def _output(reply: Sequence[Piece] | Fault, prompt: Prompt, serial: str) -> Output:
    if not isinstance(reply, Fault):
        return as_asked(prompt, reply)
    pieces = pieces_of(reply.after or "")
    if reply.kind == "malformed_tool_args":
        name = prompt.forced_tool or next(iter(prompt.tools), "tool")
        return Output([*pieces, Piece("call", '{"path": oops}', f"call_{serial}", name)], "tool")
    return Output(pieces, "broken" if prompt.stream else "end")


def _whole(
    dialect: WireFormat, status: int, payload: Json, serial: str, retry_after: float | None = None
) -> HttpResponse:
    headers = {"content-type": "application/json", dialect.id_header: f"req_{serial}"}
    if retry_after is not None:
        headers["retry-after"] = f"{retry_after:g}"
    return HttpResponse(status, headers, send_whole(payload))
