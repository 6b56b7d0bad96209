"""Cache verdicts and costs for calls that go through another SDK.

tap = Tap()
client = anthropic.AsyncAnthropic(http_client=tap.attach(anthropic.DefaultAsyncHttpxClient()))

Or for every client of the process, whoever makes it: `with install() as tap: ...`
"""

import operator
from collections.abc import Callable
from typing import TypeVar

from warmwire.adapters.observe.hooks import everywhere
from warmwire.containers.live import Container
from warmwire.containers.observe import tap_hooks
from warmwire.containers.settings import Settings
from warmwire.domain.cache.summary import SessionSummary
from warmwire.ports.events import EventSink

__all__ = ["Installation", "Tap", "install"]

_Client = TypeVar("_Client")
_installed: list["Installation"] = []


class Tap:
    """A listener on the HTTP clients of other SDKs, which judges and prices the calls that pass.

    It reads Messages, Responses, Chat, Gemini and Bedrock, and sends `ColdCache`, `CacheMiss` and
    one `CallFinished` for each HTTP request, in the caller's thread. It may serve many clients and
    threads, needs no closing, keeps its state in memory, and never fails a call.

    With `mark`, it adds cache markers to a request that has none, as far as its start has been
    steady, since a write costs extra. It cannot mark for Gemini or Bedrock, or at a gateway that is
    not known to take markers.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        mark: bool = False,
        events: EventSink | None = None,
    ) -> None:
        if not isinstance(settings, Settings | None):
            raise TypeError(f"settings must be a warmwire.Settings, not {type(settings).__name__}")
        ports = {"settings": settings, "events": events}
        given = {name: port for name, port in ports.items() if port is not None}
        self._hooks = tap_hooks(Container(**given), mark=mark)
        self._arguments = settings, mark, events

    def attach(self, http_client: _Client) -> _Client:
        """Listen on an httpx or httpx2 client, sync or async, and give the same client back."""
        self._hooks.attach(http_client)
        return http_client

    def install(self) -> "Installation":
        """Listen on every httpx, httpx2 and aiohttp client of the process, old or new.

        The tap hears each call once, even if it is also attached or is installed twice. It leaves
        out warmwire's own calls, which send their own events, and never marks a call on aiohttp.
        """
        return Installation(self, everywhere.install(self._hooks))

    def summaries(self) -> dict[str, SessionSummary]:
        """The totals of each conversation by its session id, in the order in which they began.

        Beyond about 2,000 conversations, the idlest are added up under the name `(forgotten)`.
        """
        return self._hooks.summaries()

    def _is_made_of(self, *arguments: object) -> bool:
        return all(map(operator.is_, arguments, self._arguments))


class Installation:
    """A `tap` that listens on the whole process until `undo`, or until its `with` block ends."""

    def __init__(self, tap: Tap, undo: Callable[[], None]) -> None:
        self.tap = tap
        self._undo = undo
        _installed.append(self)

    def undo(self) -> None:
        """Stop listening. Calls that are in flight are still heard to their end."""
        self._undo()
        if self in _installed:
            _installed.remove(self)

    def __enter__(self) -> Tap:
        return self.tap

    def __exit__(self, *_: object) -> None:
        self.undo()


def install(
    settings: Settings | None = None, *, mark: bool = False, events: EventSink | None = None
) -> Installation:
    """Install a `Tap` with these arguments.

    If one is installed already, as when a notebook's cell runs again, that one is used.
    """
    alike = (one.tap for one in _installed[:] if one.tap._is_made_of(settings, mark, events))
    return (next(alike, None) or Tap(settings, mark=mark, events=events)).install()
