"""What a wire format must provide, and what it is given to work from."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from warmwire.adapters.codec.dialects.reading import Reading
from warmwire.adapters.codec.dialects.reply import Reply
from warmwire.adapters.codec.dialects.shared.fields import Json, given
from warmwire.adapters.codec.dialects.shared.sse import EventSplitter
from warmwire.adapters.codec.vendors import OutputMechanism, Vendor
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.history.entries import Entry, HistoryRules, ToolForm
from warmwire.domain.history.tools import Tool, WebSearch
from warmwire.domain.request import CacheMode, SystemBlock

# Those of Anthropic's and OpenAI's formats, which gateways mix.
CACHED_FIELDS = frozenset(
    {
        *("tools", "system", "instructions", "tool_choice", "thinking", "reasoning"),
        *("reasoning_effort", "output_config", "response_format", "text", "verbosity"),
        *("speed", "service_tier", "prompt_cache_key", "provider"),
        *("context_management", "parallel_tool_calls", "output_format", "anthropic_beta"),
    }
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Thought:
    """How hard to think, in both of the units that vendors use."""

    mode: Literal["default", "off", "on"] = "default"
    effort: str | None = None
    budget: int | None = None
    # The efforts that `effort` was chosen from.
    offered: Sequence[str] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Tooling:
    """All about a plan's tools besides their list. Tools go by their wire names."""

    web_search: WebSearch | None = None
    deferred: Sequence[Tool] = ()
    # The tools that may still be called, if some have left and `tool_choice` can name the rest.
    allowed: Sequence[str] | None = None
    # Whether the history uses, or has said that it will use, the model's own form of change.
    changes: bool = False
    # The caller's name for each wire name that differs from it.
    names: Mapping[str, str] = field(default_factory=dict)
    # For the fingerprint: the tools of the request itself, and what changed the prefix since.
    opening: Sequence[Tool] = ()
    prefix_changers: Sequence[Tool] = ()

    def given_name(self, wire_name: str) -> str:
        return self.names.get(wire_name, wire_name)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """A request that has been fitted to one model. The dialect has only to write it down."""

    vendor: Vendor
    model: str
    stream: bool
    max_tokens: int
    temperature: float | None
    thought: Thought
    tools: Sequence[Tool]
    tool_choice: str | Tool
    output_schema: Json | None
    strict_output: bool
    system: Sequence[SystemBlock]
    entries: Sequence[Entry]
    has_images: bool
    cache: CacheMode
    session_id: str | None
    # Whether `max_tokens` is only our default, and the host wants none.
    omits_limit: bool = False
    # These are set only for a dialect that names them in its `options`.
    top_p: float | None = None
    stop: Sequence[str] | None = None
    seed: int | None = None
    parallel_tool_calls: bool | None = None
    # The vendor's own name for the service tier.
    tier: str | None = None
    # To ask why the cache missed: the id of the session's last reply, or "" if there is none.
    previous_reply: str | None = None
    tooling: Tooling = field(default_factory=Tooling)
    # If `entries` go on from earlier ones: the `carried` of those entries' draft.
    carried: Any = None

    @property
    def limit(self) -> int | None:
        """`max_tokens`, for a format in which it may be left out."""
        return None if self.omits_limit else self.max_tokens

    @property
    def takes_markers(self) -> bool:
        """Whether this model's cache is steered by markers."""
        return self.vendor.cache.markers != "none"

    @property
    def system_text(self) -> str:
        """The system blocks as one text."""
        return "\n\n".join(block.text for block in self.system)

    @property
    def ttl(self) -> str | None:
        """The lifetime for markers to ask for, or `None` for the vendor's usual one."""
        return (self.vendor.cache.long_ttl or None) if self.cache == "long" else None


@dataclass(slots=True, kw_only=True)
class Draft:
    """A request as a dialect wrote it, before cache markers are added.

    `messages` holds the wire form of each of the plan's entries, for the fingerprint. The slots
    line up with the plan's tools, system blocks and entries: each is what `Dialect.mark` will be
    handed, or `None` where no marker can go.
    """

    path: str
    body: Json
    messages: Sequence[Any]
    headers: dict[str, str] = field(default_factory=dict)
    tool_slots: Sequence[Any] = ()
    system_slots: Sequence[Any] = ()
    message_slots: Sequence[Any] = ()
    # How many items of the history's list come before the entries, such as a system message.
    history_start: int = 0
    # What the dialect has to know of these entries in order to write later ones.
    carried: Any = None


class Splitter(Protocol):
    def feed(self, data: bytes) -> Iterable[bytes]:
        """The JSON text of each event that these bytes complete."""

    @property
    def mid_event(self) -> bool: ...


class ReplyDecoder(Protocol):
    """Fills in a `Reply`. A stream is whole once the decoder sets `reply.finished`."""

    def event(self, event: Json) -> None: ...

    def body(self, body: Json) -> None: ...


def marker(rules: CacheRules, mode: CacheMode) -> Json:
    """The field that marks a block, in our own requests and in other clients'."""
    if rules.markers == "breakpoint":
        return {"prompt_cache_breakpoint": {"mode": "explicit"}}
    ttl = (rules.long_ttl or None) if mode == "long" else None
    return {"cache_control": given(type="ephemeral", ttl=ttl)}


def mark_part(part: Json, plan: Plan) -> None:
    part.update(marker(plan.vendor.cache, plan.cache))


@dataclass(frozen=True, slots=True, kw_only=True)
class Dialect:
    """A wire format: how a request is written in it, and how its replies are read."""

    name: str
    history: HistoryRules
    encode: Callable[[Plan], Draft]
    decoder: Callable[[Reply], ReplyDecoder]
    splitter: Callable[[], Splitter] = EventSplitter
    mark: Callable[[Any, Plan], None] = mark_part
    # The flavours of marker that the format can carry; the first is used for `markers = true`.
    markers: tuple[str, ...] = ()
    # Whether a tool takes a marker, on a host whose record does not say.
    marks_tools: bool = False
    takes_long_ttl: Callable[[Vendor], bool] = lambda vendor: True
    # The body fields that make a request write no output, if this plan allows it.
    prewarm: Callable[[Plan], Json | None] = lambda plan: None
    key_header: str = "authorization"
    output: OutputMechanism = "native"
    min_output_tokens: int = 1
    # Which of `top_p`, `stop`, `seed`, `parallel_tool_calls` and `strict` tools it can write.
    options: Collection[str] = ()
    # Whether "native" reasoning is a token budget that has to fit inside `max_tokens`.
    budgets_thinking: bool = False
    takes_pdfs: Callable[[Vendor], bool] = lambda vendor: True
    # Which images it can give by URL: "typed" means those whose media type is known.
    image_urls: Literal["any", "typed", "none"] = "any"
    # The forms of tool change that `encode` can write, besides a longer tools list.
    tool_changes: tuple[ToolForm, ...] = ()
    # Whether `encode` can write a web search, and a limit on its uses.
    web_search: Literal["limited", "unlimited"] | None = None
    # The body's fields that a cache depends on, should a caller set them in `extra_body`.
    # `outer.inner` names one inside another.
    cached_fields: Collection[str] = CACHED_FIELDS
    # The body's list of messages, if a history may be written in pieces that each start at a reply.
    history_field: str | None = None
    # Gives the path and body that count a body's tokens, for a vendor and model.
    count_request: Callable[[Json, Vendor, str], tuple[str, Json]] | None = None
    count_field: str = "input_tokens"
    # For other clients' requests: their reader, and patterns for how a call's path ends. The one
    # group of `model_in_path` is the model.
    reader: Callable[[Json], Reading] | None = None
    path_end: str | None = None
    model_in_path: str | None = None
    # Whether replies show each run of a vendor's tool, or else at least count its searches.
    shows_tool_runs: bool = False
    counts_searches: bool = False
