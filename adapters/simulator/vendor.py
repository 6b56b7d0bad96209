"""One exchange: read and check the request, take the next reply, use the cache, answer."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from warmwire.adapters.clock import FakeClock
from warmwire.adapters.simulator.cache import PrefixCache, SimulatedCache
from warmwire.adapters.simulator.checks import check_size
from warmwire.adapters.simulator.delivery import go_dead, send_events, send_whole
from warmwire.adapters.simulator.dialects import WireFormat, dialect_at
from warmwire.adapters.simulator.errors import REFUSAL_KINDS
from warmwire.adapters.simulator.models import Endpoint, SimulatedModel
from warmwire.adapters.simulator.prompt import Prompt
from warmwire.adapters.simulator.script import (
    Fault,
    Piece,
    ScriptedReply,
    ServedTurn,
    Stop,
    pieces_of,
    within,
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
    """A `Transport` that plays the vendor. Its token counts are estimates."""

    _is_simulated = True

    def __init__(
        self,
        replies: Iterable[ScriptedReply] = (),
        *,
        clock: Clock | None = None,
        cache: SimulatedCache | None = None,
        models: Iterable[SimulatedModel] = (),
    ) -> None:
        if isinstance(replies, str):
            raise TypeError(f"replies must be a list of replies, such as [{replies!r}]")
        self.requests: list[HttpRequest] = []
        # Any, so that a typed test can call `advance` on the default clock.
        self.clock: Any = clock or FakeClock()
        self._cache = PrefixCache(cache or SimulatedCache())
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
        it. The cache still follows `clock`, which stands still unless you pass a real one.
        """
        from warmwire.adapters.simulator.listener import Listener

        return Listener(self, port)

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        """Answer a request as the real vendor would, with the script's next reply."""
        self.requests.append(request)
        self._served += 1
        response = await self._respond(request, f"sim{self._served:06d}")
        # Let other tasks run, as a real round trip does.
        await asyncio.sleep(0)
        yield response

    async def _respond(self, request: HttpRequest, serial: str) -> HttpResponse:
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
                await go_dead(reply.kind, self.clock, request.timeouts, started=False)

        now = self.clock.now()
        use = self._cache.use(url.netloc + url.path, prompt, now)
        pieces, stop = _output(reply, prompt, serial)
        reported = Rejection(fault) if fault in REFUSAL_KINDS else None
        turn = ServedTurn(serial, int(now), prompt, use, pieces, stop, reported)
        if prompt.stream:
            body = send_events(dialect.events(turn), fault, self.clock, request.timeouts)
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


def _output(
    reply: Sequence[Piece] | Fault, prompt: Prompt, serial: str
) -> tuple[Sequence[Piece], Stop]:
    if not isinstance(reply, Fault):
        return within(prompt.limit, reply)
    pieces = pieces_of(reply.after or "")
    if reply.kind == "malformed_tool_args":
        name = prompt.forced_tool or next(iter(prompt.tools), "tool")
        return [*pieces, Piece("call", '{"path": oops}', f"call_{serial}", name)], "tool"
    return pieces, "broken" if prompt.stream else "end"


def _whole(
    dialect: WireFormat, status: int, payload: Json, serial: str, retry_after: float | None = None
) -> HttpResponse:
    headers = {"content-type": "application/json", dialect.id_header: f"req_{serial}"}
    if retry_after is not None:
        headers["retry-after"] = f"{retry_after:g}"
    return HttpResponse(status, headers, send_whole(payload))
