"""What vendors charge beyond their list prices: for a tier, a speed, a region or a search.

genai-prices is asked first. The rows here hold only what it does not say in a form that a program
can read. Their patterns are matched at the start of `catalogue id/model`.
"""

import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from warmwire.domain.cost import Prices, multiplied

# What vendors call the service, speed or region that their list prices are for.
STANDARD = frozenset(
    {"", "auto", "default", "standard", "standard_only", "on_demand", "global", "not_available"}
    | {"unspecified", "service_tier_unspecified", "traffic_type_unspecified"}
)
# A read of a prefix that was not marked, as a multiple of the input price, where that is dearer.
UNMARKED_READS = {"alibaba": Decimal("0.2")}


class _Rate(NamedTuple):
    """A multiple of the price of every token. `names` is a pattern for `kind=name`."""

    names: str
    models: str
    multiple: str


# Clouds charge more for Claude 4.5 and later anywhere but at their global endpoint.
_DEARER_IN_A_REGION = r"claude-[a-z]+-(4[-.][5-9]|[5-9])(?!\d)"
_REGIONAL_PREMIUM = "1.1"

_RATES = (
    _Rate("service_tier=flex", r"google(-vertex)?/gemini|azure/gpt|.*amazon\.nova-pro", "0.5"),
    _Rate("service_tier=flex", "groq/", "1"),
    _Rate("service_tier=priority", "google(-vertex)?/gemini", "1.8"),
    _Rate("speed=fast", r"anthropic/claude-opus-4-[67](?!\d)", "6"),
    _Rate("inference_geo=us", "anthropic/", _REGIONAL_PREMIUM),
    _Rate("region=.+", f"google-vertex/{_DEARER_IN_A_REGION}", _REGIONAL_PREMIUM),
    _Rate("region=.+", r"google-vertex/(claude|gemini-[12]\.)", "1"),
)
# These makers have one fee for a search, which genai-prices leaves off some of their models.
_FLAT_SEARCH_FEE, _FLAT_SEARCHES = Decimal("0.01"), "anthropic/|openai/|google-vertex/claude"
_ONE_FEE_A_REPLY = r"google(-vertex)?/gemini-[12]\."
# The id in genai-prices for a catalogue id. It would match any other name loosely.
_PROVIDERS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "google": "google",
    "google-vertex": "google",
    "amazon-bedrock": "aws",
}


def rate_multiple(kind: str, name: str, model: str) -> Fraction | None:
    """How many times the list price a `service_tier`, `speed` or the like costs, if known."""
    if kind in ("service_tier", "speed"):
        usual = _listed_price(model, "input_tokens")
        special = _listed_price(model, "input_tokens", {kind: name})
        # For a name that it does not know, genai-prices gives the usual price.
        if usual and special and special != usual:
            return Fraction(special) / Fraction(usual)
    for rate in _RATES:
        if re.fullmatch(rate.names, f"{kind}={name}") and re.match(rate.models, model):
            return Fraction(rate.multiple)
    return None


def search_fees(searches: int, model: str) -> Decimal | None:
    """Dollars for one reply's web searches, if known."""
    fee = _listed_price(model, "web_searches")
    if not fee and re.match(_FLAT_SEARCHES, model):
        fee = _FLAT_SEARCH_FEE
    return fee * (1 if re.match(_ONE_FEE_A_REPLY, model) else searches) if fee else None


def profile_prices(profile: str, listed: Prices | None, usual: Prices | None) -> Prices | None:
    """The prices of a Bedrock inference profile such as `eu.anthropic.claude-sonnet-5`.

    A model's own id counts as a regional one. `listed` are the catalogue's prices for the profile,
    and `usual` those for its model. The catalogue often copies the one from the other, so they
    count as the profile's own only if they differ.
    """
    region = profile.rpartition("/")[2].partition(".")[0]
    if usual is None or listed not in (None, usual):
        return listed
    if region == "global":
        return usual
    if "claude" in profile and not region.endswith("-gov"):
        is_dearer = re.search(_DEARER_IN_A_REGION, profile)
        return multiplied(usual, Decimal(_REGIONAL_PREMIUM)) if is_dearer else usual
    # The usual prices are those in the US.
    return usual if region == "us" else listed


def _listed_price(model: str, unit: str, context: dict[str, str] | None = None) -> Decimal | None:
    """What genai-prices charges for one `unit`. It answers from its own package, never online."""
    vendor, _, name = model.partition("/")
    if vendor not in _PROVIDERS:
        return None
    # It is slow to import, and few calls need it.
    from genai_prices import Usage, calc_price

    try:
        usage, provider = Usage(**{unit: 1}), _PROVIDERS[vendor]
        return calc_price(usage, name, provider_id=provider, price_context=context).total_price
    except (LookupError, ValueError):
        return None
