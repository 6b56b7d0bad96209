"""The provider that applications hold."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from decimal import Decimal

from warmwire.adapters.providers.calls import Calls
from warmwire.adapters.providers.keep_warm import KeepWarmStatus
from warmwire.adapters.providers.watched import WatchedProvider
from warmwire.domain.cache.prepared import Prepared
from warmwire.domain.errors import ConfigError
from warmwire.domain.events import KeepWarmStopped
from warmwire.domain.request import Request
from warmwire.domain.result import Result
from warmwire.ports.provider import ProviderInfo, StreamingProvider
from warmwire.ports.stream import Stream


class ManagedProvider:
    """A `StreamingProvider` with retries, fallback, typed output and tracing."""

    def __init__(
        self,
        first: StreamingProvider,
        fallbacks: Callable[[], Sequence[StreamingProvider]],
        calls: Calls,
    ) -> None:
        self._first = first
        self._chain = lambda: [first, *fallbacks()]
        self._calls = calls

    @property
    def info(self) -> ProviderInfo:
        return self._first.info

    async def execute(self, request: Request) -> Result:
        return await self._calls.start(self._chain, request, stream=False).collect()

    def stream(self, request: Request) -> Stream:
        return self._calls.start(self._chain, request, stream=True)

    async def prepare(self, request: Request, *, stream: bool = False) -> Prepared:
        """What `execute`, or with `stream=True` what `stream`, would send. Nothing is sent."""
        if not isinstance(self._first, WatchedProvider):
            raise ConfigError(f"{self.info.id} is a registered provider, and has no wire form")
        return await self._first.prepare(request, stream=stream)

    def keep_warm(
        self, request: Request, *, budget: float | Decimal
    ) -> AbstractAsyncContextManager[KeepWarmStatus]:
        """Keep the cache of the last request sent alive, for at most `budget` dollars."""
        dollars = Decimal(str(budget))
        if dollars.is_nan() or dollars < 0:
            raise ValueError(f"budget must be zero or more dollars, not {budget}")
        if isinstance(self._first, WatchedProvider):
            return self._first.keep_warm(request, dollars)
        stopped = KeepWarmStopped(
            provider=self.info.id,
            session_id=request.session_id,
            cause="unable",
            reason="a registered provider has no known cache",
            spent=Decimal(0),
        )
        return nullcontext(KeepWarmStatus(stopped=stopped))
