"""What one reply cost: its tokens, at the rate it was served at, and the tools that the vendor ran.

Tokens or a rate of no known price make the bill unknown. A fee of no known price makes it a lower
bound.
"""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from warmwire.adapters.codec.ask import Expectation
from warmwire.adapters.codec.dialects import BilledRun, Reply
from warmwire.adapters.codec.response import tariffs
from warmwire.adapters.codec.response.tool_fees import may_have_tool_fees
from warmwire.adapters.codec.vendors import tariff_of
from warmwire.domain.bill import UNKNOWN, Bill
from warmwire.domain.cost import cost_of, lacks_cache_price, with_reads_from
from warmwire.domain.usage import Usage

_LIST_PRICE = Fraction(1)
# Each thing that can change the rate, with the fields in which requests and replies name it.
_RATE_FIELDS = {
    "service_tier": ("service_tier", "serviceTier", "trafficType"),
    "speed": ("speed", "performanceConfig"),
    "inference_geo": ("inference_geo",),
}


class ServedAt(NamedTuple):
    """How many times the list price a reply's tier, speed and region cost, if that is known."""

    multiple: Fraction | None = _LIST_PRICE
    is_usual_service: bool = True

    @property
    def price_multiple(self) -> Decimal:
        """Where it is not known, what a cache saves or loses is given at list price."""
        return self.applied_to(Decimal(1)) or Decimal(1)

    def applied_to(self, cost: Decimal | None) -> Decimal | None:
        if (multiple := self.multiple) is _LIST_PRICE or cost is None:
            return cost
        return None if multiple is None else cost * multiple.numerator / multiple.denominator


def cost_of_reply(reply: Reply, usage: Usage, expected: Expectation) -> tuple[Bill, Decimal]:
    """The bill for `usage` and whatever else `reply` reports, and its price's multiple."""
    if reply.billed is not None:
        return Bill(reply.billed), Decimal(1)
    answer, rate = BilledRun(usage, reply.long_writes), served_at(reply.envelope, expected)
    bill = cost_of_runs(answer, reply.extra_steps, reply.searches, rate, expected)
    return bill.at_least() if may_have_tool_fees(reply, expected) else bill, rate.price_multiple


def served_at(envelope: Mapping[str, Any], expected: Expectation) -> ServedAt:
    product, is_usual, target = _LIST_PRICE, True, expected.target
    for kind, name in _special_rates(envelope, expected):
        multiple = tariffs.rate_multiple(kind, name, target.model, tariff_of(target.vendor))
        if multiple is None:
            return ServedAt(None)
        product *= multiple
        is_usual &= kind not in tariffs.SERVICES
    return ServedAt(product, is_usual)


def cost_of_runs(
    answer: BilledRun,
    extra_steps: Iterable[BilledRun],
    searches: int,
    rate: ServedAt,
    expected: Expectation,
) -> Bill:
    if (cost := rate.applied_to(_token_cost(answer, expected))) is None:
        return UNKNOWN
    bill, target = Bill(cost), expected.target
    for step in extra_steps:
        bill += Bill.of(rate.applied_to(_step_cost(step, rate, expected)))
    if searches:
        bill += Bill.of(tariffs.search_fees(searches, target.model, tariff_of(target.vendor)))
    return bill


def _step_cost(step: BilledRun, rate: ServedAt, expected: Expectation) -> Decimal | None:
    if step.model is None or step.model == expected.target.model:
        return _token_cost(step, expected)
    if not rate.is_usual_service:
        return None  # A reply does not say at which tier or speed an advisor ran.
    tariff = tariff_of(expected.target.vendor)
    return tariffs.listed_cost(step.usage, step.long_writes or 0, step.model, tariff)


def _token_cost(step: BilledRun, expected: Expectation) -> Decimal | None:
    target, rules, prices = expected.target, expected.target.vendor.cache, expected.target.prices
    if prices is None:
        return None
    long_writes = step.long_writes
    if long_writes is None and expected.cache == "long" and rules.long_ttl:
        long_writes = step.usage.cache_write_input_tokens
    if not expected.marked and (multiple := tariff_of(target.vendor).unmarked_reads):
        prices = with_reads_from(prices, multiple)
    # A cache that promises hits charges for that, and so does Claude's on a host with no record.
    has_surcharge = rules.promises_hits or "claude" in target.model.lower()
    priced_writes = (long_writes or 0) if rules.long_write_multiplier else 0
    dearer_writes = has_surcharge and (step.usage.cache_write_input_tokens or 0) > priced_writes
    if lacks_cache_price(step.usage, prices, dearer_writes=dearer_writes):
        return None
    return cost_of(step.usage, prices, long_writes or 0, rules.long_write_multiplier)


def _special_rates(envelope: Mapping[str, Any], expected: Expectation) -> Iterator[tuple[str, str]]:
    """The reply's word outranks the request's, as a vendor may serve another tier than asked."""
    asked, prices = expected.extra_body, expected.target.prices
    places = (
        envelope,
        envelope.get("usage"),
        envelope.get("usageMetadata"),
        asked,
        {"service_tier": expected.tier},
    )
    tables = [place for place in places if isinstance(place, Mapping)]
    for kind, fields in _RATE_FIELDS.items():
        names = (_name_in(table[field]) for table in tables for field in fields if field in table)
        if (name := next(filter(None, names), "")) not in tariffs.STANDARD:
            yield kind, name
    # Declared prices are those of the user's own region.
    region = "" if prices and prices.declared else tariffs.region_in(expected.url)
    if region not in tariffs.STANDARD:
        yield "region", region


def _name_in(value: object) -> str:
    if isinstance(value, Mapping):
        # Bedrock wraps each name in an object.
        value = value.get("type") or value.get("latency")
    # Vertex's name for flex is `ON_DEMAND_FLEX`.
    return value.lower().removeprefix("on_demand_") if isinstance(value, str) else ""
