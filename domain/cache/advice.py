"""Prices a conversation's real gaps under each way of caching it, one call at a time."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from warmwire.domain.cache.report import dollars
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cache.verdict import Outlook
from warmwire.domain.cache.warmth import refresh_cost, refresh_interval, worthwhile_spend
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
    """Estimated input bills. `long` is `None` where the vendor has no long lifetime."""

    short: Decimal
    long: Decimal | None
    keep_warm: Decimal

    @property
    def recommended(self) -> Strategy:
        """The cheapest; of equals, the simplest."""
        bills = self._bills()
        return min(bills, key=lambda strategy: bills[strategy])

    def __str__(self) -> str:
        bills = (f"{dollars(bill)} under {_LABELS[name]}" for name, bill in self._bills().items())
        return f"Input would cost {', '.join(bills)}: use {_LABELS[self.recommended]}."

    def _bills(self) -> dict[Strategy, Decimal]:
        return {name: bill for name in _LABELS if (bill := getattr(self, name)) is not None}


def advise(bills: dict[str, Decimal]) -> LifetimeAdvice | None:
    if not bills:
        return None
    long = bills["long"] + bills.get("short_only", 0) if "long" in bills else None
    return LifetimeAdvice(short=bills["short"], long=long, keep_warm=bills["keep_warm"])


def add_to_bills(
    bills: dict[str, Decimal],
    outlook: Outlook,
    usage: Usage,
    rules: CacheRules,
    prices: Prices | None,
    refresh_tokens: int,
) -> None:
    tokens = usage.input_tokens
    if prices is None or not rules.lifetime or not tokens or tokens < rules.minimum_tokens:
        return
    baseline = outlook.baseline
    gap = outlook.sent_at - baseline.sent_at if baseline else 0.0
    # What a live entry would give: all of the last call, unless the prefix moved.
    reusable = usage.cache_read_input_tokens or 0
    if baseline and not outlook.change:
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
