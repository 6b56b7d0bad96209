"""When a pause may be bridged with refreshes, and when that has to stop."""

from dataclasses import dataclass
from decimal import Decimal

from warmwire.domain.cache.advice import refresh_interval, worthwhile_spend
from warmwire.domain.cache.fingerprint import compare
from warmwire.domain.cache.ledger import Send, expected_refresh_cost
from warmwire.domain.cache.report import dollars
from warmwire.domain.cache.state import Baseline, Session
from warmwire.domain.usage import Usage

# A timer may ring a moment before the wall clock agrees.
_EARLY = 0.5


class Stop(Exception):
    """Refreshing has to end, or cannot start."""

    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


@dataclass(frozen=True, slots=True, kw_only=True)
class RefreshPlan:
    """The refreshes that would bridge one pause. Each check raises `Stop` if they must end."""

    send: Send
    baseline: Baseline
    requests: int
    lifetime: float
    cost: Decimal
    worthwhile: Decimal

    def check_spending(self, spent: Decimal, budget: Decimal, baseline: Baseline) -> None:
        if spent + self.cost > budget:
            raise Stop("budget", f"a refresh of {dollars(self.cost)} would pass the budget")
        if baseline.refresh_spend + self.cost > self.worthwhile:
            raise Stop("break_even", "more refreshes would cost more than the rewrite they avoid")

    def claim(self, session: Session, now: float, spent: Decimal, budget: Decimal) -> float | None:
        """Take the next refresh for oneself; or, if it is not due, say when it will be."""
        baseline = session.baselines.get(self.send.target)
        if baseline is None:
            raise Stop("unable", "the session was forgotten")
        if session.requests != self.requests:
            raise Stop("request", "a real request arrived")
        if now - baseline.refreshed_at > self.lifetime:
            raise Stop("expired", "the entry has already expired")
        due = max(baseline.refreshed_at, baseline.refresh_claimed_at) + refresh_interval(
            self.lifetime
        )
        if now + _EARLY < due:
            return due
        self.check_spending(spent, budget, baseline)
        baseline.refresh_claimed_at = now
        baseline.refresh_spend += self.cost
        return None

    def check_hit(self, usage: Usage) -> None:
        if not self.send.rules.covers(usage.cache_read_input_tokens or 0, self.baseline.tokens):
            raise Stop("miss", "a refresh did not read the cache")


def plan_refreshes(session: Session, send: Send) -> RefreshPlan:
    if send.mode == "off":
        raise Stop("unable", "caching is off")
    if not send.rules.lifetime_for(send.mode):
        raise Stop("unable", "this vendor's cache has no known lifetime")
    baseline = session.baselines.get(send.target)
    rates = send.rates(baseline.input_tokens if baseline else 0)
    if rates is None:
        raise Stop("unable", "this model has no known price for a cache read")
    if not baseline or not baseline.tokens or not baseline.lifetime:
        raise Stop("unable", "nothing is known to be cached for this session")
    if change := compare(baseline.fingerprint, send.fingerprint, send.segments):
        raise Stop("unable", f"the request differs from the cached one at {change.path}")
    return RefreshPlan(
        send=send,
        baseline=baseline,
        requests=session.requests,
        lifetime=baseline.lifetime,
        cost=expected_refresh_cost(send, baseline) or Decimal(0),
        worthwhile=worthwhile_spend(baseline.tokens, rates),
    )
