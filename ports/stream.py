from collections.abc import AsyncGenerator, AsyncIterator, Awaitable
from itertools import groupby
from typing import Self

from warmwire.domain.errors import TruncatedError
from warmwire.domain.history.messages import Assistant, Text, Thinking
from warmwire.domain.result import Chunk, Done, Restarted, Result, TextDelta, ThinkingDelta
from warmwire.domain.usage import Usage


class Stream:
    """The chunks of one turn, for `async for`. Nothing is sent until the first is asked for.

    `TextDelta`, `ThinkingDelta` and `ToolCallDelta` come as they arrive. Once the whole turn has
    proved valid there follow each `ToolCall`, the `Usage`, and `Done`. Leaving its `async with`
    block closes the connection at once.
    """

    def __init__(self, chunks: AsyncGenerator[Chunk, None]) -> None:
        self._seen: list[Chunk] = []
        # The generator holds no reference to the stream, so dropping the stream closes it.
        self._chunks = _noting(chunks, self._seen)

    @property
    def result(self) -> Result:
        """The finished reply. Raises `RuntimeError` before the stream's end."""
        if (result := self._result_if_any()) is None:
            raise RuntimeError("the stream has no result, as it was not read to its end")
        return result

    @property
    def partial(self) -> Result | None:
        """The reply so far, without tool calls, or `None`. Its message is safe to append.

        It can be read after a `break`, a cancellation or an error.
        """
        deltas = [chunk for chunk in self._seen if isinstance(chunk, TextDelta | ThinkingDelta)]
        parts = [
            (Text if kind is TextDelta else Thinking)("".join(delta.text for delta in run))
            for kind, run in groupby(deltas, type)
        ]
        usage = sum((chunk for chunk in self._seen if isinstance(chunk, Usage)), Usage())
        return Result(Assistant(parts), stop_reason="unknown", usage=usage) if self._seen else None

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

    def _result_if_any(self) -> Result | None:
        return next((chunk.result for chunk in self._seen if type(chunk) is Done), None)


async def _noting(
    chunks: AsyncGenerator[Chunk, None], seen: list[Chunk]
) -> AsyncGenerator[Chunk, None]:
    try:
        async for chunk in chunks:
            if type(chunk) is Restarted:
                seen.clear()
            else:
                seen.append(chunk)
            yield chunk
        if not any(type(chunk) is Done for chunk in seen):
            raise TruncatedError("the stream ended with no result", retryable=False)
    finally:
        await chunks.aclose()
