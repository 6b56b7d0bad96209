"""What the cache did for a call, and what it is expected to do for the next."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from warmwire.domain.bill import dollars
from warmwire.domain.history.entries import Repair
from warmwire.domain.text import counted

Status = Literal["first", "hit", "miss", "unjudged"]
Cause = Literal[
    "stopped", "declared", "rewound", "changed", "switched", "expired", "vendor", "unexplained"
]


@dataclass(frozen=True, slots=True, kw_only=True)
class CacheReport:
    """The cache verdict on one call. `str()` of it is one sentence.

    Attributes:
        status: `first`, `hit`, `miss` or `unjudged`.
        alarm: Whether the miss could have been avoided, and is logged as a warning.
        path: The first place that differs, by your own indexes: `system[1]`, `messages[14]`,
            `tools[bash].description`.
        offset: The character where it differs. `before` and `after` are the prompt's text around
            it, which `str()` never shows. They are known while this process holds the last request:
            for an hour, within 32 MiB.
        lost_tokens: The input that should have been read and was not; `lost_cost` is its extra
            price.
        vendor_reason: The vendor's own word for the miss, such as `system_changed`.
    """

    status: Status = "unjudged"
    cause: Cause | None = None
    alarm: bool = False
    reason: str = "this provider does not watch its cache"
    path: str | None = None
    offset: int | None = None
    before: str | None = field(default=None, repr=False)
    after: str | None = field(default=None, repr=False)
    lost_tokens: int | None = None
    lost_cost: Decimal | None = None
    hit_ratio: float | None = None
    vendor_reason: str | None = None
    # How many times the list price the call's tier, speed and region cost. `lost_cost` includes it.
    price_multiple: Decimal = Decimal(1)

    def __str__(self) -> str:
        loss = ""
        if self.lost_tokens:
            price = "" if self.lost_cost is None else f", {dollars(self.lost_cost)}"
            loss = f" ({counted(self.lost_tokens, 'token')}{price} lost)"
        return f"{_HEADLINES[self.status]}{loss}: {self.reason}."


@dataclass(frozen=True, slots=True, kw_only=True)
class Forecast:
    """What the cache is expected to do for a request that has not been sent.

    `read_tokens` is what should be read if nothing is in the way; `cause` says what is.
    """

    reason: str
    read_tokens: int | None = None
    cause: Cause | None = None
    path: str | None = None
    offset: int | None = None
    before: str | None = field(default=None, repr=False)
    after: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{'A miss is expected' if self.cause else 'Cache forecast'}: {self.reason}."


@dataclass(frozen=True, slots=True, kw_only=True)
class Prepared:
    """A request as it would be sent: exactly its `url` and `body`.

    Attributes:
        segments: The pieces that a verdict can point at. `markers` names those that are marked.
        estimated_input_tokens: The session's last real count, plus an estimate of what is new. On a
            first call it is a guess from the length, which can be far off for media.
        input_budget: The input tokens that fit beside the reply, if the window is known.
    """

    provider: str
    model: str
    url: str = field(repr=False)
    body: bytes = field(repr=False)
    segments: dict[str, bytes] = field(repr=False)
    markers: tuple[str, ...]
    repairs: tuple[Repair, ...]
    forecast: Forecast
    estimated_input_tokens: int = 0
    input_budget: int | None = None


_HEADLINES = {
    "first": "Cache started",
    "hit": "Cache hit",
    "miss": "Cache miss",
    "unjudged": "Cache not judged",
}
