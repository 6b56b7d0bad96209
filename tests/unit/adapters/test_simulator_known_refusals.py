"""Refusals of particular models and hosts, each beside the nearest request that passes."""

import base64
import struct

import pytest

from tests.unit.adapters.test_simulator_rejections import chat_call, chat_result
from tests.unit.adapters.test_simulator_support import (
    assistant,
    chat,
    messages,
    post,
    responses,
    user,
)
from warmwire.adapters.simulator import SimulatedVendor

HI = user("Hi")
STRING = {"type": "string"}
OFF = {"thinking": {"type": "disabled"}}
TOOL = {"type": "function", "function": {"name": "run"}}
JSON = {"response_format": {"type": "json_object"}}


def closed(count=1, field=STRING, required=True):
    properties = {f"p{number}": field for number in range(count)}
    names = list(properties) if required else []
    return {
        "type": "object",
        "properties": properties,
        "required": names,
        "additionalProperties": False,
    }


def claude_output(*shape, **options):
    schema = closed(*shape, **options)
    return messages(output_config={"format": {"type": "json_schema", "schema": schema}})


def strict_output(field):
    return responses(text={"format": {"strict": True, "schema": closed(1, field)}})


def function(parameters):
    return responses(tools=[{"type": "function", "name": "run", "parameters": parameters}])


def deepseek_function(parameters):
    tool = {"function": {"name": "run", "parameters": parameters}}
    return chat(tools=[tool], model="deepseek-v4-flash")


def png(width, media_type="image/png"):
    head = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, 1)
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(head).decode()}
    return messages(user({"type": "image", "source": source}))


def effort(level, model):
    return responses(reasoning={"effort": level}, model=model)


def forced(model):
    tool = {"name": "run", "input_schema": closed()}
    return messages(tools=[tool], tool_choice={"type": "any"}, model=model)


QWEN = {"model": "qwen3.7-plus", "tools": [TOOL], "tool_choice": "required"}
NULLABLE = {"anyOf": [STRING, {"type": "null"}]}

BY_MODEL = [
    ("'none' is not supported", effort("none", "gpt-6-astra"), effort("low", "gpt-6-astra")),
    ("'none' is not supported", effort("none", "gpt-6.3"), effort("none", "gpt-5.6")),
    (
        "Reasoning is mandatory",
        chat(reasoning={"enabled": False}, model="openai/gpt-oss-120b"),
        chat(reasoning={"effort": "low"}, model="openai/gpt-oss-120b"),
    ),
    ("'disabled' is not", messages(model="glm-5.3", **OFF), messages(model="glm-5.2", **OFF)),
    ("'disabled' is not", messages(model="MiniMax-M4", **OFF), messages(model="MiniMax-M3", **OFF)),
    ("'disabled' is not", messages(model="claude-mythos-5", **OFF), messages(**OFF)),
    (
        "Supported levels: high, low, max, medium.",
        messages(output_config={"effort": "xhigh"}, model="claude-opus-4-6"),
        messages(output_config={"effort": "xhigh"}, model="claude-opus-4-7"),
    ),
    ("thinking mode", chat(**QWEN), chat(enable_thinking=False, **QWEN)),
    ("forcing tool use", forced("claude-mythos-5-1"), forced("claude-mythos-5")),
    ("union types (17)", claude_output(17, NULLABLE), claude_output(16, NULLABLE)),
    ("optional", claude_output(25, required=False), claude_output(24, required=False)),
    ("lookaround", strict_output({"pattern": "(?!a)"}), strict_output({"pattern": "(?:a)"})),
    ("missing items", strict_output({"type": "array"}), strict_output(STRING)),
    ("reference", strict_output({"$ref": "#/properties/a"}), strict_output({"$ref": "#/$defs/a"})),
    ("top level", function({"anyOf": [closed()]}), function(closed(1, NULLABLE))),
    ("top level", deepseek_function({"anyOf": []}), deepseek_function({"type": "object"})),
    ("missing properties", function({"type": "object"}), function(closed(0))),
    (
        "missing items",
        function(closed(1, {"type": "array"})),
        function(closed(1, {"type": "array", "items": {}})),
    ),
    (
        "trailing whitespace",
        messages(HI, assistant("It is "), model="claude-haiku-4-5"),
        messages(HI, assistant("It is"), model="claude-haiku-4-5"),
    ),
    ("does not match", png(1, "image/jpeg"), png(1)),
    ("messages.0.content.0.image", png(8001), png(8000)),
]


@pytest.mark.parametrize(("words", "refused", "accepted"), BY_MODEL)
async def test_a_model_refuses_what_the_real_one_does(words, refused, accepted):
    answer = await post(SimulatedVendor(), refused)
    assert answer.status == 400 and words in answer.json["error"]["message"]
    assert (await post(SimulatedVendor(), accepted)).status == 200


@pytest.mark.parametrize(
    ("host", "call"),
    [
        ("api.groq.com", chat(tools=[TOOL], model="llama-3.3-70b", **JSON)),
        ("api.mistral.ai", chat(tools=[TOOL], model="mistral-large", **JSON)),
        ("api.mistral.ai", chat(HI, chat_call(), chat_result(), HI, model="mistral-large")),
        ("api.x.ai", chat(user({"type": "file"}), model="grok-4")),
        ("127.0.0.1:11434", chat(reasoning_effort="xhigh", model="llama3")),
    ],
)
async def test_a_hosts_own_rule_holds_only_there(host, call):
    assert (await post(SimulatedVendor(), call, host=host)).status == 400
    assert (await post(SimulatedVendor(), call)).status == 200


@pytest.mark.parametrize(
    ("call", "param", "code"),
    [
        (effort("none", "gpt-6.2"), "reasoning.effort", "unsupported_value"),
        (strict_output({"type": "array"}), "text.format.schema", "invalid_json_schema"),
        (function({"type": "object"}), "tools[0].parameters", "invalid_function_parameters"),
        (responses(tools=[{"type": "function", "name": "a.b"}]), "tools[0].name", "invalid_value"),
        (responses(temperature=0.5), "temperature", None),
        (chat(max_tokens=100), "max_tokens", "unsupported_parameter"),
    ],
)
async def test_an_openai_error_has_its_param_and_code(call, param, code):
    error = (await post(SimulatedVendor(), call)).json["error"]
    assert (error["param"], error["code"]) == (param, code)
