"""Lets an application's own provider stand where a vendor's model does."""

from collections.abc import Awaitable
from dataclasses import replace
from typing import TypeVar

from warmwire.adapters.calls.attempt import Batches
from warmwire.adapters.calls.tally import ENCLOSING, Tally
from warmwire.adapters.calls.tracking import CacheTracker
from warmwire.domain.cache.send import Status, ending_of
from warmwire.domain.errors import ProviderError, TruncatedError
from warmwire.domain.request import Request
from warmwire.domain.result import Done, Result
from warmwire.ports.provider import Provider, ProviderInfo, stream_by_executing

T = TypeVar("T")


class RegisteredModel:
    """A registered provider, with the model that its spec named. It needs only `execute`."""

    def __init__(self, provider: Provider, model: str | None, tracker: CacheTracker) -> None:
        self._provider = provider
        self._model = model
        self._tracker = tracker

    @property
    def info(self) -> ProviderInfo:
        info = self._provider.info
        return replace(info, default_model=self._model) if self._model else info

    async def send(self, request: Request, tally: Tally, *, stream: bool) -> Batches:
        if self._model and not request.model:
            request = replace(request, model=self._model)
        provider, so_far = self._provider, None
        status: Status = "left"
        try:
            if stream:
                own = getattr(provider, "stream", None)
                async with (
                    own(request) if own else stream_by_executing(provider, request) as chunks
                ):
                    tally.partial = lambda: getattr(chunks, "partial", None)
                    while type(chunk := await _within(tally, anext(chunks, None))) is not Done:
                        if chunk is None:
                            raise TruncatedError("the stream ended with no result", retryable=False)
                        yield [chunk]
                    await _within(tally, anext(chunks, None))  # It may have more to do after Done.
                so_far = chunk.result
            else:
                so_far = await _within(tally, provider.execute(request))
            status = "done"
        except Exception as error:
            status, so_far = "failed", error.partial if isinstance(error, ProviderError) else None
            raise
        finally:
            await self._count(request, tally, status, so_far or tally.partial())
        yield [Done(so_far)]

    async def _count(
        self, request: Request, tally: Tally, status: Status, so_far: Result | None
    ) -> None:
        tally.attempts += sum(inner.attempts for inner in tally.inner) or 1
        ours = [inner for inner in tally.inner if inner.owner[0] is tally.owner[0]]
        for inner in ours:
            if inner.owner == tally.owner and not inner.open:
                tally.absorb(inner)
            inner.enclosed = False  # If it is still open, it reports for itself.
        if ours:
            tally.counted |= status != "failed"
        else:
            tally.add(ending := ending_of(status, so_far))
            await self._tracker.count(request.session_id, ending)


async def _within(tally: Tally, step: Awaitable[T]) -> T:
    token = ENCLOSING.set(tally)
    try:
        return await step
    finally:
        ENCLOSING.reset(token)
