"""What one reply cost: its tokens, at the rate it was served at, and its searches.

If any part of the bill has no known price, the whole cost is unknown.
"""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from warmwire.adapters.codec.encoding import Encoded
from warmwire.adapters.codec.reply import Reply, Step
from warmwire.adapters.codec.tariffs import RATES, SEARCH_FEES, STANDARD
from warmwire.domain.bill import UNKNOWN, Bill
from warmwire.domain.cost import cost_of
from warmwire.domain.usage import Usage

# Each thing that can change the rate, with the fields in which requests and replies name it.
_RATE_FIELDS = (
    ("service_tier", "serviceTier", "trafficType"),
    ("speed", "performanceConfig"),
    ("inference_geo",),
)


class _UnknownPrice(Exception):
    pass


def cost_of_reply(reply: Reply, usage: Usage, encoded: Encoded) -> Bill:
    """The bill for `usage` and whatever else `reply` reports."""
    if reply.billed is not None:
        return Bill(reply.billed)
    vendor = encoded.target.vendor
    model = f"{vendor.catalog_id or vendor.id}/{encoded.target.model}"
    try:
        steps = (Step(usage, reply.long_writes), *reply.extra_steps)
        cost = sum((_token_cost(step, encoded) for step in steps), Decimal(0))
        for name in _special_rates(reply.envelope, encoded.request.extra_body or {}):
            cost *= _multiple(name, model)
        return Bill(cost + _search_fees(reply.searches, model))
    except _UnknownPrice:
        return UNKNOWN


def _token_cost(step: Step, encoded: Encoded) -> Decimal:
    target, rules = encoded.target, encoded.target.vendor.cache
    long_writes = step.long_writes
    if long_writes is None and encoded.cache == "long" and rules.long_ttl:
        long_writes = step.usage.cache_write_input_tokens
    cost = cost_of(step.usage, target.prices, long_writes or 0, rules.long_write_multiplier)
    if cost is None or step.model not in (None, target.model):
        raise _UnknownPrice
    return cost


def _special_rates(envelope: Mapping[str, Any], asked: Mapping[str, Any]) -> Iterator[str]:
    """The reply's word outranks the request's, as a vendor may serve another tier than asked."""
    places = (envelope, envelope.get("usage"), envelope.get("usageMetadata"), asked)
    tables = [place for place in places if isinstance(place, Mapping)]
    for fields in _RATE_FIELDS:
        names = (_name_in(table.get(field)) for table in tables for field in fields)
        if (name := next(filter(None, names), "")) not in STANDARD:
            yield name


def _name_in(value: object) -> str:
    if isinstance(value, Mapping):
        # Bedrock wraps each name in an object.
        value = value.get("type") or value.get("latency")
    return value.lower() if isinstance(value, str) else ""


def _multiple(name: str, model: str) -> Decimal:
    for rate in RATES:
        if name in rate.names and re.match(rate.models, model):
            return rate.multiple
    raise _UnknownPrice


def _search_fees(searches: int, model: str) -> Decimal:
    if not searches:
        return Decimal(0)
    for fee in SEARCH_FEES:
        if re.match(fee.models, model):
            return fee.dollars if fee.once else fee.dollars * searches
    raise _UnknownPrice
