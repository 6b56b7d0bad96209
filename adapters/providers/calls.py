"""Runs each call under its span, checks its typed output, and closes what is left open."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from weakref import WeakKeyDictionary

from warmwire.adapters.providers.output import with_output
from warmwire.adapters.providers.recovering import Recovery
from warmwire.domain.request import Request
from warmwire.domain.result import Chunk, Done
from warmwire.ports.provider import StreamingProvider
from warmwire.ports.stream import Stream
from warmwire.ports.tracer import Tracer

Chain = Callable[[], Sequence[StreamingProvider]]


class Calls:
    def __init__(self, recovery: Recovery, tracer: Tracer) -> None:
        self._recovery = recovery
        self._tracer = tracer
        self._open: WeakKeyDictionary[Stream, AsyncGenerator[Chunk, None]] = WeakKeyDictionary()

    def start(self, chain: Chain, request: Request, *, stream: bool) -> Stream:
        if not isinstance(request, Request):
            raise TypeError(f"expected a warmwire.Request, not {type(request).__name__}")
        chunks = self._chunks(chain, request, stream)
        self._open[started := Stream(chunks)] = chunks
        return started

    async def aclose(self) -> None:
        # Left to the loop's own shutdown, a stream's layers would all be closed at once.
        for chunks in list(self._open.values()):
            with suppress(RuntimeError):  # Another task is reading it, and ends it itself.
                await chunks.aclose()

    async def _chunks(
        self, chain: Chain, request: Request, stream: bool
    ) -> AsyncGenerator[Chunk, None]:
        providers, done = chain(), None
        with self._tracer.span(providers[0].info, request) as record:
            async with aclosing(self._recovery.run(providers, request, stream=stream)) as chunks:
                async for chunk in chunks:
                    if type(chunk) is Done:
                        record(chunk.result)
                        done = Done(with_output(chunk.result, request.output_schema))
                    else:
                        yield chunk
        if done:
            yield done
