import asyncio

import pytest

import warmwire as ww
from tests.agent import agent
from warmwire import testing

MINUTE = 60


def priced(read):
    prices = {"input": 2, "output": 10, "cache_read": read, "cache_write": 2.5}
    return {"anthropic": {"models": {"claude-sonnet-5": {"prices": prices}}}}


@pytest.mark.parametrize(
    ("setting", "field", "warm"), [(True, None, True), (False, True, True), (True, False, False)]
)
async def test_a_pause_ends_in_a_hit_with_no_block_to_write(setting, field, warm):
    async with agent(keep_warm=setting) as a:
        await a.turn(keep_warm=field)
        await a.clock.sleep(12 * MINUTE)
        report = await a.turn(keep_warm=field)
        summary = await a.summary()
    assert (report.status, summary.refreshes) == (("hit", 2) if warm else ("miss", 0))
    billed = a.events.of(ww.CallFinished) + a.events.of(ww.KeptWarm)
    assert summary.cost == sum(event.cost for event in billed)
    assert not a.events.of(ww.KeepWarmStopped)


@pytest.mark.parametrize(("read", "refreshes"), [(0.2, 3), (0.1, 7)])
async def test_it_spends_three_tenths_of_a_rewrite_at_the_models_own_prices(read, refreshes):
    async with agent(keep_warm=True, vendors=priced(read)) as a:
        a.options["system"] *= 10
        await a.turn()
        await a.clock.sleep(600 * MINUTE)
        assert len(a.events.of(ww.KeptWarm)) == refreshes
        assert "keep_warm" not in (await a.turn()).reason
    assert [event.cause for event in a.events.of(ww.KeepWarmStopped)] == ["break_even"]


async def test_it_stops_when_the_session_ends_and_the_totals_stay():
    async with agent(keep_warm=True) as a:
        await a.turn()
        await a.clock.sleep(5 * MINUTE)
        await a.client.sessions.end("s")
        await a.clock.sleep(60 * MINUTE)
        summary = await a.summary()
    assert (summary.calls, summary.refreshes) == (1, 1)


async def test_closing_the_client_leaves_no_task():
    before = asyncio.all_tasks()
    async with agent(keep_warm=True) as a:
        await a.turn()
    assert asyncio.all_tasks() == before
    await a.clock.sleep(60 * MINUTE)
    assert len(a.vendor.requests) == 1


async def test_it_warms_the_fallback_that_answered():
    async with agent(keep_warm=True) as a:
        a.provider = a.client.provider("deepseek", fallback=["anthropic"])
        a.vendor.script(testing.Fault("quota"))
        await a.turn()
        await a.clock.sleep(5 * MINUTE)
    assert [event.provider for event in a.events.of(ww.KeptWarm)] == ["anthropic"]


async def test_a_vendor_that_cannot_be_kept_warm_is_reported_once():
    async with agent("deepseek", keep_warm=True) as a:
        for _ in range(3):
            await a.turn()
            await a.clock.sleep(10 * MINUTE)
    assert "no known lifetime" in str(*a.events.of(ww.KeepWarmStopped))


async def test_a_request_that_is_edited_in_place_is_not_refreshed():
    tool = ww.Tool("t", "A tool.", {"type": "object", "properties": {}})
    async with agent(keep_warm=True) as a:
        await a.turn(tools=[tool])
        tool.parameters["properties"]["new"] = {"type": "string"}
        await a.clock.sleep(10 * MINUTE)
    assert len(a.vendor.requests) == 1
    assert "tools[t]" in str(*a.events.of(ww.KeepWarmStopped))


class SteppedClock:
    """Virtual time that moves only when told to, so that it waits for a store's thread."""

    def __init__(self):
        self.time, self.sleepers = 1_800_000_000.0, []

    def now(self):
        return self.time

    async def sleep(self, seconds):
        self.sleepers.append(wake := asyncio.Event())
        await wake.wait()

    async def step(self, seconds, *, once_asleep):
        while len(self.sleepers) < once_asleep:
            await asyncio.sleep(0.001)
        self.time += seconds
        while self.sleepers:
            self.sleepers.pop().set()


async def test_of_two_workers_that_share_a_store_only_the_last_to_call_warms(tmp_path):
    clock, events = SteppedClock(), testing.EventLog()
    vendor = testing.SimulatedVendor(clock=clock)
    settings = ww.Settings(keep_warm=True, session_store=f"sqlite:///{tmp_path}/s.db")
    request = ww.Request("Hi", system="Rules. " * 900, session_id="s")
    ports = {"transport": vendor, "clock": clock, "events": events}
    async with testing.connect(settings, **ports) as one, testing.connect(settings, **ports) as two:
        for asleep, worker in enumerate((one, two), start=1):
            await worker.provider("anthropic/claude-sonnet-5").execute(request)
            while len(clock.sleepers) < asleep:
                await asyncio.sleep(0.001)
        await clock.step(270, once_asleep=2)
        await clock.step(0, once_asleep=1)
        assert (await one.sessions.summary("s")).refreshes == 1
    assert len(vendor.requests) == 3


@pytest.mark.parametrize(("spec", "warms"), [("openai/gpt-5.5", False), ("openai/gpt-5.6", True)])
async def test_a_lifetime_that_is_only_a_ceiling_is_not_waited_out(spec, warms):
    model = {"prices": {"input": 2, "output": 10, "cache_read": 0.2, "cache_write": 2.5}}
    vendors = {"openai": {"models": {spec.partition("/")[2]: model}}}
    async with agent(spec, keep_warm=True, vendors=vendors) as a:
        await a.turn()
        await a.clock.sleep(25 * 60 * MINUTE)
    assert bool(a.events.of(ww.KeptWarm)) == warms
    assert (a.events.of(ww.KeepWarmStopped)[0].cause == "unable") != warms
