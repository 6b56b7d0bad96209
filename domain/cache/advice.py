"""What it costs to keep an entry alive, the cheapest way of caching, and what summaries save."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile
from typing import Literal, NamedTuple

from warmwire.domain.bill import dollars
from warmwire.domain.cache.comparison import Comparison
from warmwire.domain.cache.send import Send
from warmwire.domain.cache.state import Totals
from warmwire.domain.cost import Prices, Rates, rates_for
from warmwire.domain.usage import Usage

Strategy = Literal["short", "long", "keep_warm"]

# The share of a rewrite that `keep_warm=True` spends on one pause. A pause that outlasts it is more
# often the end of the session than not, and refreshes after the end are wasted.
AUTOMATIC_SHARE = Decimal("0.3")

# The summaries that the advice prices, in tokens: `compact(above=, keep=)`, and what it writes.
SUMMARISE_ABOVE = 100_000
_KEPT = 20_000
_SUMMARY = 3000
# The tools and system prompt of a coding agent, for a log that kept only the counts.
_USUAL_HEAD = 20_000

_LABELS: dict[Strategy, str] = {
    "short": "the short lifetime",
    "long": "the long lifetime",
    "keep_warm": "the short lifetime with keep-warm",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class LifetimeAdvice:
    """A conversation's estimated input bill under each way of caching it, in dollars.

    `long` is `None` where the vendor has no long lifetime.

    Calling `compact(above=100_000, keep=20_000)` before each turn would have made `summaries`
    summaries, and taken `summary_saving` off the bill of the `current` way. That is net of writing
    them, at 3,000 tokens each, and is negative if the conversation ended too soon after one. It
    assumes that the work would have gone the same way without the detail that a summary loses.
    """

    short: Decimal
    long: Decimal | None
    keep_warm: Decimal
    # The way that the last call used: "none" if it sent no markers where they are needed.
    current: str | None = None
    # The place in the prefix that changes from call to call, which no way of caching helps with.
    unsteady: str | None = None
    summaries: int = 0
    summary_saving: Decimal = Decimal(0)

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
        if self.summary_saving > 0:
            advice += (
                f". Summarising above {SUMMARISE_ABOVE:,} tokens would have saved about "
                f"{dollars(self.summary_saving)}"
            )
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
    savings, way = totals.summary_savings, totals.strategy or ""
    saving = savings.get(way if way in bills else "short", Decimal(0))
    return LifetimeAdvice(
        short=bills["short"],
        long=long,
        keep_warm=bills["keep_warm"],
        current=totals.strategy,
        unsteady=totals.unsteady,
        summaries=totals.summaries_due,
        summary_saving=saving + (savings.get("short_only", 0) if way == "long" else 0),
    )


class _Turn(NamedTuple):
    """A call's tokens, those that a live entry would give it, and the pause before it."""

    tokens: int
    reusable: int
    gap: float = 0
    # What the call before it left cached, and all that it sent.
    held: int = 0
    previous: int = 0
    # What was read although the entry had expired: tools and instructions that others kept warm.
    outlived: int = 0
    # What a log shows to lie past the last marker, and so to be plain input under any lifetime.
    unmarked: int = 0
    # A request for a summary caches nothing new, as no later call would read it.
    writes: bool = True


def add_to_bills(totals: Totals, send: Send, comparison: Comparison, usage: Usage) -> None:
    """Price one call under each way of caching, given the real gap before it."""
    tokens, rules, prices = usage.input_tokens, send.rules, send.prices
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
    previous = baseline.input_tokens if baseline else 0
    outlived = (usage.cache_read_input_tokens or 0) if comparison.expired else 0
    shows_markers = rules.promises_hits and usage.cache_write_input_tokens and not send.segments
    unmarked = (usage.non_cached_input_tokens or 0) if shows_markers else 0
    turn = _Turn(
        tokens, _reusable(comparison, usage, held), gap, held, previous, outlived, unmarked
    )
    repeat = comparison.repeat
    if totals.strategy == "none" and not baseline and repeat.pause is not None:
        # With markers, it would have read what it repeats of another conversation.
        shared = repeat.tokens(usage) if repeat.tokens(usage) >= rules.minimum_tokens else 0
        turn = _Turn(tokens, shared, repeat.pause, shared, shared)
    bills = _priced(turn, send, prices)
    _add(totals.bills, bills)
    if totals.summarised_away or tokens >= SUMMARISE_ABOVE:
        summarised = _priced_with_summaries(totals, turn, send, prices)
        _add(totals.summary_savings, {way: bills[way] - summarised[way] for way in bills})


def _add(sums: dict[str, Decimal], amounts: dict[str, Decimal]) -> None:
    for way, amount in amounts.items():
        sums[way] = sums.get(way, 0) + amount


def _priced(turn: _Turn, send: Send, prices: Prices) -> dict[str, Decimal]:
    rules, lifetime, gap = send.rules, send.rules.lifetime or 0, turn.gap
    rates = rates_for(prices, turn.tokens)
    short = kept_warm = _bill(turn, rates, gap <= lifetime)
    if turn.held and gap >= (interval := refresh_interval(lifetime)):
        refreshes = int(gap // interval)
        if each := refresh_cost(turn.held, turn.previous, send.refresh_tokens, rates):
            refreshes = min(refreshes, int(AUTOMATIC_SHARE * turn.held * rates.rewrite / each))
        kept_warm = refreshes * each + _bill(turn, rates, gap - refreshes * interval <= lifetime)
    if not rules.long_lifetime:
        return {"short": short, "short_only": short, "keep_warm": kept_warm}
    long_rates = rates_for(prices, turn.tokens, rules.long_write_multiplier)
    long = _bill(turn, long_rates, gap <= rules.long_lifetime)
    return {"short": short, "long": long, "keep_warm": kept_warm}


def _bill(turn: _Turn, rates: Rates, alive: bool) -> Decimal:
    read = turn.reusable if alive else turn.outlived
    fresh = turn.tokens - read
    written = max(fresh - turn.unmarked, 0) if turn.writes else 0
    return read * rates.read + written * rates.write + (fresh - written) * rates.input


def _priced_with_summaries(
    totals: Totals, real: _Turn, send: Send, prices: Prices
) -> dict[str, Decimal]:
    """The same call in a conversation that summarises, whose state in `totals` it moves on."""
    head = _head_tokens(send, real.tokens)
    if real.tokens - totals.summarised_away < head + _SUMMARY:
        totals.summarised_away = 0  # The real history was cut back, past what was summarised.
    away = totals.summarised_away

    def shortened(tokens: int) -> int:
        return max(tokens - away, min(tokens, head))

    turn = _Turn(
        real.tokens - away,
        shortened(real.reusable),
        real.gap,
        shortened(real.held),
        shortened(real.previous),
        shortened(real.outlived),
        real.unmarked,
    )
    after = head + _SUMMARY + _KEPT
    if send.summarising or turn.tokens < max(SUMMARISE_ABOVE, after + _KEPT):
        return _priced(turn, send, prices)
    totals.summaries_due += 1
    totals.summarised_away = real.tokens - after
    asking = _priced(turn._replace(writes=False), send, prices)
    writing = _SUMMARY * rates_for(prices, turn.tokens).output
    going_on = _priced(_Turn(after, head), send, prices)
    return {way: asking[way] + writing + going_on[way] for way in asking}


def _head_tokens(send: Send, tokens: int) -> int:
    """The tools and the system prompt, which no summary replaces."""
    if not send.segments:
        return _USUAL_HEAD
    head = takewhile(lambda segment: segment.section != "messages", send.segments)
    return tokens * sum(len(segment.data) for segment in head) // max(send.fingerprint.size, 1)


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
