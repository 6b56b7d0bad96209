import json
from typing import Any

import pytest
from pydantic import BaseModel, Field

import warmwire as ww
from tests.traffic import READ, body_of, find
from warmwire import testing


class City(BaseModel):
    name: str
    people: int = Field(ge=0)


class Tree(BaseModel):
    children: list["Tree"]


OSLO = {"name": "Oslo", "people": 7}


async def ask(spec, reply, schema=City, **options):
    async with testing.connect(transport=testing.SimulatedVendor([reply])) as client:
        stream = client.provider(spec).stream(ww.Request("Hi", output_schema=schema, **options))
        deltas = [chunk.text async for chunk in stream if isinstance(chunk, ww.TextDelta)]
    assert "".join(deltas) == stream.result.text
    return stream.result


@pytest.mark.parametrize(
    ("vendor", "key"),
    [
        ("anthropic", "format"),
        ("openai", "format"),
        ("xai", "response_format"),
        ("gemini", "responseJsonSchema"),
        ("bedrock", "textFormat"),
    ],
)
async def test_each_dialect_uses_its_native_mechanism(vendor, key):
    body = await body_of(vendor, output_schema=City)
    assert "people" in json.dumps(find(body, key)[0][key]) and not find(body, "tools")


@pytest.mark.parametrize("vendor", ["anthropic", "openai", "xai"])
async def test_the_output_is_the_validated_value(vendor):
    assert (await ask(vendor, json.dumps(OSLO))).output == City(**OSLO)
    assert (await ask(vendor, json.dumps(OSLO), City.model_json_schema())).output == OSLO
    numbers = {"type": "array", "items": {"type": "integer"}}
    assert (await ask(vendor, '{"value": [1]}', numbers)).output == [1]


@pytest.mark.parametrize(
    ("spec", "schema", "value"),
    [
        ("deepseek", City, OSLO),
        ("minimax", City, OSLO),
        ("anthropic", Tree, {"children": [{"children": []}]}),
    ],
)
async def test_a_forced_tool_stands_in_and_never_shows_as_a_call(spec, schema, value):
    assert "final_output" in json.dumps((await body_of(spec, output_schema=schema))["tool_choice"])
    result = await ask(spec, ["[1] Here:", ww.ToolCall("t", "final_output", value)], schema)
    assert (result.output, result.tool_calls, result.stop_reason) == (schema(**value), [], "stop")


async def test_a_turn_that_calls_a_real_tool_has_no_output_yet():
    result = await ask("deepseek", ww.ToolCall("t", "read", {}), tools=[READ])
    assert (result.output, result.stop_reason) == (None, "tool_use")


@pytest.mark.parametrize("schema", [City, City.model_json_schema()])
@pytest.mark.parametrize(
    ("text", "named"), [("Sorry", "not JSON"), ('{"name":"O","people":-1}', "people")]
)
async def test_a_reply_that_does_not_fit_raises_with_its_text(schema, text, named):
    with pytest.raises(ww.InvalidOutputError, match=named) as caught:
        await ask("anthropic", text, schema)
    assert (caught.value.text, caught.value.retryable) == (text, False)


async def test_a_bad_schema_is_refused_and_a_remote_reference_is_not_fetched():
    with pytest.raises(ww.InvalidRequestError, match="not a valid JSON Schema"):
        await body_of("openai", output_schema={"type": "thing"})
    with pytest.raises(ww.InvalidOutputError, match="not local"):
        await ask("xai", "{}", {"type": "object", "$ref": "http://127.0.0.1:1/schema"})


async def test_a_tools_parameters_may_be_a_model():
    body = await body_of("anthropic", tools=[ww.Tool("visit", "", City)])
    assert body["tools"][0]["input_schema"] == City.model_json_schema()


async def test_what_a_vendor_cannot_enforce_is_told_or_sent_unenforced():
    class Trip(BaseModel):
        to: City = Field(description="Where")

    class Loose(BaseModel):
        value: Any

    for vendor in ("anthropic", "openai"):
        body = await body_of(vendor, output_schema=Trip)
        assert [set(node) for node in find(body, "$ref")] == [{"$ref"}]
        assert "Where" in json.dumps(body) and "minimum" in json.dumps(body)
        assert bool(find(body, "minimum")) == (vendor == "openai")
    assert (await body_of("openai", output_schema=Loose))["text"]["format"]["strict"] is False
    with pytest.raises(ww.InvalidRequestError, match="final_output"):
        await body_of("deepseek", output_schema=City, tools=[ww.Tool("final_output", "", {})])


async def test_references_follow_a_schema_into_its_box():
    schema = {
        "type": "array",
        "items": {"anyOf": [{"$ref": "#"}, {"$ref": "#/$defs/N"}]},
        "$defs": {"N": {"type": "null"}},
    }
    body = await body_of("gemini", output_schema=schema)
    assert [node["$ref"] for node in find(body, "$ref")] == ["#/properties/value", "#/$defs/N"]


@pytest.mark.parametrize(
    ("schema", "args", "value"),
    [
        (Tree, {"children": "[]"}, Tree(children=[])),
        ({"type": "integer"}, {"value": "3"}, 3),
    ],
)
async def test_output_is_mended_for_a_vendor_that_stringifies_arguments(schema, args, value):
    vendor = testing.SimulatedVendor([ww.ToolCall("t", "final_output", args)] * 2)
    request = ww.Request("Hi", output_schema=schema)
    async with testing.connect(transport=vendor) as client:
        assert (await client.provider("minimax").execute(request)).output == value
        with pytest.raises(ww.InvalidOutputError):
            await client.provider("zai").execute(request)
