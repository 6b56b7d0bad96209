"""A call's deadline, a stream's restart, and what an operator is told of each call."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

import warmwire as ww
from tests.traffic import VENDORS, Canned, Tape, stream_of
from warmwire import testing
from warmwire.testing import Fault

SPEC = "anthropic/claude-sonnet-5"


@asynccontextmanager
async def simulated(*script, fallback=()):
    vendor, events = testing.SimulatedVendor(script), testing.EventLog()
    async with testing.connect(transport=vendor, events=events) as client:
        yield client.provider(SPEC, fallback=fallback), vendor, events, client


@pytest.mark.parametrize("fault", [Fault("stall"), Fault("stall", after="Once upon")])
async def test_a_deadline_ends_the_call_on_time_with_what_was_billed(fault):
    async with simulated(fault, fallback=["openai"]) as (provider, vendor, events, client):
        with pytest.raises(ww.TotalTimeoutError, match="20 s") as caught:
            await provider.stream(ww.Request("Hi", timeout=20, session_id="s")).collect()
        summary = await client.sessions.summary("s")
    (event,) = events.of(ww.CallFinished)
    assert (event.outcome, event.duration, len(vendor.requests)) == ("failed", 20, 1)
    assert (summary.bill, summary.calls, caught.value.provider) == (event.bill, 0, "anthropic")
    assert not event.bill.is_whole and bool(event.cost) == bool(fault.after)
    assert (caught.value.partial.text if fault.after else None) == fault.after
    assert not events.of(ww.OutageStarted)


@pytest.mark.parametrize("fallback", [(), ["openai"]])
async def test_a_wait_that_cannot_end_in_time_is_not_begun(fallback):
    async with simulated(Fault("rate_limit", retry_after=30), fallback=fallback) as (
        p,
        _,
        events,
        _,
    ):
        (ending,) = await asyncio.gather(
            p.execute(ww.Request("Hi", timeout=10)), return_exceptions=True
        )
    assert isinstance(ending, ww.Result if fallback else ww.RateLimitError)
    assert events[-1].duration == 0 and not events.of(ww.Retrying)


async def test_a_deadline_holds_while_the_reader_dawdles():
    async with simulated(Fault("stall", after="Once upon")) as (provider, vendor, events, _):
        await anext(stream := provider.stream(ww.Request("Hi", timeout=5)))
        await vendor.clock.sleep(60)
        assert [(e.outcome, e.duration) for e in events.of(ww.CallFinished)] == [("failed", 5)]
        with pytest.raises(ww.TotalTimeoutError):
            await stream.collect()


@pytest.mark.long
async def test_a_deadline_holds_for_a_registered_provider_and_leaves_the_task_uncancelled():
    class Slow(testing.FakeProvider):
        async def execute(self, request):
            await asyncio.Event().wait()

    async with testing.connect() as client:
        client.registry.register(Slow())
        with pytest.raises(ww.TotalTimeoutError):
            await client.provider("fake").execute(ww.Request("Hi", timeout=3))
    assert not asyncio.current_task().cancelling()


class Steps(testing.FakeClock):
    """A clock on which each second is one turn of the event loop."""

    async def sleep(self, seconds):
        for _ in range(int(seconds)):
            await asyncio.sleep(0)


async def test_a_deadline_at_any_step_ends_in_one_event_that_the_totals_agree_with():
    outcomes = set()
    for step in range(1, 25):
        vendor = testing.SimulatedVendor(
            [Fault("connection", after="Once"), "Twice"], clock=Steps()
        )
        async with testing.connect(
            transport=vendor, events=(events := testing.EventLog())
        ) as client:
            request = ww.Request("Hi", timeout=step, restart=True, session_id="s")
            try:
                async for _ in client.provider(SPEC).stream(request):
                    await asyncio.sleep(0)
            except ww.ProviderError:
                pass
            summary = await client.sessions.summary("s")
        (event,) = events.of(ww.CallFinished)
        assert (summary.usage, summary.bill) == (event.usage, event.bill)
        outcomes.add(event.outcome)
    assert outcomes == {"done", "failed"}


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), True, "5"])
def test_a_timeout_must_be_positive_seconds(timeout):
    with pytest.raises((TypeError, ValueError), match="timeout"):
        ww.Request("Hi", timeout=timeout)


@pytest.mark.parametrize("kind", ["connection", "truncated", "overloaded", "stall"])
@pytest.mark.parametrize("breaks", [1, 3])
async def test_a_broken_stream_starts_again_and_costs_both(kind, breaks):
    call = ww.ToolCall("t", "read", {})
    # A silent vendor is left at once, so its fallback takes the later breaks.
    script = [*[Fault(kind, after="Wrong")] * breaks, ["Right", call]]
    async with simulated(*script, fallback=["openai"]) as (provider, _, events, _):
        chunks = []
        async for chunk in (stream := provider.stream(ww.Request("Hi", restart=True))):
            chunks.append(chunk)
            if isinstance(chunk, ww.Restarted):
                assert stream.partial is None
    last = max(n for n, chunk in enumerate(chunks) if chunk == ww.Restarted())
    assert "".join(c.text for c in chunks[last:] if isinstance(c, ww.TextDelta)) == "Right"
    assert chunks.count(ww.Restarted()) == breaks
    assert [type(chunk) for chunk in chunks].count(ww.ToolCall) == 1
    result = stream.result
    assert (result.text, result.attempts, result.cost_is_partial) == ("Right", breaks + 1, True)
    assert (
        result.bill == events[-1].bill and events[-1].usage.input_tokens > result.usage.input_tokens
    )


async def test_a_stream_is_not_restarted_for_the_models_own_mistake():
    async with simulated(Fault("malformed_tool_args", after="So")) as (provider, vendor, _, _):
        with pytest.raises(ww.MalformedToolArgsError):
            await provider.stream(ww.Request("Hi", restart=True)).collect()
    assert len(vendor.requests) == 1


async def test_a_registered_providers_call_is_not_offered_twice():
    call = ww.ToolCall("t", "read", {})

    class Flaky(testing.FakeProvider):
        def stream(self, request):
            async def chunks():
                yield ww.TextDelta("So")
                yield call
                yield ww.Done(await self.execute(request))

            return ww.Stream(chunks())

    async with testing.connect() as client:
        client.registry.register(Flaky([ww.ServerError("Oops"), ["So", call]]))
        stream = client.provider("fake").stream(ww.Request("Hi", restart=True))
        kinds = [type(chunk).__name__ async for chunk in stream]
    assert kinds == ["TextDelta", "Restarted", "TextDelta", "ToolCall", "Done"]


@pytest.mark.parametrize("vendor", VENDORS)
async def test_a_result_has_the_replys_id_headers_and_times_and_no_secret(vendor):
    clock, events = testing.FakeClock(), testing.EventLog()
    headers = {
        "x-request-id": "req_7",
        "x-ratelimit-remaining-tokens": "99",
        "set-cookie": "session=1",
        "x-echo": "you sent fake-api-key",
    }

    class Paced(Canned):
        def pieces(self):
            clock.advance(2)
            yield self.body[:-20]
            clock.advance(3)
            yield self.body[-20:]

    tape = Tape(Paced(stream_of(vendor, "Hi"), headers=headers))
    async with testing.connect(transport=tape, clock=clock, events=events) as client:
        result = await client.provider(vendor).stream(ww.Request("Hi")).collect()
    for told in (result, events[-1]):
        assert (told.request_id, told.time_to_first_token, told.duration) == ("req_7", 2, 5)
    assert result.headers.keys() == headers.keys() - {"set-cookie"}
    assert "fake-api-key" not in str(result.headers)
    assert result == replace(result, request_id=None, headers={}, duration=None)


async def test_a_failed_call_tells_its_request_id():
    async with simulated(Fault("auth")) as (provider, _, events, _):
        with pytest.raises(ww.AuthError) as caught:
            await provider.execute(ww.Request("Hi"))
    assert events[-1].request_id == caught.value.request_id == "req_sim000001"


async def test_several_sessions_add_up_and_each_counts_once():
    async with simulated() as (provider, _, events, client):
        for session in ("agent", "helper", "helper", "stranger"):
            await provider.execute(ww.Request("Hi", session_id=session))
        total = await client.sessions.summary("agent", "helper", "agent")
    assert (total.calls, total.bill) == (3, sum(event.bill for event in events[:3]))


async def test_a_fake_clock_does_not_rush_to_a_deadline_while_real_work_goes_on(tmp_path):
    async with testing.connect(record=tmp_path / "r.json") as client:
        async for _ in (stream := client.provider(SPEC).stream(ww.Request("Hi", timeout=600))):
            await asyncio.sleep(0.005)
    assert stream.result.duration == 0
