"""What it costs to keep a cache entry alive, and which way of caching is the cheapest."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from warmwire.domain.cache.report import dollars
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cache.verdict import Comparison
from warmwire.domain.cost import Prices, Rates, rates_for
from warmwire.domain.usage import Usage

Strategy = Literal["short", "long", "keep_warm"]

_LABELS: dict[Strategy, str] = {
    "short": "the short lifetime",
    "long": "the long lifetime",
    "keep_warm": "the short lifetime with keep-warm",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class LifetimeAdvice:
    """A conversation's estimated input bill under each way of caching it, in dollars.

    `long` is `None` where the vendor has no long lifetime.
    """

    short: Decimal
    long: Decimal | None
    keep_warm: Decimal

    @property
    def recommended(self) -> Strategy:
        """The cheapest way; of equals, the simplest."""
        bills = self._bills()
        return min(bills, key=lambda strategy: bills[strategy])

    def __str__(self) -> str:
        bills = (f"{dollars(bill)} under {_LABELS[name]}" for name, bill in self._bills().items())
        return f"Input would cost {', '.join(bills)}: use {_LABELS[self.recommended]}."

    def _bills(self) -> dict[Strategy, Decimal]:
        return {name: bill for name in _LABELS if (bill := getattr(self, name)) is not None}


def refresh_interval(lifetime: float) -> float:
    """Shortly before expiry, with time to spare for the request to arrive."""
    return lifetime - min(lifetime / 10, 60.0)


def refresh_cost(cached: int, input_tokens: int, output_tokens: int, rates: Rates) -> Decimal:
    uncached = max(input_tokens - cached, 0)
    return cached * rates.read + uncached * rates.write + output_tokens * rates.output


def worthwhile_spend(cached: int, rates: Rates) -> Decimal:
    """Past this, the refreshes of one pause cost more than the rewrite they avoid."""
    return cached * rates.rewrite


def advise(bills: dict[str, Decimal]) -> LifetimeAdvice | None:
    if not bills:
        return None
    long = bills["long"] + bills.get("short_only", 0) if "long" in bills else None
    return LifetimeAdvice(short=bills["short"], long=long, keep_warm=bills["keep_warm"])


def add_to_bills(
    bills: dict[str, Decimal],
    comparison: Comparison,
    usage: Usage,
    rules: CacheRules,
    prices: Prices,
    refresh_tokens: int,
) -> None:
    tokens = usage.input_tokens
    if not rules.lifetime or not tokens or tokens < rules.minimum_tokens:
        return
    baseline = comparison.baseline
    gap = comparison.sent_at - baseline.sent_at if baseline else 0.0
    # What a live entry would give: all of the last call, unless the prefix moved.
    reusable = usage.cache_read_input_tokens or 0
    if baseline and not comparison.change:
        reusable = max(reusable, min(baseline.tokens, tokens))

    def bill(rates: Rates, alive: bool) -> Decimal:
        read = reusable if alive else 0
        return read * rates.read + (tokens - read) * rates.write

    def add(name: str, amount: Decimal) -> None:
        bills[name] = bills.get(name, 0) + amount

    rates = rates_for(prices, tokens)
    short = bill(rates, gap <= rules.lifetime)
    add("short", short)
    if rules.long_lifetime:
        long_rates = rates_for(prices, tokens, rules.long_write_multiplier)
        add("long", bill(long_rates, gap <= rules.long_lifetime))
    else:
        add("short_only", short)

    interval = refresh_interval(rules.lifetime)
    refreshes, each = 0, Decimal(0)
    if baseline and baseline.tokens:
        each = refresh_cost(baseline.tokens, baseline.input_tokens, refresh_tokens, rates)
        refreshes = int(max(gap, 0) // interval)
        if each:
            refreshes = min(refreshes, int(worthwhile_spend(baseline.tokens, rates) / each))
    add("keep_warm", refreshes * each + bill(rates, gap - refreshes * interval <= rules.lifetime))
