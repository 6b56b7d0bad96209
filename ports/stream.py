from collections.abc import AsyncGenerator, AsyncIterator, Awaitable
from typing import Self

from warmwire.domain.errors import TruncatedError
from warmwire.domain.result import Chunk, Done, Result


class Stream:
    """The chunks of one turn. Nothing is sent until the first one is asked for."""

    def __init__(self, chunks: AsyncGenerator[Chunk, None]) -> None:
        self._results: list[Result] = []
        # The generator holds no reference to the stream, so dropping the stream closes it.
        self._chunks = _noting_results(chunks, self._results)

    @property
    def result(self) -> Result:
        """The finished reply. Raises `RuntimeError` before the stream's end."""
        if not self._results:
            raise RuntimeError("the stream has no result, as it was not read to its end")
        return self._results[0]

    def __aiter__(self) -> AsyncIterator[Chunk]:
        return self._chunks

    def __anext__(self) -> Awaitable[Chunk]:
        return self._chunks.__anext__()

    async def collect(self) -> Result:
        """Read what is left of the stream, and give its result."""
        async for _ in self._chunks:
            pass
        return self.result

    async def aclose(self) -> None:
        """Stop reading, and free the connection."""
        await self._chunks.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()


async def _noting_results(
    chunks: AsyncGenerator[Chunk, None], results: list[Result]
) -> AsyncGenerator[Chunk, None]:
    try:
        async for chunk in chunks:
            if type(chunk) is Done:
                results.append(chunk.result)
            yield chunk
        if not results:
            raise TruncatedError(
                "the stream ended with no result; was its client closed?", retryable=False
            )
    finally:
        await chunks.aclose()
