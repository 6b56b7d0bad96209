"""Refusals that users of other clients have reported in public, from hosts that we do not know."""

# ruff: noqa: E501

import json
from itertools import pairwise

import pytest

import warmwire as ww
from tests.traffic import READ, as_json
from tests.unit.calls.picky_host import MESSAGES, RESPONSES, Host, has, no


def cerebras(path):
    words = f"{path}: property '{path}' is unsupported"
    return as_json({"message": words, "param": "validation_error", "code": "wrong_api_format"}, 400)


def moonshot(details):
    start = "tools.function.parameters is not a valid moonshot flavored json schema"
    return no(f"{start}, details: <At path {details}>")


def with_tool(**schema):
    return ww.Request("Hi", tools=[ww.Tool("t", "", {"type": "object", **schema})])


def after_thinking(dialect, state):
    parts = [ww.Thinking("Hm.", state=state), "Yes?"]
    reply = ww.Assistant(parts, provider="host", model="m", dialect=dialect)
    return ww.Request([ww.User("Hi"), reply, ww.User("More")])


def repeats_a_role(body):
    return any(a["role"] == b["role"] != "tool" for a, b in pairwise(body["messages"]))


CALLS = [ww.ToolCall(f"call_{number}", "read", {}) for number in range(2)]
TWO_CALLS = [ww.User("Hi"), ww.Assistant(CALLS), *(ww.ToolResult(c.id, "x") for c in CALLS)]
NOT_UNDERSTOOD = "JSON Schema not supported: could not understand the instance `{'not': {}}`."

# The request, what the host objects to, how it says so, and the host's settings.
REPORTS = {
    "store": (ww.Request("Hi"), has('"store"'), cerebras("body.store"), {"quirks": {"declines_storage": True}}),
    "replayed reasoning": (
        after_thinking("openai-chat", {"field": "reasoning_content"}),
        has("reasoning_content"), cerebras("messages.1.assistant.reasoning_content"), {},
    ),
    "two calls in a turn": (
        ww.Request(TWO_CALLS, tools=[READ]),
        lambda body: any(len(m.get("tool_calls", ())) > 1 for m in body["messages"]),
        no("This model only supports single tool-calls at once!"), {},
    ),
    "top_p of one": (
        ww.Request("Hi", top_p=1.0), has('"top_p":1'),
        as_json({"error": "Input validation error: `top_p` must be > 0.0 and < 1.0", "error_type": "validation"}, 422), {},
    ),
    "temperature": (
        ww.Request("Hi", temperature=0.1), has("temperature"),
        as_json({"error_code": "BAD_REQUEST", "message": "BAD_REQUEST: Model eu.anthropic.claude-opus-5 does not support the temperature parameter."}, 400), {},
    ),
    "two user messages": (
        ww.Request([ww.User("One"), ww.User("Two")], system="Rules."), repeats_a_role,
        as_json({"error_code": "BAD_REQUEST", "message": "Chat message input roles must alternate (user -> assistant -> u -> a -> ...) with an optional system at the start. Tool messages are optional and must follow a preceding assistant message containing tool calls."}, 400), {},
    ),
    "references": (
        with_tool(properties={"a": {"$ref": "#/$defs/A", "description": "An a"}}, **{"$defs": {"A": {"type": "string"}}}),
        has("$ref"), moonshot("'properties.a.$ref': $defs not found for reference: #/$defs/A"), {},
    ),
    "alternatives at the root": (
        with_tool(anyOf=[{"properties": {"a": {"type": "string"}}}, {"properties": {"b": {"type": "string"}}}]),
        has("anyOf"), moonshot("'root': when using anyOf, type should be defined in anyOf items instead of the parent schema"), {},
    ),
    "a schema that nothing fits": (
        with_tool(properties={"a": {"anyOf": [{"not": {}}, {"type": "string"}]}}), has('"not":'),
        no("Provider returned error", code=400, metadata={"raw": json.dumps({"error": {"message": NOT_UNDERSTOOD}})}), {},
    ),
    "a required property that is not defined": (
        with_tool(properties={"a": {"type": "array", "items": {"type": "object", "properties": {}, "required": ["codec"]}}}),
        has('"required":["codec"]') , moonshot("'properties.a.items.required': required property 'codec' is not defined in properties"), {},
    ),
    "a name that starts with a digit": (
        ww.Request("Hi", tools=[ww.Tool("21st", "", {})]), lambda body: not body["tools"][0]["function"]["name"][0].isalpha(), no("function name is invalid"), {},
    ),
    "a replayed status": (
        after_thinking(RESPONSES, {"type": "reasoning", "id": "rs_1", "status": "completed"}), has('"status"'),
        no("Unknown parameter: 'input[1].status'.", param="input[1].status", code="unknown_parameter"), {"dialect": RESPONSES},
    ),
    "adaptive thinking": (
        ww.Request("Hi", reasoning="high"), has("adaptive"), no("""'type' must be in ["enabled", "disabled", "auto"]"""),
        {"dialect": MESSAGES, "spec": "host/claude-sonnet-5"},
    ),
}  # fmt: skip


@pytest.mark.parametrize("report", REPORTS)
async def test_a_reported_refusal_is_mended_and_not_met_again(report):
    request, objects, refusal, settings = REPORTS[report]
    first, second = await Host((objects, refusal), **settings).sends(request, request)
    assert 2 <= first <= 4 and second == 1
