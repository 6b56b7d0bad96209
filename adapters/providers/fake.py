"""A provider that answers from a script."""

from collections import deque
from collections.abc import Iterable, Sequence
from copy import deepcopy

from warmwire.adapters.providers.registered import stream_by_executing
from warmwire.domain.messages import Assistant, Part, ToolCall
from warmwire.domain.request import Request
from warmwire.domain.result import Result
from warmwire.ports.provider import ProviderInfo
from warmwire.ports.stream import Stream

Scripted = str | Part | Sequence[str | Part] | Result | Exception


class FakeProvider:
    """Gives each request the next reply, or raises it. It keeps the `requests` it was sent."""

    def __init__(self, replies: Iterable[Scripted] = (), *, id: str = "fake") -> None:
        self.info = ProviderInfo(id=id, name="Fake provider", default_model="fake-model")
        self.requests: list[Request] = []
        self._replies = deque([replies] if isinstance(replies, str) else replies)

    def script(self, *replies: Scripted) -> None:
        self._replies += replies

    async def execute(self, request: Request) -> Result:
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
        return stream_by_executing(self, request)
