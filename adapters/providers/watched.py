"""A provider that makes one attempt, and gives it a cache verdict."""

from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import replace
from decimal import Decimal

from warmwire.adapters.providers.keep_warm import KeepWarmStatus, Warmer
from warmwire.adapters.providers.wire import Wire
from warmwire.adapters.sessions.watcher import NO_SESSION, Watch, Watcher
from warmwire.domain.cache.prepared import Prepared
from warmwire.domain.cache.verdict import unjudged
from warmwire.domain.errors import ProviderError
from warmwire.domain.events import Repaired
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Result, closing_chunks
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.provider import ProviderInfo
from warmwire.ports.stream import Stream


class WatchedProvider:
    def __init__(
        self, wire: Wire, model: str | None, watcher: Watcher, clock: Clock, events: EventSink
    ) -> None:
        vendor = wire.vendor
        self.info = ProviderInfo(
            id=vendor.id, name=vendor.name or vendor.id, default_model=model or vendor.default_model
        )
        self._wire = wire
        self._model = model
        self._watcher = watcher
        self._clock = clock
        self._events = events

    async def execute(self, request: Request) -> Result:
        return await Stream(self._chunks(request, stream=False)).collect()

    def stream(self, request: Request) -> Stream:
        return Stream(self._chunks(request, stream=True))

    async def prepare(self, request: Request, *, stream: bool) -> Prepared:
        encoded = await self._wire.encode(request, self._model, stream=stream)
        segments: dict[str, bytes] = {}
        for segment in encoded.segments:
            segments[segment.path] = segments.get(segment.path, b"") + segment.data
        return Prepared(
            provider=self.info.id,
            model=encoded.target.model,
            url=encoded.url,
            body=encoded.body,
            segments=segments,
            markers=encoded.markers,
            repairs=encoded.repairs,
            forecast=await self._watcher.forecast(encoded),
        )

    def keep_warm(
        self, request: Request, budget: Decimal
    ) -> AbstractAsyncContextManager[KeepWarmStatus]:
        warmer = Warmer(self._wire, self._watcher, self._clock, self._events, budget)
        return warmer.running(request, self._model)

    async def _chunks(self, request: Request, *, stream: bool) -> AsyncGenerator[Chunk, None]:
        watcher, session_id = self._watcher, request.session_id or ""
        encoded = await self._wire.encode(request, self._model, stream=stream)
        watcher.show_segments(encoded)
        if encoded.repairs:
            self._events(Repaired(provider=self.info.id, repairs=encoded.repairs))
        watch, partial = Watch(session_id, watcher.call(encoded)), None
        try:
            if session_id:
                await watcher.begin(watch, self.info.id)
            if watch.outlook and watch.outlook.declared:
                encoded = replace(encoded, declared=tuple(watch.outlook.declared))
            async with aclosing(self._wire.send(encoded)) as items:
                async for item in items:
                    if isinstance(item, Result):
                        result = item
                    else:
                        watch.answered = True
                        yield item
            if session_id:
                report = await watcher.finish(watch, result)
            else:
                report = unjudged(NO_SESSION, result.usage)
        except ProviderError as error:
            partial = error.partial
            raise
        finally:
            await watcher.abandon(watch, partial)
        for chunk in closing_chunks(replace(result, cache=report)):
            yield chunk
