import copy
import json

import pytest

from tests.unit.adapters.test_simulator_support import (
    BREAK,
    HEADERS,
    MARK,
    MARK_1H,
    SCHEMA,
    assistant,
    chat,
    input_text,
    messages,
    post,
    responses,
    text,
    tool_result,
    tool_use,
    user,
)
from warmwire.adapters.simulator import SimulatedVendor
from warmwire.domain.history.messages import Thinking

HI = user("Hi")
CALLS = assistant(tool_use("a"), tool_use("b"))
TOOL = {"name": "run", "input_schema": SCHEMA}
FUNCTION = {"type": "function", "name": "run", "parameters": SCHEMA}
CHAT_TOOL = {"type": "function", "function": {"name": "run", "parameters": SCHEMA}}
CALL = {"type": "function_call", "call_id": "a", "name": "run", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "done"}
BUDGET = {"model": "claude-sonnet-4-5", "thinking": {"type": "enabled", "budget_tokens": 1024}}
FORCED = {"tools": [TOOL], "tool_choice": {"type": "any"}}
DEEPSEEK = {"model": "deepseek-v4-flash"}


def chat_call(call_id="a", **extra):
    call = {"id": call_id, "type": "function", "function": {"name": "run", "arguments": "{}"}}
    return {"role": "assistant", "tool_calls": [call], **extra}


def chat_result(call_id="a", content="done"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def answered(*blocks):
    return messages(HI, assistant(tool_use("a")), user(*blocks))


REJECTED = [
    ("max_tokens", ("/v1/messages", {"model": "claude-sonnet-5", "messages": [HI]})),
    ("not valid", ("/v1/messages", b"{")),
    ("not valid", messages(user("\ud800"))),
    ("immediately after: b", messages(HI, CALLS, user(tool_result("a")))),
    ("immediately after: a", answered(text("First"), tool_result("a"))),
    ("unexpected `tool_use_id`", messages(user(tool_result("a")))),
    ("unexpected `tool_use_id`", answered(tool_result("a"), tool_result("a"))),
    ("must be unique", messages(HI, *[assistant(tool_use("a")), user(tool_result("a"))] * 2)),
    ("pattern", messages(HI, assistant(tool_use("a|b")), user(tool_result("a|b")))),
    ("is_error", answered(tool_result("a", [{"type": "image"}], is_error=True))),
    ("Found 5", messages(user(*[text("x", MARK)] * 4, text("y")), **MARK)),
    ("must not come after", messages(user(text("x", MARK_1H)), tools=[TOOL | MARK])),
    ("'5m' or '1h'", messages(cache_control={"type": "ephemeral", "ttl": "2h"})),
    ("Extra inputs", messages(HI, assistant({"type": "redacted_thinking", **MARK}), HI)),
    ("non-whitespace", messages(user(text(" \n")))),
    ("non-empty", messages(HI, assistant(), HI)),
    ("prefill", messages(HI, assistant("The answer is"))),
    ("max_tokens: 0", messages(max_tokens=0, stream=True)),
    ("max_tokens: 0", messages(max_tokens=0, **FORCED)),
    ("top level", messages(tools=[{"name": "run", "input_schema": SCHEMA | {"anyOf": []}}])),
    ("additionalProperties", messages(tools=[TOOL | {"strict": True}])),
    ("Tool names", messages(tools=[TOOL, TOOL])),
    ("not found", messages(tools=[TOOL], tool_choice={"type": "tool", "name": "walk"})),
    ("`temperature` is not", messages(temperature=0.5)),
    ("only be set to 1", messages(temperature=0.5, **BUDGET)),
    ("budget_tokens", messages(max_tokens=1024, **BUDGET)),
    ("forces tool use", messages(**BUDGET, **FORCED)),
    ("forcing tool use", messages(model="claude-opus-5-5", **FORCED)),
    ("'enabled' is not", messages(thinking=BUDGET["thinking"])),
    ("'disabled' is not", messages(model="claude-opus-5-5", thinking={"type": "disabled"})),
    ("max_output_tokens", responses(max_output_tokens=15)),
    ("No tool output", responses(HI, CALL)),
    ("No tool call", responses(HI, OUTPUT)),
    ("beginning 'fc'", responses(HI, CALL | {"id": "toolu_1"}, OUTPUT)),
    ("tools[0].name", responses(tools=[CHAT_TOOL])),
    ("additionalProperties", responses(tools=[FUNCTION | {"strict": True}])),
    ("Invalid value: 'input_text'", responses(HI, assistant(input_text("OK")))),
    ("Unknown parameter", responses(HI, assistant(text("OK", BREAK, "output_text")))),
    ("Unknown parameter", responses(HI, CALL, OUTPUT | BREAK)),
    ("not supported", responses(user(input_text("Hi", BREAK)), model="gpt-5.5")),
    ("prompt_cache_key", responses(prompt_cache_key="k" * 65)),
    ("temperature", responses(temperature=0.5)),
    ("stores no responses", responses(previous_response_id="resp_1")),
    ("Unanswered: a", chat(HI, chat_call(), HI, chat_result())),
    ("must respond", chat(HI, chat_result())),
    ("at most 40", chat(HI, chat_call("x" * 41), chat_result("x" * 41))),
    ("got null", chat(HI, {"role": "assistant"}, HI)),
    ("only hold text", chat(HI, chat_call(), chat_result(content=[{"type": "image_url"}]))),
    ("max_completion_tokens", chat(max_tokens=100)),
    ("/v1/responses", chat(tools=[CHAT_TOOL], reasoning_effort="low")),
    ("Responses API", chat(model="gpt-5.6", prompt_cache_options={"ttl": "12h"})),
    ("Found 5", chat(user(*[text("x", MARK)] * 5), model="qwen3.7-plus")),
    ("reasoning_content", chat(HI, chat_call(), chat_result(), **DEEPSEEK)),
    ("tool_choice", chat(tools=[CHAT_TOOL], tool_choice="required", **DEEPSEEK)),
]

ACCEPTED = [
    messages(HI, CALLS, user(tool_result("b")), user(tool_result("a"), text("Go", MARK)), **FORCED),
    messages(HI, assistant("The answer is"), **BUDGET),
    messages(assistant("Hello"), HI, system=[text("Be brief")]),
    answered(tool_result("a", [text("done", MARK)])),
    responses(HI, CALL, OUTPUT | {"output": [input_text("done", BREAK)]}, tools=[FUNCTION]),
    responses(temperature=0.5, reasoning={"effort": "none"}),
    chat(HI, chat_call(), chat_result(), tools=[CHAT_TOOL], tool_choice="required"),
    chat(HI, chat_call(reasoning_content=""), chat_result(), max_tokens=9, **DEEPSEEK),
]


@pytest.mark.parametrize(("reason", "call"), REJECTED)
async def test_what_the_real_api_rejects_is_a_400_that_keeps_the_script(reason, call):
    vendor = SimulatedVendor(["Scripted"])
    answer = await post(vendor, call)
    assert answer.status == 400
    assert answer.json["error"]["type"] == "invalid_request_error"
    assert reason in answer.json["error"]["message"]
    assert b"Scripted" in (await post(vendor, chat())).data


@pytest.mark.parametrize("call", ACCEPTED)
async def test_what_the_real_api_allows_is_answered(call):
    answer = await post(SimulatedVendor(), call)
    assert answer.status == 200, answer.data


def mutations(value):
    """Copies of a JSON value, each with one node swapped for something of another type."""
    yield from (None, 7, "x", [], {}, [[]])
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for mutated in mutations(value[key]):
                changed = copy.copy(value)
                changed[key] = mutated
                yield changed


@pytest.mark.parametrize(("path", "body"), ACCEPTED)
async def test_a_mistyped_body_gets_an_answer_and_never_an_exception(path, body):
    vendor = SimulatedVendor()
    bodies = mutations(json.loads(json.dumps(body)))
    assert {(await post(vendor, (path, each))).status for each in bodies} == {200, 400}


async def test_the_url_and_headers_are_checked():
    vendor = SimulatedVendor()
    keyed = {**HEADERS, "X-Api-Key": "k"}
    assert (await post(vendor, messages(), headers={})).status == 400
    assert (await post(vendor, messages(), host="api.anthropic.com")).status == 401
    assert (await post(vendor, messages(), host="api.anthropic.com", headers=keyed)).status == 200
    assert (await post(vendor, ("/v1/embeddings", {}))).status == 404


async def test_thinking_must_come_back_as_it_was_signed():
    vendor = SimulatedVendor([[Thinking("Hmm"), "Yes"]])
    thinking, said = (await post(vendor, messages())).json["content"]
    for change, status in [({}, 200), ({"thinking": "Aha"}, 400), ({"signature": "x"}, 400)]:
        replay = messages(HI, assistant(thinking | change, said), HI, system="Changed")
        assert (await post(vendor, replay)).status == status


async def test_newer_models_bind_thinking_to_its_conversation():
    vendor, model = SimulatedVendor([[Thinking("Hmm"), "Yes"]]), {"model": "claude-opus-5-5"}
    content = (await post(vendor, messages(**model, **MARK))).json["content"]
    turns = HI, assistant(*content), HI
    assert (await post(vendor, messages(*turns, **model))).status == 200
    changed = await post(vendor, messages(*turns, system="Changed", **model))
    assert b"bound to a different conversation" in changed.data

    thinking = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    dropping = messages(*turns, system="Changed", thinking=thinking, **model)
    beta = {**HEADERS, "anthropic-beta": "thinking-binding-controls-2026-08-01"}
    assert (await post(vendor, dropping)).status == 400
    assert (await post(vendor, dropping, headers=beta)).status == 200


async def test_only_a_finished_reasoning_item_replays_and_only_with_what_followed_it():
    vendor = SimulatedVendor([[Thinking("Hmm"), "Yes"]])
    events = (await post(vendor, responses(stream=True))).events
    added, done, _, said = [event["item"] for event in events if "item" in event]
    for items, status in [
        ([done, said], 200),
        ([added, said], 400),
        ([done | {"encrypted_content": None}, said], 400),
        ([done], 400),
    ]:
        assert (await post(vendor, responses(HI, *items, HI, store=False))).status == status


async def test_a_gateway_checks_the_signature_in_reasoning_details():
    vendor, model = SimulatedVendor([[Thinking("Hmm"), "Yes"]]), "anthropic/claude-sonnet-5"
    said = (await post(vendor, chat(model=model))).json["choices"][0]["message"]
    assert (await post(vendor, chat(HI, said, HI, model=model))).status == 200
    said["reasoning_details"][0]["text"] = "Aha"
    assert (await post(vendor, chat(HI, said, HI, model=model))).status == 400
