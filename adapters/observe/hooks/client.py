"""The request and response hooks that a tap gives to a client."""

import sys
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from warmwire.adapters.observe.hooks.body import BodyCopy, copying_stream
from warmwire.adapters.observe.hooks.guard import HostGuard
from warmwire.adapters.observe.hooks.listener import CallListener, TappedCall
from warmwire.domain.cache.summary import SessionSummary

SESSION_HEADER = "x-warmwire-session"
LIBRARIES = ("httpx", "httpx2")


@dataclass(frozen=True, slots=True)
class _Unanswered:
    """A request whose response has not begun. No hook tells if it never does.

    It has failed once its thread or task goes on to something else, or nobody holds it any more.
    """

    request: weakref.ref[Any]
    tapped: weakref.ref[TappedCall]
    fail: Any  # A `weakref.finalize` on the request.


class ClientHooks:
    """Shows a listener the requests and responses of each client that is attached."""

    def __init__(self, listener: CallListener, guard: HostGuard, *, mark: bool) -> None:
        self.listener = listener
        self.guard = guard
        self._mark = mark
        self.clients: weakref.WeakSet[Any] = weakref.WeakSet()
        self._unanswered: ContextVar[_Unanswered | None] = ContextVar("unanswered", default=None)

    def attach(self, client: Any) -> None:
        library = _library_of(client)
        if client in self.clients:
            return
        self.clients.add(client)
        asynchronous = isinstance(client, library.AsyncClient)

        def sending(request: Any) -> None:
            if earlier := self._unanswered.get():
                earlier.fail()
            self._unanswered.set(self.guard.run(self._sending, library, request))

        def answered(response: Any) -> None:
            self.guard.run(self._answered, library, asynchronous, response)

        # Nearest the wire, so that the host's own hooks have changed a request, and read no reply.
        client.event_hooks["request"].append(_awaitable(sending) if asynchronous else sending)
        client.event_hooks["response"].insert(0, _awaitable(answered) if asynchronous else answered)

    def summaries(self) -> dict[str, SessionSummary]:
        return self.guard.run(self.listener.summaries) or {}

    def begin(self, library: ModuleType, request: Any) -> TappedCall | None:
        """The call that a request begins, if it is for a model. It may mark the request."""
        session_id = _take_session_id(request)
        # A body that is streamed can be read only once, and that read is the client's.
        if request.method != "POST" or not isinstance(request.stream, library.ByteStream):
            return None
        mark = self._mark and not _is_signed(request)
        outgoing = self.listener.read(str(request.url), request.read, mark=mark)
        if outgoing is None:
            return None
        if outgoing.marked:
            _replace_body(library, request, outgoing.marked)
        return self.listener.begin(outgoing, session_id, request.headers)

    def follow(
        self, library: ModuleType, asynchronous: bool, tapped: TappedCall, response: Any
    ) -> None:
        """Show `tapped` its response, as the host reads that."""
        if response.has_redirect_location:
            tapped.redirected()
            return
        tapped.answered(response.status_code, response.headers)
        if response.is_stream_consumed:
            tapped.feed(response.content)
            tapped.finish()
            return
        body = BodyCopy(tapped, library, response.headers.get("content-encoding", ""))
        stream = copying_stream(library, asynchronous=asynchronous)
        response.stream = stream(response.stream, body, self.guard)
        # For a response that is dropped without being read or closed.
        weakref.finalize(response, self.guard.run, body.finish, "left")

    def _sending(self, library: ModuleType, request: Any) -> _Unanswered | None:
        if (tapped := self.begin(library, request)) is None:
            return None
        fail = weakref.finalize(request, self.guard.run, tapped.finish)
        return _Unanswered(weakref.ref(request), weakref.ref(tapped), fail)

    def _answered(self, library: ModuleType, asynchronous: bool, response: Any) -> None:
        sent = self._unanswered.get()
        if sent and sent.request() is response.request and (tapped := sent.tapped()):
            self._unanswered.set(None)
            sent.fail.detach()
            self.follow(library, asynchronous, tapped, response)


def _library_of(client: object) -> ModuleType:
    for library in filter(None, map(sys.modules.get, LIBRARIES)):
        if isinstance(client, library.Client | library.AsyncClient):
            return library
    raise TypeError(
        f"attach takes an httpx or httpx2 client, not {type(client).__name__}; "
        "give the client that it returns to the SDK as http_client"
    )


def _awaitable(hook: Callable[[Any], object]) -> Callable[[Any], Any]:
    async def call(message: Any) -> None:
        hook(message)

    return call


def _take_session_id(request: Any) -> str | None:
    """The header's value, which moves to where a redirect keeps it and no server sees it."""
    if SESSION_HEADER in request.headers:
        request.extensions[SESSION_HEADER] = request.headers[SESSION_HEADER]
        if not _is_signed(request):
            del request.headers[SESSION_HEADER]
    return request.extensions.get(SESSION_HEADER) or None


def _is_signed(request: Any) -> bool:
    """Whether an AWS signature covers the body and headers, so that a change would be refused."""
    return str(request.headers.get("authorization")).startswith("AWS4-")


def _replace_body(library: ModuleType, request: Any, body: bytes) -> None:
    headers = request.headers.copy()
    headers["content-length"] = str(len(body))
    marked = library.Request(
        request.method, request.url, headers=headers, content=body, extensions=request.extensions
    )
    # A hook cannot hand over another request, and this one holds its body in more than one place.
    vars(request).update(vars(marked))
