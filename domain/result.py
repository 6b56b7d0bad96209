"""What comes back: the chunks of a stream, and the result they add up to."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from typing import Any, Literal

from warmwire.domain.bill import Billed
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.history.messages import Assistant, Text, Thinking, ToolCall, parts_of
from warmwire.domain.usage import Usage

StopReason = Literal["stop", "tool_use", "max_tokens", "refusal", "paused", "unknown"]


@dataclass(frozen=True, slots=True)
class Citation:
    """A web page that a reply rests on.

    `text` is the passage that the vendor ties to the page: Anthropic quotes the page itself, and
    the others give the words of the reply that cite it.
    """

    url: str
    title: str
    text: str


@dataclass(frozen=True, slots=True)
class Result(Billed):
    """A finished reply. Equality compares the answer, and leaves out how it travelled.

    Attributes:
        stop_reason: `stop`, `tool_use`, `max_tokens`, `refusal`, `unknown`, or `paused` if the
            vendor broke off a long search: append the message and send again.
        usage: The tokens of this reply.
        cost: `Decimal` dollars for the whole call, failed attempts included, or `None` if none of
            it is known. It is the vendor's own bill if it sends one. Otherwise it is the list
            price, with tiers, regions and search fees, and without free allowances.
        cost_is_partial: Whether `cost` is only a lower bound. `bill` holds both as a `Bill`.
        provider: The vendor that answered.
        output: The validated value, with an `output_schema`.
        cache: The `CacheReport`.
        provider_metadata: The vendor's raw envelope.
        headers: The response's headers by lower-case name, without cookies and secrets.
        time_to_first_token: Seconds from the call's start, as is `duration`. `None` for `execute`.
    """

    message: Assistant
    _: KW_ONLY
    stop_reason: StopReason = "stop"
    usage: Usage = field(default_factory=Usage)
    cost: Decimal | None = None
    cost_is_partial: bool = False
    provider: str = ""
    model: str = ""
    output: Any = None
    citations: tuple[Citation, ...] = ()
    cache: CacheReport = field(default_factory=CacheReport, compare=False)
    attempts: int = field(default=1, compare=False)
    provider_metadata: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    request_id: str | None = field(default=None, compare=False)
    headers: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    time_to_first_token: float | None = field(default=None, compare=False)
    duration: float | None = field(default=None, compare=False)

    @property
    def text(self) -> str:
        """All the text of the reply."""
        return "".join(part.text for part in parts_of(self.message) if isinstance(part, Text))

    @property
    def thinking(self) -> str:
        """All the thinking that the model showed."""
        return "".join(part.text for part in parts_of(self.message) if isinstance(part, Thinking))

    @property
    def tool_calls(self) -> list[ToolCall]:
        """The tools that the model wants run, in order."""
        return [part for part in parts_of(self.message) if isinstance(part, ToolCall)]


def is_empty_reply(result: Result) -> bool:
    """Whether the vendor reported a normal stop although the model wrote nothing at all."""
    wrote = result.message.content or result.usage.output_tokens
    return result.stop_reason == "stop" and not wrote


@dataclass(frozen=True, slots=True)
class TextDelta:
    """The next piece of the reply's text."""

    text: str


@dataclass(frozen=True, slots=True)
class ThinkingDelta:
    """The next piece of the model's thinking."""

    text: str


@dataclass(frozen=True, slots=True)
class ToolCallDelta:
    """A fragment of a call's JSON arguments, for display. Run only a `ToolCall`."""

    id: str
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Restarted:
    """The reply broke off and starts again, so discard every chunk that came before this one."""


@dataclass(frozen=True, slots=True)
class Done:
    """The last chunk of a stream, with its result."""

    result: Result


Delta = TextDelta | ThinkingDelta | ToolCallDelta
Chunk = Delta | ToolCall | Usage | Restarted | Done


def closing_chunks(result: Result) -> Iterator[Chunk]:
    yield from result.tool_calls
    yield result.usage
    yield Done(result)


def chunks_of(result: Result) -> Iterator[Chunk]:
    """The stream that a whole result stands for."""
    for part in parts_of(result.message):
        if isinstance(part, Text | Thinking) and part.text:
            yield TextDelta(part.text) if isinstance(part, Text) else ThinkingDelta(part.text)
    yield from closing_chunks(result)
