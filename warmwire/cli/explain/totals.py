"""Adds up a whole log, in memory that does not grow with it."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TypeVar

from warmwire.adapters.observe.logs.call import LoggedCall
from warmwire.domain.bill import cost_fields
from warmwire.domain.cache.advice import LifetimeAdvice
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.state import Session
from warmwire.domain.cache.summary import SessionSummary, summarize
from warmwire.domain.usage import hit_ratio

Amount = TypeVar("Amount", int, Decimal)


@dataclass(slots=True)
class Totals:
    """All the conversations as one, and what a reader should know of the calls behind them."""

    summary: SessionSummary = field(default_factory=lambda: summarize(Session()))
    conversations: int = 0
    calls: int = 0
    refreshes: int = 0
    # The estimated input bill, with each conversation cached in the way that it was.
    bill_as_logged: Decimal = Decimal(0)
    lost_tokens: Counter[str] = field(default_factory=Counter)
    first_at: float = math.inf
    last_at: float = 0
    subscription: bool = False
    # Counts of calls.
    unpriced: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    without_usage: int = 0
    # Lines and entries that could not be read, and may have been calls.
    unread: int = 0
    never_cached: int = 0
    # The short and the long lifetime of each priced model.
    lifetimes: set[tuple[float, float | None]] = field(default_factory=set)

    @property
    def has_token_counts(self) -> bool:
        return self.summary.usage.input_tokens is not None

    def add_call(self, call: LoggedCall, report: CacheReport | None) -> None:
        send, usage = call.send, call.ending.usage
        self.first_at = min(self.first_at, send.sent_at)
        self.last_at = max(self.last_at, send.sent_at)
        self.subscription |= call.subscription
        if send.refresh:
            self.refreshes += 1
        else:
            self.calls += 1
        if report and report.cause:
            self.lost_tokens[report.cause] += report.lost_tokens or 0
        if call.error:
            self.failures[call.error] += 1
        elif usage.input_tokens is None and not send.refresh:
            self.without_usage += 1
        elif send.prices is None:
            self.unpriced[send.target] += 1
        if send.prices and send.rules.lifetime:
            self.lifetimes.add((send.rules.lifetime, send.rules.long_lifetime))

    def add_unread(self, count: int) -> None:
        self.unread += count
        if count:
            self.summary = replace(self.summary, **cost_fields(self.summary.bill.at_least()))

    def add_conversation(self, summary: SessionSummary, input_cost: Decimal) -> None:
        self.summary = joined(self.summary, summary)
        self.conversations += 1
        if (advice := summary.advice) is None:
            return
        if summary.usage.cache_read_input_tokens or summary.usage.cache_write_input_tokens:
            self.bill_as_logged += getattr(advice, advice.current or "short")
        else:
            self.bill_as_logged += input_cost
            self.never_cached += summary.calls


def joined(one: SessionSummary, other: SessionSummary) -> SessionSummary:
    """Two stretches of traffic as one."""
    usage = one.usage + other.usage
    return SessionSummary(
        calls=one.calls + other.calls,
        unpriced_calls=one.unpriced_calls + other.unpriced_calls,
        usage=usage,
        hit_ratio=hit_ratio(usage),
        **cost_fields(one.bill + other.bill),
        uncounted_calls=one.uncounted_calls + other.uncounted_calls,
        unpriced_misses=one.unpriced_misses + other.unpriced_misses,
        unpriced_refreshes=one.unpriced_refreshes + other.unpriced_refreshes,
        saved=_known_part(one.saved, other.saved),
        misses=_by_cause(one.misses, other.misses),
        lost=_by_cause(one.lost, other.lost),
        refreshes=one.refreshes + other.refreshes,
        keep_warm_cost=one.keep_warm_cost + other.keep_warm_cost,
        journal=other.journal,
        advice=_joined_advice(one.advice, other.advice),
    )


def _known_part(one: Decimal | None, other: Decimal | None) -> Decimal | None:
    """Nothing, added to an unknown amount, is still unknown."""
    if one is None or other is None:
        return one or other or None
    return one + other


def _by_cause(one: Mapping[str, Amount], other: Mapping[str, Amount]) -> dict[str, Amount]:
    both = {cause: one[cause] + other[cause] for cause in one.keys() & other.keys()}
    return {**one, **other, **both}


def _joined_advice(
    one: LifetimeAdvice | None, other: LifetimeAdvice | None
) -> LifetimeAdvice | None:
    if not (one and other):
        return one or other
    long = (one.long or one.short) + (other.long or other.short)
    return LifetimeAdvice(
        short=one.short + other.short,
        long=long if one.long or other.long else None,
        keep_warm=one.keep_warm + other.keep_warm,
        current=other.current,
        unsteady=other.unsteady,
    )
