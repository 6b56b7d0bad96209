"""A conversation's totals."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from warmwire.domain.bill import Bill, Billed, cost_fields, dollars
from warmwire.domain.cache.advice import LifetimeAdvice, advise
from warmwire.domain.cache.state import Invalidation, Session
from warmwire.domain.text import counted, tokens_in_words
from warmwire.domain.usage import Usage, hit_ratio


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionSummary(Billed):
    """What a conversation has used, spent, saved and lost: the sum of its calls and refreshes.

    Attributes:
        calls: Those that succeeded or were left. `usage` and `cost` count failed attempts too.
        unpriced_calls: Requests whose cost is not all known; `uncounted_calls`, whose tokens.
        saved: Dollars saved against no caching, net of write surcharges and keep-warm.
        misses: Their number by cause. `lost` has their dollars, but for `unpriced_misses`.
        journal: The declared changes, each with `at`, `source` and `detail`.
        advice: A `LifetimeAdvice`, if the cache's lifetime and prices are known.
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
    cost_is_partial: bool = False
    uncounted_calls: int = 0
    unpriced_misses: int = 0
    unpriced_refreshes: int = 0

    def __str__(self) -> str:
        whole = not self.uncounted_calls
        tokens = tokens_in_words(self.usage.input_tokens, "input tokens", whole=whole)
        clauses = [counted(self.calls, "call"), tokens]
        if self.hit_ratio is not None:
            clauses.append(f"{self.hit_ratio:.0%} from the cache")
        clauses.append("cost unknown" if self.cost is None else f"{self.bill} spent")
        if self.saved is not None:
            clauses.append(f"{dollars(self.saved)} saved")
        for cause, count in self.misses.items():
            loss = Bill.of(self.lost.get(cause), partial=bool(self.unpriced_misses))
            lost = "" if loss.cost is None else f" ({loss} lost)"
            clauses.append(counted(count, f"'{cause}' miss", "es") + lost)
        if self.refreshes:
            warming = Bill(self.keep_warm_cost, not self.unpriced_refreshes)
            clauses.append(f"of which keep-warm: {warming}")
        if self.unpriced_calls:
            clauses.append(f"{counted(self.unpriced_calls, 'request')} not fully priced")
        return ", ".join(clauses) + "."


def summarize(session: Session) -> SessionSummary:
    totals = session.totals
    priced = totals.bill.cost is not None
    reads_unpriced = totals.usage.cache_read_input_tokens and not totals.saved
    return SessionSummary(
        calls=totals.calls,
        unpriced_calls=totals.unpriced_calls,
        usage=totals.usage,
        hit_ratio=hit_ratio(totals.usage),
        **cost_fields(totals.bill),
        uncounted_calls=totals.uncounted_calls,
        unpriced_misses=totals.unpriced_misses,
        unpriced_refreshes=totals.unpriced_refreshes,
        saved=totals.saved if priced and not reads_unpriced else None,
        misses=totals.misses,
        lost=totals.lost,
        refreshes=totals.refreshes,
        keep_warm_cost=totals.keep_warm_cost,
        journal=tuple(session.journal),
        advice=advise(totals),
    )
