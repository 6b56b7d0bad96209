"""What goes into the codec: an `Ask` for the request, and an `Expectation` for its response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from warmwire.adapters.codec.target import Target
from warmwire.domain.cache.state import Invalidation
from warmwire.domain.history.tools import Schema
from warmwire.domain.request import CacheMode, Request, Tier


@dataclass(frozen=True, slots=True, repr=False)
class Ask:
    """What one attempt asks of one model. The same `Ask` is always encoded in the same bytes."""

    request: Request
    target: Target
    stream: bool = False
    # For a request that names no cache mode.
    default_cache: CacheMode = "short"
    # The same prefix, in the cheapest form that the vendor accepts.
    refresh: bool = False
    # A count of the request's tokens, in place of a reply.
    counting: bool = False
    # Whether a note may stand in for old media that the model cannot take.
    fallback: bool = False
    # Whether the last message asks for a summary, and so will not be sent again.
    summarising: bool = False
    # Whether that history is not in the cache, and is not worth writing there for one request.
    history_is_cold: bool = False
    # Whether the vendor has refused the request's tier, so that the standard one is used.
    tier_refused: bool = False
    # The caller's paths of blocks on which the vendor has refused a cache marker.
    unmarked: frozenset[str] = frozenset()
    # To ask why the cache missed: the id of the session's last reply, or "" if there is none.
    previous_reply: str | None = None
    # The journal entries that explain it, which a recording keeps.
    declared: tuple[Invalidation, ...] = ()

    @property
    def cache(self) -> CacheMode:
        return self.request.cache or self.default_cache

    @property
    def tier(self) -> Tier | None:
        """The tier that is asked for, unless that is the standard one."""
        wanted = self.request.tier
        is_offered = wanted != "standard" and self.target.vendor.quirks.tiers.get(wanted or "")
        return wanted if is_offered and not self.tier_refused else None


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Expectation:
    """What the reader of a response must know of the request, whoever wrote that."""

    target: Target
    url: str = ""
    stream: bool = False
    refresh: bool = False
    cache: CacheMode = "short"
    marked: bool = False
    tier: Tier | None = None
    # The caller's name for each tool that goes by another on the wire.
    tool_names: Mapping[str, str] = field(default_factory=dict)
    # The caller's stop sequences, if the model could not be given them.
    unsent_stops: Sequence[str] = ()
    # `None` if another client wrote it.
    request: Request | None = None
    # What that other client sent.
    foreign_body: Mapping[str, Any] | None = None

    @property
    def output_schema(self) -> Schema | None:
        return self.request.output_schema if self.request else None

    @property
    def extra_body(self) -> Mapping[str, Any]:
        """The fields that warmwire did not write, some of which change the price."""
        return (self.request.extra_body if self.request else self.foreign_body) or {}
