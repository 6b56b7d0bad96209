"""A scripted provider for an application's tests."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal

from warmwire.adapters.calls.compaction import compact, guessed_sizing
from warmwire.adapters.calls.keep_warm import KeepWarmStatus
from warmwire.adapters.calls.provider import checked_budget, prepared
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.request import encode
from warmwire.adapters.codec.target import model_for, target_for
from warmwire.adapters.codec.vendors import BUILT_IN
from warmwire.domain.cache.report import Forecast, Prepared
from warmwire.domain.history.messages import Assistant, Part, Summary, ToolCall
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import Request
from warmwire.domain.result import Result
from warmwire.ports.provider import ProviderInfo, stream_by_executing
from warmwire.ports.stream import Stream

_FACTS = ModelFacts(context_window=200_000, supports_images=True, supports_pdfs=True)

Scripted = str | Part | Sequence[str | Part] | Result | Exception


class FakeProvider:
    """A provider that answers from a script, and keeps the `requests` it was sent.

    It has the methods of a `ManagedProvider`. Register it with a client to get retries, fallback
    and typed output around it.
    """

    def __init__(self, replies: Iterable[Scripted] = (), *, id: str = "fake") -> None:
        self.info = ProviderInfo(id=id, name="Fake provider", default_model="fake-model")
        self.requests: list[Request] = []
        self._replies = deque([replies] if isinstance(replies, str) else replies)

    def script(self, *replies: Scripted) -> None:
        """Add replies to the end of the script. An exception is raised when its turn comes."""
        self._replies += replies

    async def execute(self, request: Request) -> Result:
        """The next reply of the script."""
        # A copy, so that a schema which is later edited in place still shows as it was sent.
        self.requests.append(deepcopy(request))
        if not self._replies:
            raise AssertionError(f"the script has no reply for request {len(self.requests)}")
        reply = self._replies.popleft()
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, Result):
            return reply
        parts = [reply] if isinstance(reply, str | Part) else reply
        model = request.model or "fake-model"
        return Result(
            Assistant(parts, provider=self.info.id, model=model),
            stop_reason="tool_use" if any(isinstance(p, ToolCall) for p in parts) else "stop",
            provider=self.info.id,
            model=model,
        )

    def stream(self, request: Request) -> Stream:
        """The next reply of the script, as chunks."""
        return stream_by_executing(self, request)

    async def prepare(self, request: Request, *, stream: bool = False) -> Prepared:
        """The request as Claude would get it, with a window of 200,000 tokens. It uses no reply."""
        vendor = BUILT_IN["anthropic"]
        target = target_for(vendor, DIALECTS, model_for(vendor), _FACTS)
        forecast = Forecast(reason="a fake provider has no cache")
        as_for_claude = prepared(encode(Ask(request, target, stream)), forecast, None)
        model = request.model or "fake-model"
        return replace(as_for_claude, provider=self.info.id, model=model, url="")

    async def count_tokens(self, request: Request) -> int | None:
        """The estimate that `prepare` gives. It uses no reply."""
        return (await self.prepare(request)).estimated_input_tokens

    async def compact(
        self,
        request: Request,
        *,
        above: int = 0,
        keep: int = 20_000,
        instructions: str | None = None,
    ) -> Summary | None:
        """As a real provider's. If a summary is due, the next reply of the script is its text."""
        size = guessed_sizing(request)
        return await compact(
            self.execute, request, size, above=above, keep=keep, instructions=instructions
        )

    def keep_warm(
        self, request: Request, *, budget: float | Decimal
    ) -> AbstractAsyncContextManager[KeepWarmStatus]:
        """A block that refreshes nothing and spends nothing."""
        checked_budget(budget)
        return nullcontext(KeepWarmStatus())
