"""One unusable call does not cost a turn its other calls."""

import pytest

import warmwire as ww
from tests.traffic import READ, Canned, as_json, chat_delta, frame, outcome, prepared, sse

TEXTS = {"t1": '{"path":"a"}', "t2": '{"path":', "t3": '{"path":"c"}', "t4": "[1]"}
CHAT = [{"id": id, "function": {"name": "read", "arguments": text}} for id, text in TEXTS.items()]
ITEMS = [{"type": "function_call", "call_id": call["id"], **call["function"]} for call in CHAT]


def messages(stop_reason):
    events = [{"type": "message_start", "message": {}}]
    blocks = [({"type": "thinking", "thinking": "Hm", "signature": "c2ln"}, "")]
    blocks += [({"type": "tool_use", "id": id, "name": "read"}, text) for id, text in TEXTS.items()]
    for index, (block, text) in enumerate(blocks):
        delta = {"type": "input_json_delta", "partial_json": text}
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
    ending = {"type": "message_delta", "delta": {"stop_reason": stop_reason}}
    return Canned(sse(*events, ending, {"type": "message_stop"}))


def converse(stop_reason):
    body = b""
    for index, (id, text) in enumerate(TEXTS.items()):
        place, use = {"contentBlockIndex": index}, {"toolUseId": id, "name": "read"}
        body += frame("contentBlockStart", place | {"start": {"toolUse": use}})
        body += frame("contentBlockDelta", place | {"delta": {"toolUse": {"input": text}}})
    return Canned(body + frame("messageStop", {"stopReason": stop_reason}) + frame("metadata", {}))


@pytest.mark.parametrize(
    ("vendor", "reply"),
    [
        ("anthropic", messages("tool_use")),
        ("bedrock", converse("tool_use")),
        ("bedrock", converse("malformed_tool_use")),
        ("openai", as_json({"status": "completed", "output": ITEMS})),
        ("openai", Canned(sse({"type": "response.completed", "response": {"output": ITEMS}}))),
        ("groq", as_json({"choices": [{"message": {"tool_calls": CHAT}}]})),
        ("groq", Canned(sse(*(chat_delta(tool_calls=[call]) for call in CHAT), "[DONE]"))),
    ],
)
async def test_the_good_calls_can_be_answered_and_every_bad_one_is_named(vendor, reply):
    error = await outcome(vendor, reply)
    assert isinstance(error, ww.MalformedToolArgsError)
    bad = [(each.call_id, each.name, each.text) for each in (error, *error.others)]
    assert bad == [("t2", "read", TEXTS["t2"]), ("t4", "read", TEXTS["t4"])]
    good = {call.id: call.args for call in error.partial.tool_calls}
    assert good == {"t1": {"path": "a"}, "t3": {"path": "c"}}
    history = [ww.User("Go"), error.partial.message, *(ww.ToolResult(id, "ok") for id in good)]
    assert (await prepared(vendor, history, tools=[READ])).repairs == ()


async def test_the_calls_that_gemini_did_not_withhold_can_be_had():
    content = {"parts": [{"functionCall": {"id": "t1", "name": "read", "args": {}}}]}
    ending = {"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": "read(path="}
    error = await outcome("gemini", as_json({"candidates": [{"content": content, **ending}]}))
    assert (error.text, [call.id for call in error.partial.tool_calls]) == ("read(path=", ["t1"])


@pytest.mark.parametrize("stop_reason", ["refusal", "schema_enforcement_failed"])
async def test_no_call_is_offered_from_a_turn_whose_every_call_is_in_doubt(stop_reason):
    error = await outcome("anthropic", messages(stop_reason))
    assert (error.call_id, error.partial.tool_calls) == ("t2", [])
