"""A cost is known, a lower bound or unknown, and says which wherever it is shown."""

import logging
from decimal import Decimal

import pytest

import warmwire as ww
from tests.traffic import LONG, VENDORS, Canned, Tape, as_json, chat_delta, sse, stream_of
from warmwire import testing

ASK = ww.Request("Hi", session_id="s")
CENT = Decimal("0.01")


def reply(text, input_tokens, output_tokens=5):
    content = [{"type": "text", "text": text}] if text else []
    usage = {"input_tokens": input_tokens, "output_tokens": output_tokens}
    return as_json({"content": content, "stop_reason": "end_turn", "usage": usage})


async def books(spec, *responses, stream=False, fallback=(), **settings):
    """A call's result or error, its event, its session's totals, and how often it was sent."""
    tape, events = Tape(*responses), testing.EventLog()
    async with testing.connect(ww.Settings(**settings), transport=tape, events=events) as client:
        provider = client.provider(spec, fallback=fallback)
        try:
            ending = await (provider.stream(ASK).collect() if stream else provider.execute(ASK))
        except ww.ProviderError as error:
            ending = error
        summary = await client.sessions.summary("s")
    (event,) = events.of(ww.CallFinished)
    assert event.bill == summary.bill
    return ending, event, summary, len(tape.requests)


@pytest.mark.parametrize(
    ("bills", "text", "cost"),
    [
        ([], "$0.0000", 0),
        ([ww.Bill.of(CENT), ww.Bill.of(CENT)], "$0.0200", 2 * CENT),
        ([ww.Bill.of(CENT), ww.Bill.of(None)], "at least $0.0100", CENT),
        ([ww.Bill.of(CENT, partial=True), ww.Bill.of(CENT)], "at least $0.0200", 2 * CENT),
        ([ww.Bill(), ww.Bill.of(None)], "unknown", None),
        ([ww.Bill.of(Decimal("0.000031"))], "$0.000031", Decimal("0.000031")),
        ([ww.Bill.of(Decimal("0.0000004"))], "$0.00000040", Decimal("0.0000004")),
        ([ww.Bill.of(Decimal(1234))], "$1,234.00", 1234),
    ],
)
def test_a_sum_is_whole_only_if_each_part_is(bills, text, cost):
    total = sum(bills, ww.Bill())
    assert (str(total), total.cost) == (text, cost)


async def test_a_stream_that_breaks_before_any_usage_is_unpriced():
    broken = Canned(sse(*[chat_delta(content="x")] * 500))
    error, event, summary, _ = await books("deepseek", broken, stream=True)
    assert (error.partial.cost, event.cost, summary.unpriced_calls) == (None, None, 1)
    for text in (str(event), str(summary)):
        assert "cost unknown" in text and "input tokens unknown" in text


@pytest.mark.parametrize("vendor", VENDORS)
async def test_no_dialects_cut_stream_looks_fully_priced(vendor):
    whole = stream_of(vendor, "Hello", thinking="Hm")
    _, event, _, _ = await books(vendor, Canned(whole[: len(whole) // 2]), stream=True)
    assert not event.bill.is_whole


async def test_a_stream_that_is_left_costs_at_least_what_was_reported():
    vendor, events = testing.SimulatedVendor(["word " * 3000]), testing.EventLog()
    async with testing.connect(transport=vendor, events=events) as client:
        async with client.provider("anthropic").stream(ASK) as stream:
            await anext(stream)
        summary = await client.sessions.summary("s")
    for billed in (stream.partial, *events.of(ww.CallFinished), summary):
        assert billed.cost > 0 and billed.cost_is_partial
    assert "at least $" in str(events[-1]) and "at least $" in str(summary)


@pytest.mark.parametrize("timeout", [ww.HeaderTimeoutError, ww.TotalTimeoutError])
async def test_a_whole_reply_that_takes_too_long_is_sent_once_and_is_not_free(timeout):
    error, event, _, sent = await books("anthropic", timeout("too slow"))
    assert (type(error), event.cost, sent) == (timeout, None, 1)


@pytest.mark.parametrize(
    ("failure", "whole"),
    [
        (as_json({"error": {"message": "Oops"}}, 500), True),
        (as_json({"error": {"message": "Slow down"}}, 429), True),
        (Canned(sse({"type": "error", "error": {"type": "overloaded_error"}})), True),
        (ww.ProviderConnectionError("could not connect"), True),
        (ww.HeaderTimeoutError("silence"), False),
        (as_json({"error": {"message": "Gateway timeout"}}, 504), False),
        (Canned(b""), False),
        (Canned(b"", then=ww.ProviderConnectionError("reset")), False),
    ],
)
async def test_a_failed_attempt_is_free_only_if_the_model_cannot_have_run(failure, whole):
    good = Canned(stream_of("anthropic", "Hi"))
    result, event, _, _ = await books("anthropic", failure, good, stream=True)
    assert (result.cost, result.cost_is_partial) == (Decimal("0.00007"), not whole)
    assert result.bill == event.bill


async def test_a_total_with_an_unpriced_attempt_says_that_it_is_partial():
    usage = {"input_tokens": 900_000, "output_tokens": 1}
    failed = as_json({"content": [], "stop_reason": "network_error", "usage": usage})
    result, event, summary, _ = await books(
        "anthropic/new", failed, reply("Hi", 10), fallback=["anthropic"], max_attempts=1
    )
    assert result.cost_is_partial and result.bill == event.bill
    assert "at least $0.00007" in str(event) and "at least $0.00007" in str(summary)


async def test_a_results_cost_holds_an_empty_reply_that_was_asked_for_again():
    result, *_ = await books("anthropic", reply("", 100_000, 0), reply("Hi", 100_000, 0))
    assert (result.cost, result.cost_is_partial) == (Decimal("0.4"), False)
    assert result.usage.input_tokens == 100_000


async def test_an_errors_partial_reply_holds_the_cost_of_every_attempt():
    usage = {"input_tokens": 100_000, "output_tokens": 0}
    failed = as_json({"content": [], "stop_reason": "network_error", "usage": usage})
    error, event, _, sent = await books("anthropic", failed)
    assert (sent, error.partial.cost, event.cost) == (3, Decimal("0.6"), Decimal("0.6"))


@pytest.mark.parametrize("status", [200, 500])
async def test_no_log_record_holds_a_prompt_that_the_vendor_quoted(status, caplog):
    quoting = as_json({"error": {"message": "No: my secret", "type": "on my secret"}}, status)
    caplog.set_level(logging.DEBUG)
    fakes = {"keys": testing.FakeKeyStore(), "clock": testing.FakeClock()}
    async with ww.connect(transport=Tape(quoting), **fakes) as client:
        with pytest.raises(ww.ServerError, match="my secret"):
            await client.provider("anthropic", fallback=["openai"]).execute(ww.Request("my secret"))
    assert "falling back" in caplog.text and "retrying" in caplog.text
    assert "secret" not in caplog.text


async def test_a_refused_refresh_does_not_quote_the_prompt_either():
    usage = {"input_tokens": 1, "cache_creation_input_tokens": 2000, "output_tokens": 1}
    good = as_json({"content": [], "stop_reason": "end_turn", "usage": usage})
    tape, clock = Tape(good, as_json({"error": "my secret"}, 500)), testing.FakeClock()
    request = ww.Request("Hi", system=LONG, session_id="s")
    async with testing.connect(transport=tape, clock=clock) as client:
        await (provider := client.provider("anthropic")).execute(request)
        async with provider.keep_warm(request, budget=1) as warm:
            await clock.sleep(400)
    assert warm.stopped.cause == "error" and "secret" not in repr(warm.stopped)


async def test_a_request_with_its_own_key_never_falls_back_on_the_clients():
    vendor = testing.SimulatedVendor([testing.Fault("quota")])
    request = ww.Request("Hi", extra_headers={"X-Api-Key": "the-customers"})
    async with testing.connect(transport=vendor) as client:
        with pytest.raises(ww.QuotaError):
            await client.provider("anthropic", fallback=["openai"]).execute(request)
    assert len(vendor.requests) == 1


async def test_a_stream_that_fails_in_a_tool_call_is_not_free():
    call = {"index": 0, "id": "t", "function": {"name": "read", "arguments": '{"a'}}
    broken = Canned(sse(chat_delta(tool_calls=[call]), {"error": {"type": "server_error"}}))
    _, event, _, _ = await books("deepseek", broken, stream=True)
    assert event.cost is None


@pytest.mark.parametrize("tokens", [0, -1])
async def test_counts_that_cannot_be_true_have_no_cost(tokens):
    result, *_ = await books("anthropic", reply("Hi", tokens, tokens))
    assert result.cost is None


async def test_an_error_tells_what_earlier_attempts_cost():
    error, *_ = await books("anthropic", reply("", 100_000, 0), as_json({"error": "No."}, 400))
    assert sum([error.partial.bill]) == ww.Bill(Decimal("0.2"))


class Wrapper:
    info = ww.ProviderInfo(id="wrapper", name="A wrapper")

    def __init__(self, inner):
        self.inner = inner

    async def execute(self, request):
        return await self.inner.execute(ww.Request(request.messages, session_id="other"))


async def test_a_wrapper_with_a_session_of_its_own_keeps_its_cost_and_is_billed_once():
    events = testing.EventLog()
    async with testing.connect(transport=Tape(reply("Hi", 100_000, 0)), events=events) as client:
        client.registry.register(Wrapper(client.provider("anthropic")))
        result = await client.provider("wrapper").execute(ASK)
    assert result.bill == sum(e.bill for e in events.of(ww.CallFinished)) == ww.Bill(Decimal("0.2"))


@pytest.mark.parametrize(("fallback", "leaves"), [(None, False), (["deepseek"], True)])
async def test_a_wrapped_local_model_takes_only_a_fallback_that_is_named_for_it(fallback, leaves):
    tape = Tape(as_json({"error": "Down."}, 500))
    async with testing.connect(ww.Settings(fallback=["deepseek"]), transport=tape) as client:
        client.registry.register(Wrapper(client.provider("ollama/llama3")))
        with pytest.raises(ww.ServerError):
            await client.provider("wrapper", fallback=fallback).execute(ASK)
    assert any("deepseek" in request.url for request in tape.requests) == leaves


async def test_a_simulated_vendor_never_reaches_the_environments_store(tmp_path, monkeypatch):
    monkeypatch.setenv("WARMWIRE_SESSION_STORE", f"sqlite:///{tmp_path}/real.db")
    async with ww.connect(
        transport=testing.SimulatedVendor(), keys=testing.FakeKeyStore()
    ) as client:
        await client.provider("anthropic").execute(ASK)
    assert not (tmp_path / "real.db").exists()
