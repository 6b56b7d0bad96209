"""What tokens cost."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

from warmwire.domain.usage import Usage

_MILLION = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Prices:
    """A model's prices, in dollars per million tokens.

    One of the `tiers` applies to a request with more input than its `above`. `declared` marks
    prices from the settings: in those, a cache price that is left out is that of plain input. In
    any others it is unknown.
    """

    input: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None
    reasoning: Decimal | None = None
    above: int = 0
    tiers: tuple["Prices", ...] = ()
    declared: bool = field(default=False, compare=False, repr=False)

    @cached_property
    def _rates(self) -> "dict[float | None, Rates]":
        """By write multiplier. Every call asks for them several times."""
        return {}


@dataclass(frozen=True, slots=True)
class Rates:
    """Dollars per token, for a request of one size and one cache lifetime."""

    input: Decimal
    read: Decimal
    write: Decimal
    output: Decimal
    reasoning: Decimal

    @property
    def rewrite(self) -> Decimal:
        """What one token costs extra when it misses the cache."""
        return self.write - self.read


def with_cache_prices(prices: Prices, read: float | None, write: float | None) -> Prices:
    """Fills in missing cache prices, as multiples of each tier's input price."""

    def filled(known: Decimal | None, multiple: float | None) -> Decimal | None:
        if known is None and multiple is not None:
            return Decimal(prices.input) * Decimal(str(multiple))
        return known

    return replace(
        prices,
        cache_read=filled(prices.cache_read, read),
        cache_write=filled(prices.cache_write, write),
        tiers=tuple(with_cache_prices(tier, read, write) for tier in prices.tiers),
    )


def with_reads_from(prices: Prices, multiple: Decimal) -> Prices:
    """`prices` in which a read costs at least this multiple of input."""
    return replace(
        prices,
        cache_read=max(prices.cache_read or Decimal(0), prices.input * multiple),
        tiers=tuple(with_reads_from(tier, multiple) for tier in prices.tiers),
    )


def multiplied(prices: Prices, multiple: Decimal) -> Prices:
    names = ("input", "output", "cache_read", "cache_write", "reasoning")
    dearer = {name: price * multiple for name in names if (price := getattr(prices, name))}
    tiers = tuple(multiplied(tier, multiple) for tier in prices.tiers)
    return replace(prices, **dearer, tiers=tiers)


def lacks_cache_price(usage: Usage, prices: Prices, *, dearer_writes: bool) -> bool:
    """Whether tokens were read, or written with a surcharge, at a price that nobody gave."""
    tier = _tier_for(prices, usage.input_tokens or 0) if prices.tiers else prices
    if prices.declared or not tier.input:
        return False
    unpriced_reads = bool(usage.cache_read_input_tokens) and tier.cache_read is None
    return unpriced_reads or (dearer_writes and tier.cache_write is None)


def _tier_for(prices: Prices, input_tokens: int) -> Prices:
    reached = (tier for tier in prices.tiers if input_tokens > tier.above)
    return max(reached, key=lambda tier: tier.above, default=prices)


def rates_for(prices: Prices, input_tokens: int, write_multiplier: float | None = None) -> Rates:
    """`write_multiplier` prices writes as a multiple of input, as long lifetimes are."""
    tier = _tier_for(prices, input_tokens) if prices.tiers else prices
    if rates := tier._rates.get(write_multiplier):
        return rates
    # With no write price, or a zero one, a written token is billed as ordinary input.
    write = tier.cache_write or tier.input
    if write_multiplier:
        write = tier.input * Decimal(str(write_multiplier))
    tier._rates[write_multiplier] = rates = Rates(
        input=Decimal(tier.input) / _MILLION,
        read=Decimal(tier.input if tier.cache_read is None else tier.cache_read) / _MILLION,
        write=Decimal(write) / _MILLION,
        output=Decimal(tier.output) / _MILLION,
        reasoning=Decimal(tier.reasoning or tier.output) / _MILLION,
    )
    return rates


def input_cost(usage: Usage, rates: Rates) -> Decimal:
    return (
        (usage.non_cached_input_tokens or 0) * rates.input
        + (usage.cache_read_input_tokens or 0) * rates.read
        + (usage.cache_write_input_tokens or 0) * rates.write
    )


def cost_of(
    usage: Usage, prices: Prices | None, long_writes: int = 0, long_multiplier: float | None = None
) -> Decimal | None:
    """`long_writes` is how many of the written tokens were kept for the long lifetime."""
    if prices is None or usage.input_tokens is None or usage.output_tokens is None:
        return None
    rates = rates_for(prices, usage.input_tokens)
    reasoning = usage.reasoning_tokens or 0
    cost = input_cost(usage, rates)
    cost += (usage.output_tokens - reasoning) * rates.output + reasoning * rates.reasoning
    if long_writes:
        surcharge = rates_for(prices, usage.input_tokens, long_multiplier).write - rates.write
        cost += min(long_writes, usage.cache_write_input_tokens or 0) * surcharge
    return cost
