"""An advisor's run is billed on top of the reply, at its own model's price."""

from decimal import Decimal

import pytest

from tests.traffic import as_json, outcome

ADVICE = {
    "type": "advisor_message",
    "model": "claude-opus-4-8",
    "input_tokens": 2000,
    "cache_read_input_tokens": 10_000,
    "cache_creation_input_tokens": 3000,
    "cache_creation": {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 1000},
    "output_tokens": 100,
}
# At $5, $0.50, $6.25, $10 and $25 a million.
ITS_COST = Decimal(10_000 + 5000 + 12_500 + 10_000 + 2500) / 10**6


async def answered(*iterations, **usage):
    usage |= {"input_tokens": 1000, "output_tokens": 10, "iterations": iterations}
    priced = {"anthropic": {"models": {"claude-opus-4-6": {"prices": {"input": 5, "output": 25}}}}}
    reply = as_json({"content": [], "usage": usage})
    return await outcome("anthropic/claude-opus-4-6", reply, vendors=priced)


@pytest.mark.parametrize(("place", "multiple"), [("global", "1"), ("us", "1.1")])
async def test_advice_adds_to_the_cost_and_not_to_the_counts(place, multiple):
    alone, advised = [await answered(*runs, inference_geo=place) for runs in ((), (ADVICE,))]
    assert advised.cost - alone.cost == ITS_COST * Decimal(multiple)
    assert (advised.usage, advised.cost_is_partial) == (alone.usage, False)


async def test_advice_beside_a_fast_reply_leaves_a_lower_bound():
    alone, advised = [await answered(*runs, speed="fast") for runs in ((), (ADVICE,))]
    assert alone.cost and advised.bill == alone.bill.at_least()
