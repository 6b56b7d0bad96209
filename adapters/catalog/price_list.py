"""The last resort for a model that is newer than the catalogue: the data in genai-prices."""

import re
from functools import lru_cache
from typing import Any

from warmwire.domain.cost import Prices
from warmwire.domain.models import ModelFacts

_NAMES = ("input", "output", "cache_read", "cache_write")


@lru_cache(maxsize=64)
def listed_facts(provider: str, model: str) -> ModelFacts | None:
    """The window and prices of a recent model, all of which take images. It never goes online."""
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(), model, provider_id=provider)
    except (LookupError, ValueError):
        return None
    # It matches loosely, and would give an unknown model the prices of the one before it.
    name = re.sub(r"[-@]20\d\d-?\d\d-?\d\d$", "", model)
    if not re.fullmatch(re.escape(name) + "(-[a-z]+)?", found.model.id):
        return None
    listed = {n: price for n in _NAMES if (price := getattr(found.model_price, f"{n}_mtok", None))}
    starts = {tier.start for price in listed.values() for tier in getattr(price, "tiers", ())}
    tiers = tuple(Prices(**_above(start, listed), above=start) for start in sorted(starts))
    prices = Prices(**_above(0, listed), tiers=tiers) if listed else None
    return ModelFacts(
        context_window=found.model.context_window, supports_images=True, prices=prices
    )


def _above(tokens: int, listed: dict[str, Any]) -> dict[str, Any]:
    prices = {}
    for name, price in listed.items():
        reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= tokens]
        prices[name] = reached[-1] if reached else getattr(price, "base", price)
    return prices
