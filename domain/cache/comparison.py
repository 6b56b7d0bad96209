"""How a request stands to its session's earlier ones, at the moment when it is sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from warmwire.domain.cache.fingerprint import Change, Excerpt
from warmwire.domain.cache.rules import LONGEST_LIFETIME, CacheRules
from warmwire.domain.cache.state import Baseline, Invalidation
from warmwire.domain.usage import Usage


class Switch(NamedTuple):
    """The model that a conversation has just left, and the tokens that are still cached there."""

    target: str
    tokens: int


def is_side_call(tokens: int, conversation: int) -> bool:
    """Whether a prompt is too small to hold the conversation, by any model's way of counting."""
    return tokens < conversation / 2


@dataclass(frozen=True, slots=True, kw_only=True)
class Repeat:
    """What a request has in common with earlier ones, whether or not they were cached."""

    # The share of its bytes that were sent before, and the seconds since that was last served.
    share: float = 0
    pause: float | None = None
    # How many such repeats in a row have read nothing.
    unread: int = 0
    # Where it leaves the earlier ones, unless it only adds to one of them.
    departure: str | None = None

    def tokens(self, usage: Usage) -> int:
        return int(min(self.share, 1) * (usage.input_tokens or 0))

    def unread_after(self, usage: Usage, rules: CacheRules) -> int:
        """`unread`, with this request counted."""
        if usage.cache_read_input_tokens:
            return 0
        soon = self.pause is not None and self.pause <= rules.surely_kept_for
        return self.unread + (soon and self.tokens(usage) >= rules.least_cached)


@dataclass(slots=True, kw_only=True)
class Comparison:
    """A request set against its session's baseline, at the moment when it is sent."""

    sent_at: float
    declarations: int = 0
    baseline: Baseline | None = None
    change: Change | None = None
    declared: Sequence[Invalidation] = ()
    excerpt: Excerpt | None = None
    # Whether another release of warmwire wrote the baseline.
    upgraded: bool = False
    # Whether this model is known to have a cache, even if it gives no counts.
    has_cache: bool = False
    repeat: Repeat = Repeat()
    # With no baseline: the model that the session used last, if it has used another.
    previous_target: str | None = None
    switch: Switch | None = None
    # How many messages of a tool loop with thinking the vendor is about to rewrite.
    thinking_dropped_from: int = 0
    # What would prevent an expiry, of the things that are not in use yet.
    remedies: Sequence[str] = ()

    @property
    def expired(self) -> bool:
        return bool(self.lifetime) and self.gap > self.lifetime

    @property
    def lifetime(self) -> float:
        """The longest that the baseline's entry can last, or 0 if nothing shows a cache."""
        if not self.baseline:
            return 0
        cached = self.has_cache or self.baseline.ever_reported
        return self.baseline.lifetime or (LONGEST_LIFETIME if cached else 0)

    @property
    def gap(self) -> float:
        return self.sent_at - self.baseline.refreshed_at if self.baseline else 0.0
