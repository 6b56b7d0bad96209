"""What vendors charge beyond their list prices: for a tier, a speed, a region or a search.

genai-prices is asked first, and then the vendor's `Tariff`.
"""

import re
from decimal import Decimal
from fractions import Fraction

from warmwire.adapters.codec.vendors import REGION_IN_URL, Tariff

# What vendors call the service, speed or region that their list prices are for.
STANDARD = frozenset(
    {"", "auto", "default", "standard", "standard_only", "on_demand", "global", "not_available"}
    | {"unspecified", "service_tier_unspecified", "traffic_type_unspecified"}
)


def rate_multiple(kind: str, name: str, model: str, tariff: Tariff) -> Fraction | None:
    """How many times the list price a `service_tier`, `speed` or the like costs, if known."""
    if kind in ("service_tier", "speed"):
        usual = _listed_price(model, tariff, "input_tokens")
        special = _listed_price(model, tariff, "input_tokens", {kind: name})
        # For a name that it does not know, genai-prices gives the usual price.
        if usual and special and special != usual:
            return Fraction(special) / Fraction(usual)
    for rate in tariff.rates:
        if re.fullmatch(rate.names, f"{kind}={name}") and re.match(rate.models, model):
            return Fraction(rate.multiple)
    return None


def search_fees(searches: int, model: str, tariff: Tariff) -> Decimal | None:
    """Dollars for one reply's web searches, if known."""
    fee = _listed_price(model, tariff, "web_searches")
    if not fee and re.match(tariff.search_fee_models, model):
        fee = tariff.search_fee
    once = tariff.one_fee_a_reply and re.match(tariff.one_fee_a_reply, model)
    return fee * (1 if once else searches) if fee else None


def region_in(url: str) -> str:
    """The region that a URL is for, in any vendor's way, as a gateway may keep another's path."""
    return next((found[1] for pattern in REGION_IN_URL if (found := re.search(pattern, url))), "")


def _listed_price(
    model: str, tariff: Tariff, unit: str, context: dict[str, str] | None = None
) -> Decimal | None:
    """What genai-prices charges for one `unit`. It answers from its own package, never online."""
    if not tariff.listed_as:
        return None
    # It is slow to import, and few calls need it.
    from genai_prices import Usage, calc_price

    try:
        usage, provider = Usage(**{unit: 1}), tariff.listed_as
        return calc_price(usage, model, provider_id=provider, price_context=context).total_price
    except (LookupError, ValueError):
        return None
