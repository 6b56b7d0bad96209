"""What vendors charge beyond their list prices: for a tier, a speed, a region or a search.

genai-prices is asked first, and then the vendor's `Tariff`.
"""

import re
from decimal import Decimal
from fractions import Fraction

from warmwire.adapters.codec.vendors import REGION_IN_URL, Tariff
from warmwire.domain.usage import Usage

# What vendors call the service, speed or region that their list prices are for.
STANDARD = frozenset(
    {"", "auto", "default", "standard", "standard_only", "on_demand", "global", "not_available"}
    | {"unspecified", "service_tier_unspecified", "traffic_type_unspecified"}
)
SERVICES = ("service_tier", "speed")


def rate_multiple(kind: str, name: str, model: str, tariff: Tariff) -> Fraction | None:
    """How many times the list price a `service_tier`, `speed` or the like costs, if known."""
    if kind in SERVICES:
        usual = _listed_price(model, tariff, input_tokens=1)
        special = _listed_price(model, tariff, {kind: name}, input_tokens=1)
        # For a name that it does not know, genai-prices gives the usual price.
        if usual and special and special != usual:
            return Fraction(special) / Fraction(usual)
    for rate in tariff.rates:
        if re.fullmatch(rate.names, f"{kind}={name}") and re.match(rate.models, model):
            return Fraction(rate.multiple)
    return None


def search_fees(searches: int, model: str, tariff: Tariff) -> Decimal | None:
    """Dollars for one reply's web searches, if known."""
    fee = _listed_price(model, tariff, web_searches=1)
    if not fee and re.match(tariff.search_fee_models, model):
        fee = tariff.search_fee
    once = tariff.one_fee_a_reply and re.match(tariff.one_fee_a_reply, model)
    return fee * (1 if once else searches) if fee else None


def listed_cost(usage: Usage, long_writes: int, model: str, tariff: Tariff) -> Decimal | None:
    """Dollars for a run of a model that the vendor brought in, such as an advisor, if known."""
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    written = usage.cache_write_input_tokens or 0
    return _listed_price(
        model,
        tariff,
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cache_read_input_tokens or 0,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(long_writes, written),
        output_tokens=usage.output_tokens,
    )


def region_in(url: str) -> str:
    """The region that a URL is for, in any vendor's way, as a gateway may keep another's path."""
    return next((found[1] for pattern in REGION_IN_URL if (found := re.search(pattern, url))), "")


def _listed_price(
    model: str, tariff: Tariff, context: dict[str, str] | None = None, **units: int
) -> Decimal | None:
    """What genai-prices charges for `units`. It answers from its own package, never online."""
    if not tariff.listed_as:
        return None
    # It is slow to import, and few calls need it.
    import genai_prices

    try:
        usage, provider = genai_prices.Usage(**units), tariff.listed_as
        price = genai_prices.calc_price(usage, model, provider_id=provider, price_context=context)
        return price.total_price
    except (LookupError, ValueError):
        return None
