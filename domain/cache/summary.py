"""A conversation's totals."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from warmwire.domain.cache.advice import LifetimeAdvice, advise
from warmwire.domain.cache.report import dollars
from warmwire.domain.cache.state import Invalidation, Session
from warmwire.domain.text import counted
from warmwire.domain.usage import Usage, hit_ratio


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionSummary:
    """What one conversation used, spent, saved and lost so far.

    `cost` leaves out the `unpriced_calls`. `saved` is net of write surcharges and keep-warm.
    """

    calls: int
    unpriced_calls: int
    usage: Usage
    hit_ratio: float | None
    cost: Decimal | None
    saved: Decimal | None
    misses: Mapping[str, int]
    lost: Mapping[str, Decimal]
    refreshes: int
    keep_warm_cost: Decimal
    journal: tuple[Invalidation, ...]
    advice: LifetimeAdvice | None

    def __str__(self) -> str:
        clauses = [
            counted(self.calls, "call"),
            f"{self.usage.input_tokens or 0:,} input tokens",
        ]
        if self.hit_ratio is not None:
            clauses.append(f"{self.hit_ratio:.0%} from the cache")
        if self.cost is not None:
            clauses.append(f"{dollars(self.cost)} spent")
        if self.saved is not None:
            clauses.append(f"{dollars(self.saved)} saved")
        for cause, count in self.misses.items():
            loss = f" ({dollars(self.lost[cause])} lost)" if cause in self.lost else ""
            clauses.append(counted(count, f"'{cause}' miss", "es") + loss)
        if self.refreshes:
            clauses.append(f"{dollars(self.keep_warm_cost)} of the spending on keep-warm")
        if self.unpriced_calls:
            clauses.append(f"{self.unpriced_calls} with no known price")
        return ", ".join(clauses) + "."


def summarize(session: Session) -> SessionSummary:
    totals = session.totals
    priced = totals.cost > 0 or totals.unpriced_calls == 0
    reads_unpriced = totals.usage.cache_read_input_tokens and not totals.saved
    return SessionSummary(
        calls=totals.calls,
        unpriced_calls=totals.unpriced_calls,
        usage=totals.usage,
        hit_ratio=hit_ratio(totals.usage),
        cost=totals.cost if priced else None,
        saved=totals.saved if priced and not reads_unpriced else None,
        misses=totals.misses,
        lost=totals.lost,
        refreshes=totals.refreshes,
        keep_warm_cost=totals.keep_warm_cost,
        journal=tuple(session.journal),
        advice=advise(totals),
    )
