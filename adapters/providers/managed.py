"""The provider that applications hold."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from decimal import Decimal

from warmwire.adapters.output import with_output
from warmwire.adapters.providers.keep_warm import KeepWarm
from warmwire.adapters.providers.recovering import Recovery
from warmwire.adapters.providers.watched import WatchedProvider
from warmwire.domain.cache.prepared import Prepared
from warmwire.domain.errors import ConfigError
from warmwire.domain.events import KeepWarmStopped
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Done, Result
from warmwire.ports.provider import ProviderInfo, StreamingProvider
from warmwire.ports.stream import Stream
from warmwire.ports.tracer import Tracer


class ManagedProvider:
    """A `StreamingProvider` with retries, fallback, typed output and tracing."""

    def __init__(
        self,
        first: StreamingProvider,
        fallbacks: Callable[[], Sequence[StreamingProvider]],
        recovery: Recovery,
        tracer: Tracer,
    ) -> None:
        self._first = first
        self._fallbacks = fallbacks
        self._recovery = recovery
        self._tracer = tracer

    @property
    def info(self) -> ProviderInfo:
        return self._first.info

    async def execute(self, request: Request) -> Result:
        return await Stream(self._chunks(request, stream=False)).collect()

    def stream(self, request: Request) -> Stream:
        return Stream(self._chunks(request, stream=True))

    async def prepare(self, request: Request, *, stream: bool = False) -> Prepared:
        """What `execute`, or with `stream=True` what `stream`, would send. Nothing is sent."""
        if not isinstance(self._first, WatchedProvider):
            raise ConfigError(f"{self.info.id} is a registered provider, and has no wire form")
        return await self._first.prepare(request, stream=stream)

    def keep_warm(
        self, request: Request, *, budget: float | Decimal
    ) -> AbstractAsyncContextManager[KeepWarm]:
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
        return nullcontext(KeepWarm(stopped=stopped))

    async def _chunks(self, request: Request, *, stream: bool) -> AsyncGenerator[Chunk, None]:
        if not isinstance(request, Request):
            raise TypeError(f"expected a warmwire.Request, not {type(request).__name__}")
        attempts = self._recovery.run([self._first, *self._fallbacks()], request, stream=stream)
        done = None
        with self._tracer.span(self.info, request) as record:
            async with aclosing(attempts) as chunks:
                async for chunk in chunks:
                    if type(chunk) is Done:
                        record(chunk.result)
                        done = Done(with_output(chunk.result, request.output_schema))
                    else:
                        yield chunk
        if done:
            yield done
