"""The library against the simulator: it keeps the known rules, and learns a made-up model's."""

import struct
from contextlib import suppress

import pytest

import warmwire as ww
from warmwire import testing

HI = [ww.User("Hi")]
STRING = {"type": "string"}
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1, 1)


def holding(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def with_tool(schema, name="run"):
    return {"tools": [ww.Tool(name, "Runs.", schema)]}


OFF = {"reasoning": "off"}
RUN = with_tool(holding())
TYPED = {"output_schema": holding()}
NULLABLES = holding(**{f"p{n}": {"anyOf": [STRING, {"type": "null"}]} for n in range(17)})
AFTER_A_RESULT = [*HI, ww.Assistant([ww.ToolCall("a", "run", {})]), ww.ToolResult("a", "ok"), *HI]


@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        ("openai/gpt-6-astra", OFF),
        ("openai/gpt-6.1-sol", OFF),
        ("openai/gpt-6.3", OFF),
        ("openai/gpt-6.2", {"reasoning": "minimal"}),
        ("openrouter/google/gemini-3.5-flash", OFF),
        ("openrouter/openai/gpt-oss-120b", OFF),
        ("openrouter/minimax/minimax-m2.7", OFF),
        ("openrouter/anthropic/claude-sonnet-5.5", OFF),
        ("openrouter/anthropic/claude-opus-5.5", OFF),
        ("groq/openai/gpt-oss-120b", OFF),
        ("zai/glm-5.3", OFF),
        ("minimax/MiniMax-M4", OFF),
        ("anthropic/claude-mythos-5", OFF),
        ("anthropic/claude-sonnet-5-5", OFF),
        ("anthropic/claude-opus-4-6", {"reasoning": "xhigh"}),
        ("ollama/llama3", {"reasoning": "xhigh"}),
        ("ollama/llama3", {"reasoning": "minimal"}),
        ("alibaba/qwen3.7-plus", TYPED),
        ("groq/openai/gpt-oss-120b", TYPED | RUN),
        ("mistral/mistral-medium-latest", TYPED | RUN),
        ("mistral/mistral-medium-latest", {"messages": AFTER_A_RESULT, **RUN}),
        ("anthropic/claude-sonnet-5", {"output_schema": NULLABLES}),
        ("openai/gpt-5.5", {"output_schema": holding(a={"type": "array"})}),
        ("openai/gpt-5.5", {"output_schema": holding(a=STRING | {"pattern": "(?!a)"})}),
        ("openai/gpt-5.5", {"output_schema": holding(a=STRING, b={"$ref": "#/properties/a"})}),
        ("openai/gpt-5.5", with_tool({"anyOf": [holding(a=STRING), holding(b=STRING)]})),
        ("openai/gpt-5.5", with_tool({"type": "object"})),
        ("openai/gpt-5.5", with_tool(holding(a={"type": "array"}))),
        ("deepseek/deepseek-v4-flash", with_tool({"anyOf": [holding(a=STRING)]})),
        ("anthropic/claude-sonnet-5", with_tool(holding(), "notes.list")),
        ("anthropic/claude-mythos-5-1", {"output_schema": NULLABLES}),
        ("anthropic/claude-haiku-4-5", {"messages": [*HI, ww.Assistant("It is ")]}),
        ("anthropic/claude-sonnet-5", {"messages": [ww.User([ww.Image(PNG, "image/jpeg")])]}),
    ],
)
async def test_the_first_request_is_not_refused(spec, fields):
    vendor = testing.SimulatedVendor()
    async with testing.connect(transport=vendor) as client:
        with suppress(ww.InvalidOutputError):  # The unscripted reply fits no schema.
            await client.provider(spec).execute(ww.Request(**{"messages": HI, **fields}))
    async with testing.SimulatedVendor().send(vendor.requests[0]) as response:
        assert response.status == 200, [chunk async for chunk in response.body]


def refusing(*choices):
    return testing.SimulatedModel(refuses=choices)


LIMITED = testing.SimulatedModel(max_tokens=2048)
ALWAYS_THINKS = testing.SimulatedModel(efforts=["low", "high"])
LONG = {"system": "Follow the house style. " * 300}


@pytest.mark.parametrize(
    ("spec", "model", "fields"),
    [
        ("anthropic/claude-sonnet-5", LIMITED, {}),
        ("deepseek/deepseek-v4-flash", LIMITED, {}),
        ("openai/gpt-5.5", LIMITED, {}),
        ("groq/llama-9", testing.SimulatedModel(tokens_per_minute=3000), {}),
        ("openai/gpt-7", testing.SimulatedModel(), OFF),
        ("anthropic/claude-sonnet-5", ALWAYS_THINKS, OFF),
        ("anthropic/claude-sonnet-5", ALWAYS_THINKS, {"reasoning": "xhigh"}),
        ("openrouter/anthropic/claude-sonnet-5", ALWAYS_THINKS, OFF),
        ("deepseek/deepseek-v4-flash", ALWAYS_THINKS, OFF),
        ("openai/gpt-5.5", refusing("summary"), {"reasoning": "low"}),
        ("anthropic/claude-sonnet-5", refusing("summary"), {"reasoning": "low"}),
        ("anthropic/claude-haiku-4-5", refusing("temperature"), {"temperature": 0.5}),
        ("openai/gpt-4.1", refusing("temperature"), {"temperature": 0.5}),
        ("openai/gpt-5.5", refusing("strict"), TYPED),
        ("anthropic/claude-sonnet-5", refusing("strict"), TYPED),
        ("mistral/mistral-medium-latest", refusing("strict"), TYPED),
        ("mistral/mistral-medium-latest", refusing("forced_tool"), TYPED | RUN),
        ("anthropic/claude-sonnet-5", refusing("forced_tool"), {"output_schema": NULLABLES}),
        ("anthropic/claude-sonnet-5", refusing("cache_marker"), LONG),
        ("openai/gpt-5.6", refusing("cache_marker"), LONG),
        ("alibaba/qwen3.7-plus", refusing("cache_marker"), LONG),
        ("openai/gpt-5.5", refusing("cache_key"), {}),
        ("deepseek/deepseek-v4-flash", refusing("stream_options"), {}),
    ],
)
async def test_a_made_up_refusal_is_mended_and_not_met_again(spec, model, fields):
    vendor, sends = testing.SimulatedVendor(models=[model]), []
    async with testing.connect(transport=vendor) as client:
        for _ in range(2):
            vendor.requests.clear()
            with suppress(ww.InvalidOutputError):
                async for _ in client.provider(spec).stream(
                    ww.Request(HI, session_id="s", **fields)
                ):
                    pass
            sends.append(len(vendor.requests))
    assert sends == [2, 1]
