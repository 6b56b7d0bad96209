import asyncio
import json
from decimal import Decimal

import pytest

import warmwire as ww
from tests.agent import agent
from tests.traffic import LONG
from warmwire import testing

MINUTE = 60


async def pause(a, seconds, budget=1):
    async with a.provider.keep_warm(a.sent, budget=budget) as warm:
        await a.clock.sleep(seconds)
    return warm


async def test_a_twenty_minute_pause_ends_in_a_hit_that_cost_less_than_the_rewrite():
    async with agent() as cold:
        await cold.turn()
        await cold.clock.sleep(20 * MINUTE)
        assert (await cold.turn()).cause == "expired"
    async with agent() as a:
        await a.turn()
        warm = await pause(a, 20 * MINUTE)
        assert (await a.turn()).status == "hit"
        summary = await a.summary()
    assert warm.spent + a.result.cost < cold.result.cost
    assert (warm.refreshes, warm.stopped) == (4, None)
    assert summary.keep_warm_cost == warm.spent == sum(e.cost for e in a.events.of(ww.KeptWarm))
    assert not a.events.of(ww.ColdCache)


@pytest.mark.parametrize(
    ("spec", "options", "field", "value"),
    [
        ("anthropic", {}, "max_tokens", 0),
        ("anthropic", {"tool_choice": "required"}, "max_tokens", 1),
        ("anthropic/claude-sonnet-4-5", {"reasoning": 1024}, "max_tokens", 1025),
        ("alibaba", {}, "max_tokens", 1),
        ("openai/gpt-5.6", {}, "prompt_cache_options", {"mode": "explicit", "prewarm": True}),
    ],
)
async def test_a_refresh_takes_the_cheapest_form_that_the_vendor_accepts(
    spec, options, field, value
):
    priced = {"prices": {"input": 2, "output": 10, "cache_read": 0.2, "cache_write": 2.5}}
    vendors = {
        "openai": {"models": {"gpt-5.6": priced}},
        "anthropic": {"models": {"claude-sonnet-4-5": priced}},
    }
    async with agent(spec, vendors=vendors) as a:
        await a.turn(system=LONG * 10, **options)
        warm = await pause(a, (30 if "gpt" in spec else 5) * MINUTE)
    assert (warm.refreshes, warm.stopped) == (1, None)
    assert json.loads(a.vendor.requests[-1].body)[field] == value


@pytest.mark.parametrize(
    ("budget", "cause", "refreshes"), [(0.001, "budget", 2), (9, "break_even", 11)]
)
async def test_it_stops_before_the_money_runs_out_or_is_wasted(budget, cause, refreshes):
    async with agent() as a:
        await a.turn()
        warm = await pause(a, 600 * MINUTE, budget)
    assert (warm.stopped.cause, warm.refreshes) == (cause, refreshes)
    assert warm.spent <= Decimal(str(budget))


async def test_it_stops_on_an_error_without_raising_or_retrying():
    async with agent("alibaba") as a:
        await a.turn()
        a.vendor.script(testing.Fault("overloaded"))
        warm = await pause(a, 20 * MINUTE)
    assert (warm.stopped.cause, len(a.vendor.requests)) == ("error", 2)


async def test_it_stops_when_a_refresh_misses():
    async with agent(cache=testing.SimulatedCache(lifetime=10)) as a:
        await a.turn()
        warm = await pause(a, 20 * MINUTE)
    assert (warm.stopped.cause, warm.refreshes) == ("miss", 1)


async def test_it_stops_when_a_real_request_arrives_or_the_block_ends():
    async with agent() as a:
        await a.turn()
        async with a.provider.keep_warm(a.sent, budget=1) as warm:
            await a.turn()
            await a.clock.sleep(6 * MINUTE)
        await a.turn()
        await pause(a, MINUTE)
        await a.clock.sleep(20 * MINUTE)
    assert (warm.stopped.cause, len(a.vendor.requests)) == ("request", 3)


@pytest.mark.parametrize(
    ("spec", "changes", "named"),
    [
        ("deepseek", {}, "no known lifetime"),
        ("anthropic/claude-sonnet-4-6", {}, "no known price"),
        ("anthropic", {"session_id": None}, "no session_id"),
        ("anthropic", {"system": "Other" + LONG}, r"system[0]"),
    ],
)
async def test_where_it_cannot_work_it_does_nothing_and_says_so(spec, changes, named):
    async with agent(spec) as a:
        await a.turn()
        a.sent = a.request(**changes)
        await pause(a, 20 * MINUTE)
    assert len(a.vendor.requests) == 1
    assert named in str(*a.events.of(ww.KeepWarmStopped))


async def test_overlapping_pauses_share_their_refreshes():
    async with agent() as a:
        await a.turn(extra_body={"max_tokens": 9000})
        pauses = await asyncio.gather(*(pause(a, 20 * MINUTE) for _ in range(4)))
        assert (await a.turn()).status == "hit"
    assert sum(warm.refreshes for warm in pauses) == 4
    assert json.loads(a.vendor.requests[1].body)["max_tokens"] == 0
