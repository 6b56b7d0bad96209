"""Which parallel calls wait for another's cache write, and for how long."""

import asyncio
from contextlib import asynccontextmanager

import pytest

import warmwire as ww
from tests.traffic import LONG, as_json, stream_of
from warmwire import testing


class SlowVendor:
    """Begins each reply `delay` seconds after its request, and ends it a minute later."""

    def __init__(self, vendor, delay, fail_first):
        self.clock, self.times = testing.FakeClock(), []
        self._body, self._delay, self._fail = stream_of(vendor, "Hi."), delay, fail_first
        self._start = self.clock.now()

    @asynccontextmanager
    async def send(self, request):
        self.times.append(self.clock.now() - self._start)
        fails, self._fail = self._fail, False

        async def body():
            await self.clock.sleep(self._delay)
            first, gap, rest = self._body.partition(b"\n\n")
            yield as_json({"error": {"message": "No."}}).body if fails else first + gap
            if not fails:
                await self.clock.sleep(60)
                yield rest

        yield ww.HttpResponse(400 if fails else 200, {}, body())


@asynccontextmanager
async def slow(spec="anthropic", *, delay=2, fail_first=False):
    vendor = SlowVendor(spec, delay, fail_first)
    async with testing.connect(transport=vendor, clock=vendor.clock) as client:

        def start(n, via=client, system=LONG, **options):
            request = ww.Request(f"Task {n}", system=system, session_id=f"s{n}", **options)
            return asyncio.ensure_future(via.provider(spec).stream(request).collect())

        yield vendor, client, start


@pytest.mark.parametrize(
    ("conditions", "options", "times"),
    [
        ({}, {}, [0, 2, 2]),
        ({"delay": 100}, {}, [0, 10, 10]),
        ({"fail_first": True}, {}, [0, 2, 4]),
        ({}, {"system": "Short."}, [0, 0, 0]),
        ({}, {"cache": "off"}, [0, 0, 0]),
        ({"spec": "deepseek"}, {}, [0, 0, 0]),
    ],
    ids=["until it begins", "bounded", "first fails", "small", "uncached", "free writes"],
)
async def test_parallel_cold_calls_wait_only_where_it_saves_a_write(conditions, options, times):
    async with slow(**conditions) as (vendor, _, start):
        await asyncio.wait(calls := [start(n, **options) for n in range(3)])
    assert vendor.times == times
    assert sum(call.exception() is not None for call in calls) == ("fail_first" in conditions)


async def test_a_warm_prefix_waits_for_nothing():
    async with slow() as (vendor, _, start):
        await start(0)
        await asyncio.gather(*map(start, (1, 2, 3)))
    assert vendor.times == [0, 62, 62, 62]


async def test_cancelling_the_first_call_lets_the_next_go():
    async with slow(delay=5) as (vendor, _, start):
        first, *others = map(start, range(3))
        await vendor.clock.sleep(1)
        first.cancel()
        await asyncio.gather(*others)
    assert vendor.times == [0, 1, 6]


async def test_the_wait_never_crosses_tenants_keys_or_prefixes():
    async with slow() as (vendor, client, start):
        await asyncio.gather(
            start(0),
            start(1, client.for_tenant("a")),
            start(2, client.for_tenant("a", keys={"anthropic": "another-key"})),
            start(3, extra_headers={"x-api-key": "a-third-key"}),
            start(4, system="Other. " + LONG),
        )
    assert vendor.times == [0] * 5
