"""`stop`, `top_p`, `seed`, `parallel_tool_calls`, strict tools and one vendor's extra fields."""

import json
from dataclasses import replace

import pytest

import warmwire as ww
from tests.traffic import READ, body_of, find, prepared
from warmwire import testing

OPTIONS = {"stop": "END", "top_p": 0.5, "seed": 7, "parallel_tool_calls": False}


@pytest.mark.parametrize(
    ("spec", "sent", "left_out"),
    [
        (
            "anthropic/claude-haiku-4-5",
            {"stop_sequences": ["END"], "top_p": 0.5, "disable_parallel_tool_use": True},
            ["seed"],
        ),
        ("anthropic/claude-sonnet-5", {"stop_sequences": ["END"]}, ["top_p", "seed"]),
        ("openai/gpt-4.1", {"top_p": 0.5, "parallel_tool_calls": False}, ["stop", "seed"]),
        ("llamacpp/any", OPTIONS | {"stop": ["END"]}, []),
        ("mistral", {"random_seed": 7}, []),
        ("gemini", {"stopSequences": ["END"], "topP": 0.5, "seed": 7}, ["parallel_tool_calls"]),
        (
            "bedrock/amazon.nova-pro-v1:0",
            {"stopSequences": ["END"], "topP": 0.5},
            ["seed", "parallel_tool_calls"],
        ),
    ],
)
async def test_each_option_is_sent_in_the_dialects_words_or_reported(spec, sent, left_out):
    request = await prepared(spec, tools=[READ], **OPTIONS)
    body = json.loads(request.body)
    assert {name: find(body, name)[0][name] for name in sent} == sent
    assert [repair.path for repair in request.repairs] == [f"settings.{n}" for n in left_out]
    assert not any(find(body, name) for name in left_out)


@pytest.mark.parametrize("spec", ["anthropic", "openai", "llamacpp/any", "bedrock"])
async def test_a_strict_tool_is_sent_strict_with_a_closed_schema(spec):
    tool = replace(READ, parameters=READ.parameters | {"required": ["path"]}, strict=True)
    body = await body_of(spec, tools=[tool])
    assert [found["strict"] for found in find(body, "strict")] == [True]
    assert [found["additionalProperties"] for found in find(body, "properties")] == [False]


async def test_strictness_that_a_model_lacks_is_reported():
    request = await prepared("anthropic/claude-3-haiku", tools=[replace(READ, strict=True)])
    assert b"strict" not in request.body and [r.kind for r in request.repairs] == ["tool_schema"]


async def test_extra_fields_reach_only_their_own_vendor():
    vendor = testing.SimulatedVendor([testing.Fault("quota")])
    own = {"anthropic": {"metadata": {"user_id": "a"}}, "openai": {"metadata": {"team": "b"}}}
    async with testing.connect(transport=vendor) as client:
        request = ww.Request("Hi", vendor_extra_body=own)
        await client.provider("anthropic", fallback=["openai"]).execute(request)
    sent = [json.loads(request.body)["metadata"] for request in vendor.requests]
    assert sent == [{"user_id": "a"}, {"team": "b"}]


@pytest.mark.parametrize(
    "mistake",
    [{"top_p": 2}, {"stop": [""]}, {"stop": [1]}, {"seed": "7"}, {"tier": "cheap"}],
)
def test_a_bad_option_is_named_at_once(mistake):
    with pytest.raises((TypeError, ValueError), match=next(iter(mistake))):
        ww.Request("Hi", **mistake)


async def test_a_misspelt_vendor_of_extra_fields_is_named():
    with pytest.raises(ww.ConfigError, match=r"antropic.*anthropic"):
        await prepared("openai", vendor_extra_body={"antropic": {}})
