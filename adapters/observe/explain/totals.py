"""Adds up a whole log, in memory that does not grow with it."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from decimal import Decimal

from warmwire.adapters.observe.explain.remedies import Spending
from warmwire.adapters.observe.logs.agent import Agent
from warmwire.domain.bill import Bill, cost_fields
from warmwire.domain.cache.advice import advise
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import Session, Totals
from warmwire.domain.cache.summary import SessionSummary, summarize

# A log that holds no dates counts its time from 1970.
UNDATED = 86_400
CENT = Decimal("0.01")


def is_loss(report: CacheReport) -> bool:
    """Whether it is a miss other than the one after a compaction, which loses nothing."""
    return bool(report.cause) and not (report.cause == "declared" and report.lost_tokens == 0)


def is_small(report: CacheReport) -> bool:
    """Whether a miss is too cheap to list. An alarm tells of a fault, whatever it cost so far."""
    return report.lost_cost is not None and report.lost_cost < CENT and not report.alarm


@dataclass(slots=True)
class LogTotals:
    """All the conversations as one, and what a reader should know of the calls behind them."""

    sums: Totals = field(default_factory=Totals)
    conversations: int = 0
    calls: int = 0
    refreshes: int = 0
    # The estimated input bill, with each conversation cached in the way that it was.
    bill_as_logged: Decimal = Decimal(0)
    # The same, and all else, for each agent's own conversations and for its sub-agents'.
    by_agent: dict[tuple[Agent | None, bool], Spending] = field(default_factory=dict)
    # By cause, without the misses that compactions account for.
    misses: Counter[str] = field(default_factory=Counter)
    small_misses: int = 0
    small_loss: Decimal = Decimal(0)
    lost_tokens: Counter[str] = field(default_factory=Counter)
    first_at: float = math.inf
    last_at: float = 0
    subscription: bool = False
    # Counts of calls.
    unpriced: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    without_usage: int = 0
    counted_early: int = 0
    # Lines and entries that could not be read, and may have been calls.
    unread: int = 0
    never_cached: int = 0
    # The short and the long lifetime of each priced model.
    lifetimes: set[tuple[float, float | None]] = field(default_factory=set)

    @property
    def has_token_counts(self) -> bool:
        return self.sums.usage.input_tokens is not None

    @property
    def summary(self) -> SessionSummary:
        summary = summarize(Session(totals=self.sums))
        return replace(summary, **cost_fields(summary.bill.at_least())) if self.unread else summary

    @property
    def loss(self) -> Bill:
        return self.sums.loss.at_least() if self.without_usage or self.unread else self.sums.loss

    def add_call(
        self, send: Send, ending: Ending, report: CacheReport | None, error: str | None
    ) -> None:
        if UNDATED < send.sent_at < self.first_at:
            self.first_at = send.sent_at
        if send.sent_at > self.last_at:
            self.last_at = send.sent_at
        if send.refresh:
            self.refreshes += 1
        else:
            self.calls += 1
        if report and report.cause and is_loss(report):
            self.misses[report.cause] += 1
            self.lost_tokens[report.cause] += report.lost_tokens or 0
            if is_small(report):
                self.small_misses += 1
                self.small_loss += report.lost_cost or 0
        self.counted_early += ending.counted_early
        if error:
            self.failures[error] += 1
        elif ending.usage.input_tokens is None and not send.refresh:
            self.without_usage += 1
        elif send.prices is None:
            self.unpriced[send.target] += 1
        if send.prices and send.rules.lifetime:
            self.lifetimes.add((send.rules.lifetime, send.rules.long_lifetime))

    def add_conversation(
        self, totals: Totals, input_cost: Decimal, agent: Agent | None, *, is_subagent: bool
    ) -> None:
        self.sums += totals
        self.conversations += 1
        spending = self.by_agent.setdefault((agent, is_subagent), Spending())
        spending.lost.update(totals.lost)
        if (advice := advise(totals)) is None:
            return
        cached = totals.usage.cache_read_input_tokens or totals.usage.cache_write_input_tokens
        if not cached:
            self.never_cached += totals.calls
        way = (advice.current or "short") if cached else "none"
        as_logged = input_cost if way == "none" else getattr(advice, way)
        self.bill_as_logged += as_logged
        spending.add(advice, as_logged)
