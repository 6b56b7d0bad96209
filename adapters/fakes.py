"""Fakes for an application's tests: a scripted provider, a key store and a catalogue."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy

from warmwire.domain.messages import Assistant, Part, ToolCall
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import Request
from warmwire.domain.result import Result
from warmwire.ports.provider import ProviderInfo, stream_by_executing
from warmwire.ports.stream import Stream

Scripted = str | Part | Sequence[str | Part] | Result | Exception


class FakeProvider:
    """A provider that answers from a script, and keeps the `requests` it was sent."""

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


class FakeKeyStore:
    """A key store that gives the `keys` it holds, and `default` for any other vendor."""

    def __init__(
        self, keys: Mapping[str, str] | None = None, *, default: str | None = "fake-api-key"
    ) -> None:
        self.keys = dict(keys or {})
        self.reads = 0
        self._default = default

    async def key(self, vendor: str, *, refresh: bool = False) -> str | None:
        """The vendor's key. Each look-up adds one to `reads`."""
        self.reads += 1
        return self.keys.get(vendor, self._default)


class FakeCatalog:
    """A model catalogue that knows only the `models` it holds, by `vendor/model`."""

    def __init__(self, models: Mapping[str, ModelFacts] | None = None) -> None:
        self.models = dict(models or {})

    async def model(self, vendor: str, model: str) -> ModelFacts | None:
        """The model's facts, if it was given any."""
        return self.models.get(f"{vendor}/{model}")
