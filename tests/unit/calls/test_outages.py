"""An outage is paid for once: calls go round a model that is down, and sessions do not flap."""

import asyncio
from contextlib import asynccontextmanager
from itertools import pairwise

import pytest

import warmwire as ww
from tests.traffic import LONG, Tape, as_json
from warmwire import testing

FIRST, SECOND = "anthropic/claude-sonnet-5", "openai/gpt-5.5"
HI = ww.Request("Hi")


class World:
    """Two simulated vendors. The first has `fault` for as long as that is set."""

    def __init__(self, fault):
        self.fault, self.only_for_key, self.sent = fault, None, 0
        self.after = None
        self.vendor, self.events = testing.SimulatedVendor(), testing.EventLog()
        self.clock = self.vendor.clock

    def send(self, request):
        if "anthropic" not in request.url:
            return self.vendor.send(request)
        self.sent += 1
        if self.fault and self.only_for_key in (None, request.headers["x-api-key"]):
            return testing.SimulatedVendor(
                [testing.Fault(self.fault, after=self.after)], clock=self.clock
            ).send(request)
        return self.vendor.send(request)

    @asynccontextmanager
    async def connect(self, **settings):
        ports = {"transport": self, "clock": self.clock, "events": self.events}
        async with testing.connect(ww.Settings(**settings), **ports) as self.client:
            yield self.client.provider(FIRST, fallback=[SECOND])


def turn(number, session="s"):
    history = [ww.User("Start")] + [ww.Assistant("OK"), ww.User("More")] * number
    return ww.Request(history, system=LONG, session_id=session)


@pytest.mark.parametrize("fault", ["server", "overloaded", "connection", "rate_limit"])
async def test_thirty_calls_in_five_minutes_send_few_requests_to_a_vendor_that_is_down(fault):
    async with (world := World(fault)).connect() as provider:

        async def call(number):
            await world.clock.sleep(10 * number)
            return (await provider.execute(HI)).provider

        assert set(await asyncio.gather(*map(call, range(30)))) == {"openai"}
    # A rate limit takes 75 s to be given up, and the calls of that time each try for themselves.
    assert world.sent <= (12 if fault != "rate_limit" else 40)
    assert [event.kind for event in world.events.of(ww.OutageStarted)] == [fault]


@pytest.mark.parametrize("streamed", [False, True])
async def test_three_turns_on_a_silent_vendor_take_one_timeout_in_all(streamed):
    async with (world := World("stall")).connect() as provider:
        began = world.clock.now()
        for number in range(3):
            request = turn(number, session=None)
            await (provider.stream(request).collect() if streamed else provider.execute(request))
    assert (world.clock.now() - began, world.sent) == (300, 1)


async def test_a_warm_session_stays_on_its_fallback_and_a_new_one_goes_back():
    async with (world := World(None)).connect() as provider:
        vendors = []
        for number in range(60):
            world.fault = "server" if 10 <= number < 16 else None
            vendors.append((await provider.execute(turn(number))).provider)
            await world.clock.sleep(10)
        assert (await provider.execute(turn(0, "new"))).provider == "anthropic"
        assert (await provider.execute(turn(60))).provider == "openai"
        await world.clock.sleep(3600)
        assert (await provider.execute(turn(61))).provider == "anthropic"
    assert sum(a != b for a, b in pairwise(vendors)) == 1
    assert len(world.events.of(ww.OutageStarted)) == len(world.events.of(ww.OutageEnded)) == 1


async def test_another_worker_keeps_a_session_on_its_fallback(tmp_path):
    world, store = World("server"), {"session_store": f"sqlite:///{tmp_path}/s.db"}
    for number in range(2):
        async with world.connect(**store, session_store_timeout=4) as provider:
            assert (await provider.execute(turn(number))).provider == "openai"
        world.fault = None


async def test_a_session_that_chose_the_fallback_itself_is_not_held_there():
    async with (world := World(None)).connect() as provider:
        await world.client.provider(SECOND).execute(turn(0))
        assert (await provider.execute(turn(1))).provider == "anthropic"


async def test_one_call_at_a_time_probes_and_a_cancelled_probe_makes_way():
    async with (world := World("server")).connect() as provider:
        await provider.execute(HI)
        world.clock.advance(31)
        world.fault, world.sent = "stall", 0
        probe = asyncio.create_task(provider.execute(HI))
        await world.clock.sleep(1)
        others = await asyncio.gather(*(provider.execute(HI) for _ in range(5)))
        assert (world.sent, {result.provider for result in others}) == (1, {"openai"})
        probe.cancel()
        await asyncio.wait([probe])
        world.fault = None
        assert (await provider.execute(HI)).provider == "anthropic"


async def test_a_model_that_is_down_is_still_tried_where_nothing_else_answers():
    async with (world := World("server")).connect() as provider:
        await provider.execute(HI)
        world.fault = None
        world.vendor.script(testing.Fault("auth"))
        assert (await provider.execute(HI)).provider == "anthropic"
        world.fault = "server"
        await provider.execute(HI)
        world.fault = None
        assert (await world.client.provider(FIRST).execute(HI)).provider == "anthropic"
    assert len(world.events.of(ww.OutageEnded)) == 2


@pytest.mark.parametrize("fault", ["auth", "quota", "rate_limit"])
async def test_one_tenants_key_diverts_nobody_else(fault):
    async with (world := World(fault)).connect() as operators:
        world.only_for_key = "spent"
        tenant = world.client.for_tenant("t", keys={"anthropic": "spent", "openai": "good"})
        await asyncio.gather(
            tenant.provider(FIRST, fallback=[SECOND]).execute(HI), return_exceptions=True
        )
        assert (await operators.execute(HI)).provider == "anthropic"


async def test_a_callers_own_mistake_is_no_outage():
    async with testing.connect(transport=(tape := Tape(as_json({"error": "No."}, 400)))) as client:
        for _ in range(2):
            with pytest.raises(ww.InvalidRequestError):
                await client.provider(FIRST, fallback=[SECOND]).execute(HI)
    assert ["anthropic" in request.url for request in tape.requests] == [True, True]


async def test_a_fault_that_goes_with_one_request_diverts_nobody_else():
    async with (world := World("stall")).connect() as provider:
        world.only_for_key = "odd"
        tenant = world.client.for_tenant("t", keys={"anthropic": "odd", "openai": "good"})
        slow = asyncio.create_task(tenant.provider(FIRST, fallback=[SECOND]).execute(HI))
        await world.clock.sleep(5)
        await provider.execute(HI)
        assert (await slow).provider == "openai"
        assert (await provider.execute(HI)).provider == "anthropic"
    assert not world.events.of(ww.OutageStarted)


async def test_a_busy_flex_tier_is_no_outage():
    vendor = testing.SimulatedVendor([testing.Fault("stall")])
    async with testing.connect(transport=vendor) as client:
        provider = client.provider(SECOND, fallback=[FIRST])
        answers = [await provider.execute(ww.Request("Hi", tier=tier)) for tier in ("flex", None)]
    assert [answer.provider for answer in answers] == ["anthropic", "openai"]


@pytest.mark.parametrize(("deadline", "failures"), [(60, 1), (2, 6)])
async def test_a_silence_that_a_long_deadline_cut_short_is_an_outage(deadline, failures):
    async with (world := World("stall")).connect() as provider:
        failed = 0
        for _ in range(6):
            try:
                await provider.execute(ww.Request("Hi", timeout=deadline))
            except ww.TotalTimeoutError:
                failed += 1
            await world.clock.sleep(40)
    assert failed == failures


@pytest.mark.parametrize(("restart", "most_failures"), [(False, 8), (True, 0)])
async def test_streams_that_keep_breaking_after_output_are_an_outage(restart, most_failures):
    async with (world := World("overloaded")).connect() as provider:
        world.after, failed = "Hel", 0
        for _ in range(30):
            try:
                await provider.stream(ww.Request("Hi", restart=restart)).collect()
            except ww.OverloadedError:
                failed += 1
            await world.clock.sleep(10)
    assert world.sent <= 12 and failed <= most_failures
    assert len(world.events.of(ww.OutageStarted)) == 1 and not world.events.of(ww.OutageEnded)
