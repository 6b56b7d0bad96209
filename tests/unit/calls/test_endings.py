"""However a call ends, it is counted once, and nothing is sent twice."""

import asyncio
import gc
import threading
from contextlib import asynccontextmanager, suppress
from decimal import Decimal

import pytest

import warmwire as ww
from tests.agent import agent
from tests.traffic import LONG, Canned, Tape, as_json, sse, stream_of
from warmwire import sync, testing

SPEC = "anthropic/claude-sonnet-5"
HI = ww.Request("Hi", session_id="s")
OPENING = sse(
    {"type": "message_start", "message": {"usage": {"input_tokens": 100_000}}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    *(
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}
        for text in ("One. ", "Two.")
    ),
)


class Hanging:
    """A vendor that sends `opening` and then says no more."""

    def __init__(self, opening=OPENING):
        self.requests = self.open = 0
        self.waiting = threading.Event()
        self._opening = opening

    @asynccontextmanager
    async def send(self, request):
        async def body():
            yield self._opening
            self.waiting.set()
            await asyncio.Event().wait()

        self.requests, self.open = self.requests + 1, self.open + 1
        try:
            yield ww.HttpResponse(200, {"content-type": "text/event-stream"}, body())
        finally:
            self.open -= 1

    async def reached(self):
        while not self.waiting.is_set():
            await asyncio.sleep(0)


async def leave_the_block(stream, vendor):
    async with stream:
        await anext(stream)


async def cancel(stream, vendor):
    task = asyncio.create_task(stream.collect())
    await vendor.reached()
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


@pytest.mark.parametrize(("leave", "text"), [(leave_the_block, "One. "), (cancel, "One. Two.")])
async def test_a_stream_that_is_left_is_billed_for_what_it_reported(leave, text):
    vendor, events = Hanging(), testing.EventLog()
    async with testing.connect(transport=vendor, events=events) as client:
        stream = client.provider(SPEC).stream(HI)
        assert stream.partial is None
        await leave(stream, vendor)
        summary = await client.sessions.summary("s")
    (finished,) = events.of(ww.CallFinished)
    assert (finished.outcome, finished.cost, finished.attempts) == ("left", Decimal("0.2"), 1)
    assert (summary.calls, summary.cost, summary.usage) == (1, finished.cost, finished.usage)
    assert (stream.partial.text, stream.partial.usage.input_tokens) == (text, 100_000)


async def test_a_stream_that_is_dropped_is_counted_too():
    vendor, events = Hanging(), testing.EventLog()
    async with testing.connect(transport=vendor, events=events) as client:
        async for _ in client.provider(SPEC).stream(HI):
            break
        gc.collect()
        for _ in range(10):
            await asyncio.sleep(0)
        assert [event.outcome for event in events.of(ww.CallFinished)] == ["left"]
        assert vendor.open == 0


async def test_a_call_that_is_left_before_any_count_is_unpriced():
    vendor, events = Hanging(b""), testing.EventLog()
    async with testing.connect(transport=vendor, events=events) as client:
        await cancel(client.provider(SPEC).stream(HI), vendor)
        summary = await client.sessions.summary("s")
    assert (summary.calls, summary.unpriced_calls, summary.cost) == (1, 1, None)
    assert events.of(ww.CallFinished)[0].cost is None


@pytest.mark.long
async def test_a_cancel_at_any_step_gives_one_event_that_matches_the_totals():
    outcomes = set()
    for steps in range(400):
        async with agent() as a:
            a.vendor.script(testing.Fault("overloaded"), "Hello there, at some length.")
            task = asyncio.create_task(a.provider.stream(a.request()).collect())
            for _ in range(steps + 1):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            summary = await a.summary()
        (finished,) = a.events.of(ww.CallFinished)
        assert (summary.calls, summary.usage) == (1, finished.usage)
        assert (summary.cost or 0, finished.attempts) == (
            finished.cost or 0,
            len(a.vendor.requests),
        )
        outcomes.add(finished.outcome)
        if not task.cancelled():
            break
    assert outcomes == {"left", "done"}


async def test_the_event_adds_up_every_attempt_on_every_vendor():
    cut = Canned(
        stream_of("anthropic", "Hello")[:-10], headers={"content-type": "text/event-stream"}
    )
    good = Canned(stream_of("openai", "Hello"), headers=cut.headers)
    events = testing.EventLog()
    async with testing.connect(transport=Tape(cut, cut, cut, good), events=events) as client:
        await client.provider(SPEC, fallback=["openai"]).execute(HI)
        summary = await client.sessions.summary("s")
    (finished,) = events.of(ww.CallFinished)
    assert (finished.provider, finished.outcome, finished.attempts) == ("openai", "done", 4)
    assert (finished.usage.input_tokens, finished.cost) == (40, summary.cost)


@pytest.mark.parametrize(
    ("request_", "reply", "tokens"),
    [
        (HI, testing.Fault("quota"), False),
        (ww.Request("", session_id="s"), "Unsent.", False),
        (ww.Request("Hi", session_id="s", output_schema={"type": "object"}), "No JSON.", True),
    ],
)
async def test_a_call_that_fails_is_reported_once(request_, reply, tokens):
    async with agent("openai") as a:
        a.vendor.script(reply)
        with pytest.raises(ww.ProviderError):
            await a.provider.execute(request_)
        summary = await a.summary()
    (finished,) = a.events.of(ww.CallFinished)
    assert (finished.outcome, finished.cost, bool(finished.cost)) == (
        "failed",
        summary.cost,
        tokens,
    )


async def test_closing_the_client_ends_a_call_in_flight_and_refuses_new_ones():
    vendor, events = Hanging(), testing.EventLog()
    async with testing.connect(transport=vendor, events=events) as client:
        provider = client.provider(SPEC, fallback=["openai"])
        task = asyncio.create_task(provider.execute(HI))
        await vendor.reached()
    for call in (task, provider.execute(HI), provider.count_tokens(HI)):
        with pytest.raises(RuntimeError, match="the client is closed"):
            await call
    assert (vendor.requests, vendor.open, task.cancelling()) == (1, 0, 0)
    assert [(e.outcome, e.usage.input_tokens) for e in events.of(ww.CallFinished)] == [
        ("left", 100_000)
    ]


async def test_closing_the_client_ends_a_back_off():
    tape, backing_off = Tape(as_json({}, 429, retry_after="60")), asyncio.Event()
    ports = {"keys": testing.FakeKeyStore(), "events": lambda event: backing_off.set()}
    async with ww.connect(transport=tape, **ports) as client:
        task = asyncio.create_task(client.provider(SPEC).execute(HI))
        await backing_off.wait()
    with pytest.raises(RuntimeError, match="the client is closed"):
        await task
    assert len(tape.requests) == 1


@pytest.mark.parametrize("read", [list, lambda stream: stream.collect()])
@pytest.mark.parametrize("wait", [True, False])
async def test_a_sync_client_that_is_closed_mid_stream_says_so(read, wait):
    for _ in range(10):
        vendor = Hanging()
        client = sync.connect(transport=vendor, keys=testing.FakeKeyStore())
        next(stream := client.provider(SPEC).stream(HI))
        reading = asyncio.get_running_loop().run_in_executor(None, read, stream)
        if wait:
            await asyncio.to_thread(vendor.waiting.wait)
        client.close()
        with pytest.raises(RuntimeError, match="the client is closed"):
            await reading
        assert stream.partial.text.startswith("One.") and vendor.open == 0


class Logging:
    """An application's wrapper around a built-in provider."""

    def __init__(self, inner):
        self.info, self._inner = ww.ProviderInfo(id="logged", name="Logged"), inner

    async def execute(self, request):
        return await self._inner.execute(request)

    def stream(self, request):
        return self._inner.stream(request)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("faults", "outcome"), [(9, "failed"), (2, "done")])
async def test_a_wrapper_neither_multiplies_retries_nor_bills_twice(streamed, faults, outcome):
    async with agent() as a:
        a.vendor.script(*[testing.Fault("overloaded")] * faults)
        a.client.registry.register(Logging(a.provider))
        provider = a.client.provider("logged")
        try:
            ending = await (provider.stream(HI).collect() if streamed else provider.execute(HI))
        except ww.OverloadedError as error:
            ending = error
        summary = await a.summary()
    (finished,) = a.events.of(ww.CallFinished)
    assert len(a.vendor.requests) == ending.attempts == finished.attempts == 3
    assert (finished.outcome, finished.usage, finished.cost) == (
        outcome,
        summary.usage,
        summary.cost,
    )


async def test_a_wrapper_and_its_provider_share_one_list_of_fallbacks():
    async with agent(fallback=["openai/gpt-5.5"]) as a:
        a.vendor.script(*[testing.Fault("overloaded")] * 9)
        a.client.registry.register(Logging(a.provider))
        with pytest.raises(ww.OverloadedError):
            await a.client.provider("logged").execute(HI)
    assert len(a.vendor.requests) == 6


async def test_a_wrapper_runs_as_the_tenant_that_calls_it():
    async with agent() as a:
        a.client.registry.register(Logging(a.provider))
        tenant = a.client.for_tenant("acme", keys={"anthropic": "acme-key"})
        result = await tenant.provider("logged").execute(HI)
        assert [(await c.sessions.summary("s")).calls for c in (tenant, a.client)] == [1, 0]
    assert [(e.tenant, e.cost) for e in a.events.of(ww.CallFinished)] == [("acme", result.cost)]
    assert a.vendor.requests[0].headers["x-api-key"] == "acme-key"


async def test_leaving_a_wrapper_that_never_closes_its_stream_is_one_event():
    class Relaying(Logging):
        def stream(self, request):
            return ww.Stream(chunk async for chunk in self._inner.stream(request))

    vendor, events = Hanging(), testing.EventLog()
    async with testing.connect(transport=vendor, events=events) as client:
        client.registry.register(Relaying(client.provider(SPEC)))
        await leave_the_block(client.provider("logged").stream(HI), vendor)
        assert vendor.open == 0
    assert [(e.outcome, e.cost) for e in events.of(ww.CallFinished)] == [("left", Decimal("0.2"))]


async def test_a_provider_that_makes_a_side_call_keeps_its_own_bill_and_retries():
    answer = ww.Result(ww.Assistant("Own"), usage=ww.Usage(input_tokens=5000), cost=Decimal(2))
    backend = testing.FakeProvider([ww.OverloadedError("Busy"), answer])

    class Guarded(Logging):
        async def execute(self, request):
            await self._inner.execute(ww.Request("Is it safe?", session_id="guard"))
            return await backend.execute(request)

    async with agent() as a:
        a.client.registry.register(Guarded(a.provider))
        assert (await a.client.provider("logged").execute(HI)).attempts == 2
        assert (await a.summary()).cost == 2
    assert [event.session_id for event in a.events.of(ww.CallFinished)] == ["guard", "guard", "s"]


async def test_partial_holds_only_what_was_read_even_if_the_whole_reply_has_come():
    whole = OPENING + sse({"type": "message_stop"})
    async with testing.connect(transport=Tape(Canned(whole))) as client:
        await leave_the_block(stream := client.provider(SPEC).stream(HI), None)
    assert (stream.partial.text, stream.partial.stop_reason) == ("One. ", "unknown")


async def test_closing_ends_a_last_call_that_a_cancelled_task_makes():
    async def sum_up_on_cancel(provider):
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await provider.execute(HI)

    vendor = Hanging()
    async with testing.connect(transport=vendor) as client:
        task = asyncio.create_task(sum_up_on_cancel(client.provider(SPEC)))
        await asyncio.sleep(0)
        task.cancel()
        await vendor.reached()
    assert task.done() and isinstance(task.exception(), RuntimeError)


def test_concurrent_calls_work_in_one_event_loop_after_another():
    class SlowKeys:
        async def key(self, vendor, *, refresh=False):
            await asyncio.sleep(0)
            return "key"

    async def kinds():
        calls = (provider.execute(HI) for _ in range(3))
        return {error.kind for error in await asyncio.gather(*calls, return_exceptions=True)}

    container = testing.FakeContainer(transport=Tape(as_json({}, 401)), keys=SlowKeys())
    provider = container.client().provider(SPEC)
    assert [asyncio.run(kinds()) for _ in range(2)] == [{"auth"}] * 2


async def test_a_registered_provider_is_counted_and_has_a_partial():
    reply = ww.Result(ww.Assistant(["A", "B"]), usage=ww.Usage(input_tokens=7), cost=Decimal(1))
    async with agent() as a:
        a.client.registry.register(testing.FakeProvider([reply, reply]))
        await a.client.provider("fake").execute(HI)
        async with a.client.provider("fake").stream(HI) as stream:
            await anext(stream)
        summary = await a.summary()
    assert stream.partial.text == "A"
    assert (summary.calls, summary.cost, summary.unpriced_calls) == (2, 1, 1)


async def test_a_partial_message_can_be_sent_on():
    async with agent() as a:
        a.vendor.script([ww.Thinking("Hm. " * 9), "Let me see. " * 9, ww.ToolCall("t", "read", {})])
        async with a.provider.stream(a.request(reasoning="low")) as stream:
            async for chunk in stream:
                if isinstance(chunk, ww.ToolCall):
                    break
        assert stream.partial.text and not stream.partial.tool_calls
        a.history += [stream.partial.message, ww.User("Stop.")]
        assert (await a.turn(reasoning="low")).status == "hit"


async def test_a_refresh_that_is_cancelled_in_flight_is_counted():
    class HangsOnRefresh(Hanging):
        simulated = testing.SimulatedVendor()

        def send(self, request):
            return (
                super().send(request) if self.simulated.requests else self.simulated.send(request)
            )

    vendor, request = HangsOnRefresh(), ww.Request("Hi", system=LONG, session_id="s")
    events = testing.EventLog()
    async with testing.connect(transport=vendor, events=events) as client:
        first = await client.provider(SPEC).execute(request)
        with suppress(KeyError):
            async with client.provider(SPEC).keep_warm(request, budget=1):
                await vendor.reached()
                raise KeyError
        summary = await client.sessions.summary("s")
    assert summary.cost - first.cost == summary.keep_warm_cost == Decimal("0.2")
    assert [event.cost for event in events.of(ww.KeptWarm)] == [summary.keep_warm_cost]


def gemini(*parts):
    candidate = {"finishReason": "STOP", "content": {"parts": list(parts)}}
    return as_json({"candidates": [candidate], "usageMetadata": {"promptTokenCount": 10}})


@pytest.mark.parametrize(
    ("replies", "limit", "text", "sent"),
    [
        ([gemini(), gemini({"text": "Hi"})], 8, "Hi", 2),
        ([gemini()], 8, "", 2),
        ([gemini()], 1, "", 1),
    ],
)
async def test_an_empty_reply_is_asked_for_once_more_and_both_are_counted(
    replies, limit, text, sent
):
    async with testing.connect(ww.Settings(max_attempts=limit), transport=Tape(*replies)) as client:
        result = await client.provider("gemini").execute(HI)
        summary = await client.sessions.summary("s")
    assert (result.text, result.attempts, summary.usage.input_tokens) == (text, sent, 10 * sent)


async def test_a_secret_in_the_urls_query_is_in_no_error_and_no_repr():
    url = "http://127.0.0.1:1/v1?key=SECRET-12345"
    settings = ww.Settings(vendors={"anthropic": {"base_url": url}})
    async with testing.connect(settings, transport=Tape(Canned(url.encode(), 404))) as client:
        with pytest.raises(ww.NotFoundError) as caught:
            await client.provider(SPEC).execute(HI)
        prepared = await client.provider(SPEC).prepare(HI)
    assert "SECRET" in prepared.url and "SECRET" not in f"{caught.value!r}{prepared!r}"
