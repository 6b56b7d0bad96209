"""System messages, tools that come and go, paused turns and counting, on the simulated vendor."""

import json

import pytest

from tests.unit.adapters.test_simulator_rejections import mutations
from tests.unit.adapters.test_simulator_support import (
    BREAK,
    HEADERS,
    LONG,
    MARK,
    SCHEMA,
    assistant,
    chat,
    message,
    messages,
    post,
    responses,
    text,
    tool_result,
    tool_use,
    user,
)
from warmwire.adapters.simulator import SimulatedVendor
from warmwire.domain.history.messages import ToolCall

BY_NAME = {**HEADERS, "anthropic-beta": "other, mid-conversation-tool-changes-2026-07-01"}
INLINE = {**HEADERS, "anthropic-beta": "inline-tools-2026-09-15"}
HI, OK, NOTE = user("Hi"), assistant("OK"), message("system", "It is noon.")
RUN = {"name": "run", "input_schema": SCHEMA}
FX = {"name": "fx", "description": "x" * 700, "input_schema": SCHEMA}
LATER = FX | {"defer_loading": True}
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
SEARCHING = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
REVEALED = (
    assistant(tool_use("a")),
    user(tool_result("a", [{"type": "tool_reference", "tool_name": "fx"}])),
)

RUN_FUNCTION = {"type": "function", "name": "run", "parameters": SCHEMA}
FX_FUNCTION = {"type": "function", "name": "fx", "parameters": SCHEMA}
ADDED = {"type": "additional_tools", "role": "developer", "tools": [FX_FUNCTION]}
FX_CALL = {"type": "function_call", "call_id": "a", "name": "fx", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "done"}
DEFERRING = [FX_FUNCTION | {"defer_loading": True}, {"type": "tool_search"}]


def opus(*turns, **fields):
    return messages(*turns, model="claude-opus-4-8", **fields)


def change(kind, name):
    block = {"type": f"tool_{kind}", "tool": {"type": "tool_reference", "name": name}}
    return message("system", block)


DEFINED = message(
    "system", {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": FX}}
)


def only(name, mode="auto"):
    return {"type": "allowed_tools", "mode": mode, "tools": [{"type": "function", "name": name}]}


def chat_only(name):
    run, allowed = ({"type": "function", "function": {"name": each}} for each in ("run", name))
    subset = {"mode": "auto", "tools": [allowed]}
    return chat(tools=[run], tool_choice={"type": "allowed_tools", "allowed_tools": subset})


REJECTED = [
    ("must follow", opus(NOTE, HI)),
    ("must follow", opus(HI, OK, NOTE)),
    ("must follow", opus(HI, NOTE, HI)),
    ("immediately after", opus(HI, assistant(tool_use("a")), NOTE, user(tool_result("a")))),
    ("only text", opus(HI, message("system", {"type": "image"}))),
    ("clear_at", opus(HI, NOTE | {"clear_at": "next_user_message"})),
    ("cannot be deferred", messages(tools=[LATER])),
    ("cache_control", messages(tools=[RUN, LATER | MARK])),
    ("deferred tools", messages(tools=[RUN, LATER], model="claude-sonnet-4-0")),
    ("'fx' not found", messages(HI, *REVEALED, tools=[RUN])),
    ("'fx' not found", opus(HI, change("addition", "fx"), tools=[RUN])),
    ("'fx' not found", opus(HI, change("removal", "fx"), tools=[RUN])),
    ("for this model", messages(HI, change("addition", "fx"), tools=[RUN, LATER])),
    ("inline-tools", opus(HI, DEFINED, tools=[RUN])),
    ("`system` messages", opus(change("removal", "run") | {"role": "user"}, tools=[RUN])),
    ("corresponding", messages(HI, assistant(SEARCHING), HI, tools=[SEARCH])),
    (
        "tool types",
        messages(tools=[SEARCH | {"type": "web_search_20260209"}], model="claude-haiku-4-5"),
    ),
    ("'developer'", responses(HI, ADDED | {"role": "user"})),
    ("Unknown parameter", responses(HI, ADDED | BREAK)),
    ("in both", responses(HI, ADDED, tools=[FX_FUNCTION])),
    ("Missing namespace", responses(HI, ADDED, FX_CALL, OUTPUT)),
    ("not found", responses(HI, ADDED, tool_choice=only("fx"), model="gpt-5.5")),
    ("not found", responses(tools=[RUN_FUNCTION], tool_choice=only("fx"))),
    ("mode", responses(tools=[RUN_FUNCTION], tool_choice=only("run", "none"))),
    ("require tools.tool_search", responses(tools=DEFERRING[:1])),
    ("not supported", responses(tools=DEFERRING, model="gpt-5.4-nano")),
    ("not found", chat_only("fx")),
]

ACCEPTED = [
    opus(HI, NOTE, NOTE, OK, HI, NOTE),
    opus(HI, *REVEALED, change("removal", "fx"), tools=[RUN, LATER]),
    opus(HI, DEFINED, OK, HI, change("removal", "fx"), change("addition", "fx")),
    messages(HI, assistant(text("Looking"), SEARCHING), tools=[SEARCH]),
    messages(HI, assistant(SEARCHING), assistant(FOUND, text("Found")), HI, tools=[SEARCH]),
    responses(HI, ADDED, FX_CALL | {"namespace": "fx"}, OUTPUT, tool_choice=only("fx")),
    responses(HI, ADDED, tools=[*DEFERRING, {"type": "web_search"}]),
    chat_only("run"),
]


@pytest.mark.parametrize(("reason", "call"), REJECTED)
async def test_a_change_that_breaks_the_rules_is_refused(reason, call):
    answer = await post(SimulatedVendor(), call, headers=BY_NAME)
    assert answer.status == 400
    assert reason in answer.json["error"]["message"]


@pytest.mark.parametrize(("path", "body"), ACCEPTED)
async def test_a_lawful_change_is_answered_and_a_mistyped_one_never_raises(path, body):
    vendor = SimulatedVendor()
    assert (await post(vendor, (path, body), headers=INLINE)).status == 200
    for each in mutations(json.loads(json.dumps(body))):
        assert (await post(vendor, (path, each), headers=INLINE)).status in (200, 400)


async def test_a_tool_change_needs_its_beta_header():
    call = opus(HI, change("removal", "run"), tools=[RUN])
    answers = [await post(SimulatedVendor(), call, headers=each) for each in (HEADERS, BY_NAME)]
    assert [answer.status for answer in answers] == [400, 200]


async def test_an_unresolved_reference_has_its_error_code():
    answer = await post(SimulatedVendor(), messages(HI, *REVEALED, tools=[RUN]))
    assert answer.json["error"]["details"] == {"error_code": "tool_reference_unresolved"}


@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        ("claude-opus-4-7", "refused"),
        ("claude-sonnet-4-6", "refused"),
        ("claude-haiku-4-5", "refused"),
        ("claude-sonnet-5", "ignored"),
        ("claude-opus-4-8", "read"),
        ("claude-sonnet-5-5", "read"),
        ("claude-haiku-5-5", "read"),
        ("claude-fable-5", "read"),
        ("claude-mythos-5", "read"),
    ],
)
async def test_what_becomes_of_a_system_message_depends_on_the_model(model, outcome):
    without = await post(SimulatedVendor(), messages(HI, model=model))
    answer = await post(SimulatedVendor(), messages(HI, NOTE, model=model))
    if outcome == "refused":
        assert answer.status == 400
    else:
        assert (answer.json["usage"] == without.json["usage"]) is (outcome == "ignored")


async def two_turns(first, second):
    vendor = SimulatedVendor()
    return [(await post(vendor, call, headers=INLINE)).cache for call in (first, second)]


@pytest.mark.parametrize("arrival", [REVEALED, [change("addition", "fx")], [DEFINED]])
async def test_a_tool_that_arrives_keeps_the_prefix_and_is_paid_for_where_it_appears(arrival):
    tools = [RUN, LATER | {"name": "spare"}]
    first, second = await two_turns(
        opus(user(LONG), tools=tools, **MARK),
        opus(user(LONG), *arrival, tools=[*tools, LATER], **MARK),
    )
    assert second[0] == first[1] > 0
    assert 200 < second[1] < 300


@pytest.mark.parametrize(
    ("before", "turns", "after"), [([RUN], [], [RUN, LATER]), ([], [DEFINED], [])]
)
async def test_the_first_tool_of_a_new_sort_costs_one_miss(before, turns, after):
    _, second = await two_turns(
        opus(user(LONG), tools=before, **MARK), opus(user(LONG), *turns, tools=after, **MARK)
    )
    assert second[0] == 0


async def test_added_and_allowed_tools_keep_an_openai_prefix():
    first, second = await two_turns(
        responses(user(LONG), tools=[RUN_FUNCTION]),
        responses(user(LONG), ADDED, tools=[RUN_FUNCTION], tool_choice=only("fx")),
    )
    assert second[0] == first[1] > 0


async def test_only_a_call_to_an_added_tool_has_a_namespace():
    vendor = SimulatedVendor([[ToolCall("a", "run", {}), ToolCall("b", "fx", {})]])
    answer = await post(vendor, responses(HI, ADDED, tools=[RUN_FUNCTION]))
    assert [call.get("namespace") for call in answer.json["output"]] == [None, "fx"]


async def test_a_forced_call_goes_to_a_tool_that_is_still_there():
    removed = opus(HI, change("removal", "run"), tools=[RUN, FX], tool_choice={"type": "any"})
    allowed = responses(tools=[RUN_FUNCTION, FX_FUNCTION], tool_choice=only("fx", "required"))
    for call, field in ((removed, "content"), (allowed, "output")):
        answer = await post(SimulatedVendor(), call, headers=BY_NAME)
        assert answer.json[field][0]["name"] == "fx"


@pytest.mark.parametrize(
    ("call", "suffix", "limit"),
    [
        (messages(user(LONG), tools=[RUN, LATER]), "/count_tokens", "max_tokens"),
        (responses(user(LONG), max_output_tokens=99), "/input_tokens", "max_output_tokens"),
    ],
)
async def test_counting_agrees_with_the_bill_and_spends_neither_script_nor_cache(
    call, suffix, limit
):
    vendor, (path, body) = SimulatedVendor(["Scripted"]), call
    refused = await post(vendor, (path + suffix, body))
    assert refused.status == 400 and limit in refused.json["error"]["message"]
    counted = await post(vendor, (path + suffix, {k: v for k, v in body.items() if k != limit}))
    answer = await post(vendor, call)
    assert counted.json["input_tokens"] == answer.json["usage"]["input_tokens"]
    assert b"Scripted" in answer.data and answer.cache[0] == 0
