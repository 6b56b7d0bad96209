"""What it costs to keep a cache entry alive, and which way of caching is the cheapest."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from warmwire.domain.bill import dollars
from warmwire.domain.cache.send import Send
from warmwire.domain.cache.state import Totals
from warmwire.domain.cache.verdict import Comparison
from warmwire.domain.cost import Rates, rates_for
from warmwire.domain.usage import Usage

Strategy = Literal["short", "long", "keep_warm"]

# The share of a rewrite that `keep_warm=True` spends on one pause. A pause that outlasts it is more
# often the end of the session than not, and refreshes after the end are wasted.
AUTOMATIC_SHARE = Decimal("0.3")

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
    # The way that the last call used: "none" if it sent no markers where they are needed.
    current: str | None = None
    # The place in the prefix that changes from call to call, which no way of caching helps with.
    unsteady: str | None = None

    @property
    def recommended(self) -> Strategy:
        """The cheapest way; of equals, the simplest."""
        bills = self._bills()
        return min(bills, key=lambda strategy: bills[strategy])

    def __str__(self) -> str:
        bills = (f"{dollars(bill)} under {_LABELS[name]}" for name, bill in self._bills().items())
        advice = f"use {_LABELS[self.recommended]}"
        if self.unsteady:
            advice = f"{self.unsteady} changes from call to call, so keep it steady or move it last"
        elif self.recommended == self.current:
            advice = "the cheapest is already in use"
        elif self.current == "none":
            advice = f"no cache is in use, so send markers (a Tap's mark=True does) and {advice}"
        return f"Input would cost {', '.join(bills)}: {advice}."

    def _bills(self) -> dict[Strategy, Decimal]:
        return {name: bill for name in _LABELS if (bill := getattr(self, name)) is not None}


def refresh_interval(lifetime: float) -> float:
    """Shortly before expiry, with time to spare for the request to arrive."""
    return lifetime - min(lifetime / 10, 60.0)


def refresh_cost(cached: int, input_tokens: int, output_tokens: int, rates: Rates) -> Decimal:
    uncached = max(input_tokens - cached, 0)
    return cached * rates.read + uncached * rates.write + output_tokens * rates.output


def advise(totals: Totals) -> LifetimeAdvice | None:
    if not (bills := totals.bills):
        return None
    long = bills["long"] + bills.get("short_only", 0) if "long" in bills else None
    return LifetimeAdvice(
        short=bills["short"],
        long=long,
        keep_warm=bills["keep_warm"],
        current=totals.strategy,
        unsteady=totals.unsteady,
    )


def add_to_bills(totals: Totals, send: Send, comparison: Comparison, usage: Usage) -> None:
    """Price one call under each way of caching, given the real gap before it."""
    tokens, rules, prices, bills = usage.input_tokens, send.rules, send.prices, totals.bills
    if not (tokens and prices and send.rates(tokens) and rules.lifetime):
        return
    if tokens < rules.minimum_tokens:
        return
    totals.strategy = _strategy_of(send, usage)
    totals.unsteady = _unsteady(send, comparison, usage)
    baseline = comparison.baseline
    gap = comparison.sent_at - baseline.sent_at if baseline else 0.0
    # A request with no markers leaves nothing cached, but under any of these ways it would.
    held = (baseline.tokens or baseline.input_tokens) if baseline else 0
    held = held if held >= rules.minimum_tokens else 0
    reusable = _reusable(comparison, usage, held)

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
    if baseline and held:
        each = refresh_cost(held, baseline.input_tokens, send.refresh_tokens, rates)
        refreshes = int(max(gap, 0) // interval)
        if each:
            refreshes = min(refreshes, int(AUTOMATIC_SHARE * held * rates.rewrite / each))
    add("keep_warm", refreshes * each + bill(rates, gap - refreshes * interval <= rules.lifetime))


def _strategy_of(send: Send, usage: Usage) -> Strategy | Literal["none"]:
    used_cache = usage.cache_read_input_tokens or usage.cache_write_input_tokens
    if send.rules.needs_markers and not (send.marked or used_cache):
        return "none"
    if send.mode == "long" and send.rules.long_ttl:
        return "long"
    return "keep_warm" if send.keep_warm else "short"


def _unsteady(send: Send, comparison: Comparison, usage: Usage) -> str | None:
    """Where the prefix changed, if that is a habit or leaves nothing that a marker could save."""
    repeat, baseline = comparison.repeat, comparison.baseline
    if comparison.declared or not repeat.departure:
        return None
    nothing_steady = repeat.tokens(usage) < send.rules.least_cached
    if _strategy_of(send, usage) == "none":
        return repeat.departure if nothing_steady else None
    # Single calls, like retakes of a turn, are expected to differ in their messages.
    edited = comparison.change is not None and comparison.change.kind != "rewound"
    habit = baseline.departed if baseline else send.marked_share < 1
    unexpected = edited or not repeat.departure.startswith("messages")
    return repeat.departure if habit and unexpected else None


def _reusable(comparison: Comparison, usage: Usage, held: int) -> int:
    """What a live entry would have given: all that it `held`, unless the prefix moved."""
    read = usage.cache_read_input_tokens or 0
    if comparison.change or comparison.declared:
        return read
    return max(read, min(held, usage.input_tokens or 0))
