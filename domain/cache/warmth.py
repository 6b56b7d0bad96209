"""The economics of keeping a cache entry alive."""

from decimal import Decimal

from warmwire.domain.cost import Rates


def refresh_interval(lifetime: float) -> float:
    """Shortly before expiry, with time to spare for the request to arrive."""
    return lifetime - min(lifetime / 10, 60.0)


def refresh_cost(cached: int, input_tokens: int, output_tokens: int, rates: Rates) -> Decimal:
    uncached = max(input_tokens - cached, 0)
    return cached * rates.read + uncached * rates.write + output_tokens * rates.output


def worthwhile_spend(cached: int, rates: Rates) -> Decimal:
    """Past this, the refreshes of one pause cost more than the rewrite they avoid."""
    return cached * rates.rewrite
