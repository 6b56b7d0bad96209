"""Cache verdicts and costs for calls that go through another SDK.

tap = Tap()
client = anthropic.AsyncAnthropic(http_client=tap.attach(anthropic.DefaultAsyncHttpxClient()))
"""

from typing import TypeVar

from warmwire.containers.live import Container
from warmwire.containers.observe import tap_hooks
from warmwire.containers.settings import Settings
from warmwire.domain.cache.summary import SessionSummary
from warmwire.ports.events import EventSink

__all__ = ["Tap"]

_Client = TypeVar("_Client")


class Tap:
    """A listener on the HTTP clients of other SDKs, which sends the events of warmwire's own calls.

    It changes no request, unless `mark` lets it add cache markers to those that have none.
    One tap may serve any number of clients and threads, and needs no closing.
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

    def attach(self, http_client: _Client) -> _Client:
        """Listen on an httpx or httpx2 client, sync or async, and give the same client back."""
        self._hooks.attach(http_client)
        return http_client

    def summaries(self) -> dict[str, SessionSummary]:
        """The totals of each conversation by its session id, in the order in which they began.

        Beyond about 2,000 conversations, the idlest are added up under the name `(forgotten)`.
        """
        return self._hooks.summaries()
