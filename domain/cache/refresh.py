"""When a pause may be bridged with refreshes, and when that has to stop."""

from decimal import Decimal

from msgspec import Struct

from warmwire.domain.bill import dollars
from warmwire.domain.cache.advice import refresh_cost, refresh_interval
from warmwire.domain.cache.fingerprint import Fingerprint, compare, messages_in
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cache.send import Send
from warmwire.domain.cache.state import Baseline, Session
from warmwire.domain.cost import Rates
from warmwire.domain.usage import Usage

# Fewer bytes than a token really takes, so that an estimate errs on the dear side.
_BYTES_PER_TOKEN = 3
# A timer may ring a moment before the wall clock agrees.
_EARLY = 0.5


class Stop(Exception):
    """Refreshing has to end, or cannot start."""

    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


class RefreshPlan(Struct, frozen=True, kw_only=True):
    """The refreshes that would bridge one pause. Each check raises `Stop` if they must end."""

    target: str
    rules: CacheRules
    cached: Fingerprint
    tokens: int
    requests: int
    lifetime: float
    cost: Decimal
    # The most that the pause's refreshes may cost together, whoever sends them.
    worthwhile: Decimal

    def check_spending(self, session: Session, budget_left: Decimal) -> None:
        if self.cost > budget_left:
            raise Stop("budget", f"a refresh of {dollars(self.cost)} would pass the budget")
        if session.baselines[self.target].refresh_spend + self.cost > self.worthwhile:
            limit = dollars(self.worthwhile)
            raise Stop("break_even", f"avoiding this rewrite is worth no more than {limit}")

    def claim(self, session: Session, now: float, budget_left: Decimal) -> float | None:
        """Take the next refresh for oneself; or, if it is not due, say when it will be."""
        baseline = session.baselines.get(self.target)
        if baseline is None:
            raise Stop("unable", "the session was forgotten")
        if session.ended:
            raise Stop("ended", "the session has ended")
        if session.requests != self.requests:
            raise Stop("request", "a real request arrived")
        if now - baseline.refreshed_at > self.lifetime:
            raise Stop("expired", "the entry has already expired")
        renewed = max(baseline.refreshed_at, baseline.refresh_claimed_at)
        if now + _EARLY < (due := renewed + refresh_interval(self.lifetime)):
            return due
        self.check_spending(session, budget_left)
        baseline.refresh_claimed_at = now
        baseline.refresh_spend += self.cost
        return None

    def check_unchanged(self, send: Send) -> None:
        if change := compare(self.cached, send.fingerprint, send.segments):
            raise Stop("unable", f"the request differs from the cached one at {change.path}")

    def check_hit(self, usage: Usage) -> None:
        if not self.rules.covers(usage.cache_read_input_tokens or 0, self.tokens):
            raise Stop("miss", "a refresh did not read the cache")


def plan_refreshes(session: Session, send: Send, share: Decimal = Decimal(1)) -> RefreshPlan:
    """`share` is how much of the cost of a rewrite may be spent on avoiding it."""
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
    plan = RefreshPlan(
        target=send.target,
        rules=send.rules,
        cached=baseline.fingerprint,
        tokens=baseline.tokens,
        requests=session.requests,
        lifetime=baseline.lifetime,
        cost=_expected_cost(send, baseline, rates),
        worthwhile=share * baseline.tokens * rates.rewrite,
    )
    plan.check_unchanged(send)
    return plan


def _expected_cost(send: Send, baseline: Baseline, rates: Rates) -> Decimal:
    """The most that refreshing `baseline` with this request should cost."""
    added = messages_in(send.segments)[len(baseline.fingerprint.messages) :]
    tokens = baseline.input_tokens + sum(len(s.data) for s in added) // _BYTES_PER_TOKEN
    return refresh_cost(baseline.tokens, tokens, send.refresh_tokens, rates)
