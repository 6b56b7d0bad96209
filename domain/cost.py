"""What tokens cost."""

from dataclasses import dataclass, replace
from decimal import Decimal

from warmwire.domain.usage import Usage

_MILLION = 1_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Prices:
    """A model's prices, in dollars per million tokens.

    One of the `tiers` applies to a request with more input than its `above`.
    """

    input: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None
    reasoning: Decimal | None = None
    above: int = 0
    tiers: tuple["Prices", ...] = ()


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


def rates_for(prices: Prices, input_tokens: int, write_multiplier: float | None = None) -> Rates:
    """`write_multiplier` prices writes as a multiple of input, as long lifetimes are."""
    reached = (tier for tier in prices.tiers if input_tokens > tier.above)
    tier = max(reached, key=lambda tier: tier.above, default=prices)
    # With no write price, or a zero one, a written token is billed as ordinary input.
    write = tier.cache_write or tier.input
    if write_multiplier:
        write = tier.input * Decimal(str(write_multiplier))
    return Rates(
        input=Decimal(tier.input) / _MILLION,
        read=Decimal(tier.input if tier.cache_read is None else tier.cache_read) / _MILLION,
        write=Decimal(write) / _MILLION,
        output=Decimal(tier.output) / _MILLION,
        reasoning=Decimal(tier.reasoning or tier.output) / _MILLION,
    )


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
