import asyncio
import json

import pytest

from tests.unit.adapters.test_simulator_support import (
    LONG,
    MARK,
    SCHEMA,
    chat,
    http,
    messages,
    post,
    responses,
    user,
)
from warmwire.adapters.simulator import Fault, SimulatedVendor
from warmwire.domain import errors
from warmwire.domain.history.messages import Text, Thinking, ToolCall
from warmwire.ports.transport import Timeouts

ARGS = {"z": "the last letter", "a": "é"}
THOUGHT, SAID = "First I should look at the file.", "Let me read it, señor, and report."
REPLY = [Thinking(THOUGHT), SAID, ToolCall("a", "run", ARGS), Text("And"), ToolCall("b", "run", {})]
DIALECTS = [messages, responses, chat]
ENDS = {messages: b"message_stop", responses: b"response.completed", chat: b"[DONE]"}


async def answer(reply, call):
    return await post(SimulatedVendor([reply]), call)


async def test_a_messages_stream_adds_up_to_the_whole_reply():
    whole = (await answer(REPLY, messages())).json
    events = (await answer(REPLY, messages(stream=True))).events
    blocks, arguments = [], {}
    for event in events:
        if event["type"] == "content_block_start":
            blocks.append(event["content_block"])
        elif event["type"] == "content_block_delta":
            _, (field, value) = event["delta"].items()
            assert field == "signature" or len(value) < len(SAID) / 2
            if field == "partial_json":
                arguments[event["index"]] = arguments.get(event["index"], "") + value
            else:
                blocks[event["index"]][field] += value
    for index, value in arguments.items():
        blocks[index]["input"] = json.loads(value)
    assert blocks == whole["content"]
    assert [b["type"] for b in blocks] == ["thinking", "text", "tool_use", "text", "tool_use"]
    assert list(blocks[2]["input"].items()) == list(ARGS.items())
    assert events[-2]["delta"]["stop_reason"] == whole["stop_reason"] == "tool_use"
    assert events[-2]["usage"] == whole["usage"]


async def test_a_responses_stream_adds_up_to_the_whole_reply():
    whole = (await answer(REPLY, responses())).json
    events = (await answer(REPLY, responses(stream=True))).events
    texts = [""] * len(REPLY)
    for event in events:
        if "delta" in event:
            texts[event["output_index"]] += event["delta"]
    assert texts == [THOUGHT, SAID, '{"z":"the last letter","a":"é"}', "And", "{}"]
    assert [e["item"] for e in events if e["type"].endswith("item.done")] == whole["output"]
    assert (events[-1]["type"], events[-1]["response"]) == ("response.completed", whole)


async def test_a_chat_stream_adds_up_to_the_whole_reply():
    fields = {"model": "deepseek-v4-flash", "stream_options": {"include_usage": True}}
    whole = (await answer(REPLY, chat(**fields))).json
    *chunks, last = (await answer(REPLY, chat(stream=True, **fields))).events
    said, deltas = whole["choices"][0]["message"], [c["choices"][0]["delta"] for c in chunks]
    for field, expected in [("content", SAID + "And"), ("reasoning_content", THOUGHT)]:
        assert "".join(delta.get(field, "") for delta in deltas) == said[field] == expected
    fragments = [call for delta in deltas for call in delta.get("tool_calls", ())]
    first = "".join(call["function"]["arguments"] for call in fragments if call["index"] == 0)
    assert json.loads(first) == ARGS
    assert [call["id"] for call in fragments if "id" in call] == ["a", "b"]
    assert chunks[-1]["choices"][0]["finish_reason"] == "tool_calls"
    assert last["usage"] == whole["usage"]


async def test_a_chat_stream_reports_usage_only_when_asked():
    assert b"usage" not in (await answer("Hi", chat(stream=True))).data


async def test_replies_are_served_in_order_and_then_it_says_ok():
    vendor = SimulatedVendor(["One"])
    vendor.script("Two", "Three")
    said = [(await post(vendor, messages())).json["content"][0]["text"] for _ in range(4)]
    assert said == ["One", "Two", "Three", "OK"]
    assert vendor.requests == [http(messages())] * 4


async def test_without_a_script_a_forced_tool_is_called():
    tools = [{"name": name, "input_schema": SCHEMA} for name in ("run", "walk")]
    call = messages(tools=tools, tool_choice={"type": "tool", "name": "walk"})
    (block,) = (await post(SimulatedVendor(), call)).json["content"]
    assert (block["name"], block["input"]) == ("walk", {})


@pytest.mark.parametrize("reply", ["é" * 500, ToolCall("a", "run", {"text": LONG})])
@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (messages(max_tokens=21), b'"stop_reason":"max_tokens"'),
        (responses(max_output_tokens=21), b'"reason":"max_output_tokens"'),
        (chat(max_completion_tokens=21), b'"finish_reason":"length"'),
    ],
)
async def test_a_reply_is_cut_at_the_token_limit(reply, call, reason):
    cut = await answer(reply, call)
    usage = cut.json["usage"]
    assert reason in cut.data and len(cut.data) < 1000
    assert usage.get("output_tokens", usage.get("completion_tokens")) == 21


@pytest.mark.parametrize(
    ("kind", "anthropic", "openai"),
    [
        ("auth", (401, "authentication_error"), (401, "invalid_api_key")),
        ("quota", (400, "credit balance is too low"), (429, "insufficient_quota")),
        ("rate_limit", (429, "rate_limit_error"), (429, "rate_limit_exceeded")),
        ("overloaded", (529, "overloaded_error"), (503, "server_is_overloaded")),
        ("server", (500, "api_error"), (500, "server_error")),
        ("context_overflow", (400, "prompt is too long"), (400, "context_length_exceeded")),
    ],
)
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_fault_takes_the_shape_of_its_dialect(dialect, kind, anthropic, openai):
    status, sign = anthropic if dialect is messages else openai
    refused = await answer(Fault(kind, retry_after=2.5), dialect(stream=True))
    assert (refused.status, refused.headers["retry-after"]) == (status, "2.5")
    assert sign in json.dumps(refused.json["error"])

    broken = await answer(Fault(kind, after="Half"), dialect(stream=True))
    assert broken.status == 200 and ENDS[dialect] not in broken.data
    assert broken.data.index(b"Half") < broken.data.index(sign.encode())


async def test_only_a_request_that_got_as_far_as_answering_warms_the_cache():
    vendor = SimulatedVendor([Fault("server"), "OK", Fault("server", after="Half")])
    for prompt, warmed in [(LONG, False), (LONG.upper(), True)]:
        await post(vendor, messages(user(prompt), stream=True, **MARK))
        assert bool((await post(vendor, messages(user(prompt), **MARK))).cache[0]) is warmed


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_reply_can_be_truncated_or_malformed(dialect):
    truncated = await answer(Fault("truncated", after="Half"), dialect(stream=True))
    assert b"Half" in truncated.data and ENDS[dialect] not in truncated.data
    with pytest.raises(errors.TruncatedError):
        await answer(Fault("truncated"), dialect())
    for stream in (False, True):
        garbled = await answer(Fault("malformed_response"), dialect(stream=stream))
        with pytest.raises(json.JSONDecodeError):
            json.loads(garbled.data.split(b"data: ")[-1])


async def test_tool_arguments_can_be_malformed():
    (choice,) = (await answer(Fault("malformed_tool_args"), chat())).json["choices"]
    assert choice["finish_reason"] == "tool_calls"
    with pytest.raises(json.JSONDecodeError):
        json.loads(choice["message"]["tool_calls"][0]["function"]["arguments"])


@pytest.mark.parametrize(
    ("fault", "timeouts", "error", "waited"),
    [
        (Fault("connection"), Timeouts(), errors.ProviderConnectionError, 0),
        (Fault("connection", after="Half"), Timeouts(), errors.ProviderConnectionError, 0),
        (Fault("stall"), Timeouts(header=30, stall=9), errors.HeaderTimeoutError, 30),
        (Fault("stall", after="Half"), Timeouts(header=3, stall=9), errors.StreamStallError, 9),
        (Fault("stall"), Timeouts(total=600), errors.TotalTimeoutError, 600),
    ],
)
async def test_a_dead_connection_raises_as_a_transport_does(fault, timeouts, error, waited):
    vendor, received = SimulatedVendor([fault]), b""
    start = vendor.clock.now()
    with pytest.raises(error):
        async with vendor.send(http(messages(stream=True), timeouts=timeouts)) as response:
            async for chunk in response.body:
                received += chunk
    assert (b"Half" in received) is bool(fault.after)
    assert vendor.clock.now() - start == waited


async def test_a_stall_with_no_timer_lasts_until_it_is_cancelled():
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(answer(Fault("stall"), messages()), 0.02)


def test_a_mistake_in_the_script_is_reported_at_once():
    with pytest.raises(ValueError, match="rate_limit"):
        Fault("ratelimit")
    with pytest.raises(TypeError, match="ToolCall"):
        SimulatedVendor([{"text": "Hi"}])
    with pytest.raises(TypeError, match="list of replies"):
        SimulatedVendor("Hi")
