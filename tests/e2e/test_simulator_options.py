"""Stop sequences, sampling, tiers, diagnostics and parallel calls, at the simulated vendor."""

import asyncio
import json
from contextlib import AsyncExitStack

import httpx
import pytest

import warmwire as ww
from tests.unit.adapters.test_simulator_support import (
    LONG,
    MARK,
    assistant,
    chat,
    messages,
    post,
    responses,
    text,
    user,
)
from warmwire import testing
from warmwire.ports.transport import Timeouts
from warmwire.testing import Fault, SimulatedModel, SimulatedVendor

CLAUDE, GPT = "anthropic/claude-sonnet-5", "openai/gpt-5.6"
CLOSED = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
RUN = ww.Tool("run", "Runs.", CLOSED, strict=True)
OLD_CLAUDE = {"model": "claude-haiku-4-5"}


async def ask(provider, request, stream=False):
    if not stream:
        return await provider.execute(request)
    async with provider.stream(request) as chunks:
        async for _ in chunks:
            pass
    return chunks.result


def tiers_asked(vendor):
    return [json.loads(request.body).get("service_tier") for request in vendor.requests]


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (messages(seed=1), "seed"),
        (messages(stop=["x"]), "stop"),
        (messages(parallel_tool_calls=False), "parallel_tool_calls"),
        (messages(stop_sequences=["\n"]), "non-whitespace"),
        (messages(service_tier="flex"), "service_tier"),
        (messages(diagnostics={"previous_message_id": "resp_1"}), "previous_message_id"),
        (messages(top_p=2, **OLD_CLAUDE), "top_p"),
        (
            messages(top_p=0.5, thinking={"type": "enabled", "budget_tokens": 1024}, **OLD_CLAUDE),
            "top_p",
        ),
        (responses(stop=["x"]), "stop"),
        (responses(seed=1), "seed"),
        (responses(top_p=0.5), "top_p"),
        (responses(service_tier="cheap"), "service_tier"),
        (responses(model="gpt-4o", service_tier="flex"), "service_tier"),
        (responses(prompt_cache_options={"comparison_response_id": "msg_1"}), "comparison"),
        (chat(stop=["x"]), "stop"),
        (chat(model="gpt-4o", stop=[*"abcde"]), "stop"),
        (chat(seed="one"), "seed"),
        (chat(parallel_tool_calls=False), "parallel_tool_calls"),
    ],
)
async def test_an_option_that_the_vendor_does_not_take_is_refused_by_name(call, named):
    answer = await post(SimulatedVendor(), call)
    assert answer.status == 400
    assert named in answer.json["error"]["message"]


@pytest.mark.parametrize("tier", ["standard", "flex", "priority"])
@pytest.mark.parametrize("reasoning", [None, "low"])
@pytest.mark.parametrize(
    "spec",
    [
        *(CLAUDE, "anthropic/claude-haiku-4-5", GPT, "openai/gpt-4o", "openai/o3", "groq"),
        *("mistral", "deepseek", "openrouter/anthropic/claude-sonnet-5"),
    ],
)
async def test_what_warmwire_sends_of_every_option_is_accepted_at_once(spec, reasoning, tier):
    vendor = SimulatedVendor()
    options = {"top_p": 0.5, "stop": ["END"], "seed": 7, "parallel_tool_calls": False}
    request = ww.Request("Hi", tools=[RUN], reasoning=reasoning, tier=tier, **options)
    async with testing.connect(ww.Settings(cache_diagnostics=True), transport=vendor) as client:
        assert (await client.provider(spec).execute(request)).text == "OK"
    assert len(vendor.requests) == 1


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("spec", [CLAUDE, "deepseek"])
async def test_a_reply_ends_before_the_first_stop_sequence_in_its_text(spec, stream):
    reply = [ww.Thinking("STOP here?"), "One STOP two END", ww.ToolCall("c", "run", {"a": ""})]
    async with testing.connect(transport=SimulatedVendor([reply])) as client:
        request = ww.Request("Hi", tools=[RUN], stop=["END", "STOP"])
        result = await ask(client.provider(spec), request, stream)
    assert (result.text, result.stop_reason, list(result.tool_calls)) == ("One ", "stop", [])


@pytest.mark.parametrize(
    ("limit", "ending"), [(99, ("stop_sequence", "STOP")), (2, ("max_tokens", None))]
)
async def test_claude_names_the_sequence_unless_the_limit_came_first(limit, ending):
    call = messages(stop_sequences=["STOP"], max_tokens=limit)
    reply = (await post(SimulatedVendor(["One and two STOP three"]), call)).json
    assert (reply["stop_reason"], reply["stop_sequence"]) == ending


@pytest.mark.parametrize("spec", [CLAUDE, GPT, "groq"])
@pytest.mark.parametrize(("parallel", "made"), [(None, 2), (False, 1)])
async def test_a_reply_makes_one_call_if_parallel_calls_are_off(spec, parallel, made):
    calls = [ww.ToolCall(f"call_{n}", "run", {"a": ""}) for n in range(2)]
    async with testing.connect(transport=SimulatedVendor([calls])) as client:
        request = ww.Request("Hi", tools=[RUN], parallel_tool_calls=parallel)
        assert len((await client.provider(spec).execute(request)).tool_calls) == made


@pytest.mark.parametrize(
    ("choice", "call"),
    [
        ("top_p", messages(top_p=0.5, **OLD_CLAUDE)),
        ("stop", messages(stop_sequences=["x"])),
        ("diagnostics", messages(diagnostics={})),
        ("seed", chat(seed=1)),
        ("service_tier", responses(service_tier="flex")),
        ("parallel_tool_calls", responses(parallel_tool_calls=False)),
    ],
)
async def test_a_described_model_refuses_an_option_that_others_take(choice, call):
    described = SimulatedVendor(models=[SimulatedModel(refuses=[choice])])
    assert [(await post(each, call)).status for each in (SimulatedVendor(), described)] == [
        200,
        400,
    ]


@pytest.mark.parametrize("call", [responses, chat])
async def test_a_reply_names_its_tier_and_each_tier_has_its_own_cache(call):
    vendor, seen = SimulatedVendor(), []
    for tier in (None, "flex", "default", "flex", "fast"):
        answer = await post(vendor, call(user(LONG), service_tier=tier))
        seen.append((answer.json["service_tier"], answer.cache[0] > 0))
    assert seen == [
        *(("default", False), ("flex", False), ("default", True)),
        *(("flex", True), ("priority", False)),
    ]


@pytest.mark.parametrize("stream", [False, True])
async def test_flex_is_waited_for_and_costs_half(stream):
    vendor = SimulatedVendor(flex_wait=700)
    async with testing.connect(transport=vendor) as client:
        start, provider = vendor.clock.now(), client.provider("openai/gpt-5.5")
        standard = await ask(provider, ww.Request("Hi"), stream)
        assert vendor.clock.now() == start
        flex = await ask(provider, ww.Request("Hi", tier="flex"), stream)
        assert vendor.clock.now() == start + 700
    assert flex.cost == standard.cost / 2 > 0


@pytest.mark.parametrize("after", [None, ""])
async def test_a_refused_flex_request_is_sent_again_on_the_standard_tier(after):
    vendor = SimulatedVendor([Fault("flex_unavailable", after=after)])
    async with testing.connect(transport=vendor) as client:
        result = await ask(client.provider(GPT), ww.Request("Hi", tier="flex"), stream=True)
    assert (result.text, tiers_asked(vendor)) == ("OK", ["flex", "default"])


async def test_a_queue_that_outlasts_the_timeout_fails_then_and_caches_nothing():
    vendor = SimulatedVendor(flex_wait=50, latency=20)
    call, start = responses(user(LONG), service_tier="flex"), vendor.clock.now()
    with pytest.raises(ww.ProviderError, match="nothing for 60 s"):
        await post(vendor, call, timeouts=Timeouts(header=60))
    assert vendor.clock.now() == start + 60
    assert (await post(vendor, call)).cache[0] == 0


def test_on_a_socket_a_wait_takes_real_time():
    with SimulatedVendor(latency=60).listen() as url, pytest.raises(httpx.ReadTimeout):
        httpx.post(url + chat()[0], json=chat()[1], timeout=0.2, verify=False)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"model": "claude-opus-5"}, "model_changed"),
        ({"tools": [{"name": "run", "input_schema": CLOSED}]}, "tools_changed"),
        ({"system": "Be brief."}, "system_changed"),
        ({"thinking": {"type": "adaptive"}}, "unavailable"),
        ({"messages": [user("Other")]}, "messages_changed"),
        ({"diagnostics": {"previous_message_id": "msg_1"}}, "previous_message_not_found"),
    ],
)
async def test_claude_gives_the_first_difference_from_the_reply_that_is_named(change, reason):
    vendor = SimulatedVendor()
    first = (await post(vendor, messages(diagnostics={"previous_message_id": None}))).json
    fields = {"diagnostics": {"previous_message_id": first["id"]}} | change
    said = (await post(vendor, messages(user("Hi"), assistant("OK"), user("So?"), **fields))).json
    assert first["diagnostics"] is None
    assert (said["diagnostics"] and said["diagnostics"]["cache_miss_reason"]["type"]) == reason


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("spec", "reason"), [(CLAUDE, "system_changed"), (GPT, "input_changed")])
async def test_the_vendors_reason_reaches_the_verdict(spec, reason, stream):
    async with testing.connect(ww.Settings(cache_diagnostics=True)) as client:
        results = [
            await ask(client.provider(spec), ww.Request("Hi", system=each, session_id="s"), stream)
            for each in (LONG, LONG, "Now. " + LONG)
        ]
    assert [result.cache.vendor_reason for result in results] == [None, None, reason]


async def test_an_entry_can_be_read_only_once_its_reply_has_begun():
    vendor = SimulatedVendor(latency=2)

    async def reads_after(seconds):
        await vendor.clock.sleep(seconds)
        return (await post(vendor, messages(system=[text(LONG, MARK)]))).cache[0] > 0

    assert await asyncio.gather(*map(reads_after, (0, 1.9, 2.1))) == [False, False, True]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("latency", [0, 2])
@pytest.mark.parametrize("spec", [CLAUDE, "openrouter/anthropic/claude-sonnet-5"])
@pytest.mark.parametrize(("clients", "writes"), [(1, 1), (10, 10)])
async def test_ten_parallel_cold_calls_pay_for_one_write_only_if_one_client_holds_them(
    clients, writes, spec, latency, stream
):
    vendor = SimulatedVendor(latency=latency)
    async with AsyncExitStack() as stack:
        opened = [
            await stack.enter_async_context(testing.connect(transport=vendor))
            for _ in range(clients)
        ]
        results = await asyncio.gather(
            *(
                ask(
                    opened[n % clients].provider(spec),
                    ww.Request(f"Task {n}", system=LONG, session_id=f"agent-{n}"),
                    stream,
                )
                for n in range(10)
            )
        )
    assert sum(result.usage.cache_write_input_tokens > 2000 for result in results) == writes
    assert sum(result.usage.cache_read_input_tokens > 2000 for result in results) == 10 - writes
