"""Service tiers, and a vendor's own reason for a miss."""

import json

import pytest

import warmwire as ww
from tests.traffic import LONG, Canned, Tape, as_json, body_of, prepared, sse, stream_of
from warmwire import testing

GPT = "openai/gpt-5.6"
BUSY = {"error": {"type": "resource_unavailable", "code": "flex_unavailable", "message": "Busy."}}


def served(tier, read=0):
    usage = {
        "input_tokens": 2000,
        "output_tokens": 5,
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": 2000 - read},
    }
    text = {"type": "message", "content": [{"type": "output_text", "text": "Hi."}]}
    response = {"output": [text], "usage": usage, "service_tier": tier}
    return Canned(sse({"type": "response.completed", "response": response}))


def tiers_in(tape):
    return [body.get("service_tier") for body in tape.bodies]


@pytest.mark.parametrize(
    ("spec", "tier", "field", "value"),
    [
        (GPT, "flex", "service_tier", "flex"),
        (GPT, "standard", "service_tier", "default"),
        ("gemini", "priority", "serviceTier", "priority"),
        ("groq", "priority", "service_tier", "performance"),
        ("anthropic", "priority", "service_tier", "auto"),
        ("bedrock/amazon.nova-pro-v1:0", "flex", "serviceTier", {"type": "flex"}),
    ],
)
async def test_a_tier_is_asked_for_in_the_vendors_words(spec, tier, field, value):
    assert (await body_of(spec, tier=tier))[field] == value
    assert (await body_of(spec, settings=ww.Settings(tier=tier)))[field] == value


@pytest.mark.parametrize("spec", ["anthropic", "deepseek", "bedrock"])
async def test_a_tier_that_a_model_lacks_is_left_out_and_reported(spec):
    flex, plain = await prepared(spec, tier="flex"), await prepared(spec)
    assert (flex.body, [r.path for r in flex.repairs]) == (plain.body, ["settings.tier"])


async def test_a_call_is_priced_by_the_tier_that_its_reply_names():
    tape = Tape(served("default"), served("flex"))
    async with testing.connect(transport=tape, catalog=await _priced()) as client:
        full, half = [
            await client.provider(GPT).stream(ww.Request("Hi", tier="flex")).collect() for _ in "ab"
        ]
    assert half.cost == full.cost / 2 > 0
    assert min(tape.requests[0].timeouts.header, tape.requests[0].timeouts.stall) == 900


async def _priced():
    return testing.FakeCatalog(
        {GPT: ww.ModelFacts(prices=ww.Prices(input=2, output=8, cache_read=1, cache_write=3))}
    )


@pytest.mark.parametrize(
    "refusal",
    [
        as_json(BUSY, 429, retry_after="300"),
        Canned(sse({"type": "response.failed", "response": BUSY})),
        as_json({"error": {"message": "Invalid value", "param": "service_tier"}}, 400),
    ],
)
async def test_a_refusal_goes_to_the_standard_tier_where_the_session_stays_while_warm(refusal):
    tape = Tape(refusal, served("default"), served("default", read=2000), served("flex"))
    clock, events, history = testing.FakeClock(), testing.EventLog(), []
    async with testing.connect(transport=tape, clock=clock, events=events) as client:
        for pause in (0, 60, 7200):
            await clock.sleep(pause)
            history.append(ww.User("More."))
            request = ww.Request(history, system=LONG, tier="flex", session_id="s")
            history.append((await client.provider(GPT).stream(request).collect()).message)
    assert tiers_in(tape) == ["flex", "default", "default", "flex"]
    assert [r.path for r in events.of(ww.Repaired)[0].repairs] == ["settings.tier"]
    assert events.of(ww.CallFinished)[0].duration == 0
    assert not any(miss.report.alarm for miss in events.of(ww.CacheMiss))


async def test_the_callers_own_change_of_tier_is_named_as_the_cause_of_a_miss():
    async with testing.connect(transport=Tape(served("flex"), served("priority"))) as client:
        for tier in ("flex", "priority"):
            request = ww.Request("Hi", system=LONG, tier=tier, session_id="s")
            report = (await client.provider(GPT).stream(request).collect()).cache
    assert (report.cause, report.path) == ("changed", "settings.tier")


@pytest.mark.parametrize("asked", [True, False])
async def test_the_vendors_reason_for_a_miss_is_asked_for_and_shown(asked):
    start = {
        "id": "msg_1",
        "usage": {
            "input_tokens": 5,
            "cache_creation_input_tokens": 2000,
            "cache_read_input_tokens": 0,
        },
        "diagnostics": {"cache_miss_reason": {"type": "tools_changed"}},
    }
    rest = stream_of("anthropic", "Hi.").partition(b"\n\n")[2]
    tape = Tape(Canned(sse({"type": "message_start", "message": start}) + rest))
    async with testing.connect(ww.Settings(cache_diagnostics=asked), transport=tape) as client:
        for _ in range(2):
            request = ww.Request("Hi", system=LONG, session_id="s")
            report = (await client.provider("anthropic").stream(request).collect()).cache
    sent = [json.dumps(body.get("diagnostics")) for body in tape.bodies]
    wanted = ['{"previous_message_id": null}', '{"previous_message_id": "msg_1"}']
    assert sent == (wanted if asked else ["null", "null"])
    assert report.vendor_reason == "tools_changed" and "tools_changed" in str(report)


async def test_a_refusal_of_flex_does_not_take_priority_away():
    tape = Tape(as_json(BUSY, 429), served("default"), served("priority"))
    async with testing.connect(transport=tape) as client:
        for tier in ("flex", "priority"):
            request = ww.Request("Hi", system=LONG, tier=tier, session_id="s")
            await client.provider(GPT).stream(request).collect()
    assert tiers_in(tape) == ["flex", "default", "priority"]
