"""Tiers, regions, fees and cache prices: each is right, or the bill does not look whole."""

from decimal import Decimal

import pytest

import warmwire as ww
from tests.traffic import Tape, as_json
from warmwire import testing

DOLLAR_A_MILLION = ww.Prices(input=Decimal(1), output=Decimal(1))
MILLION = 10**6


async def bill_of(spec, usage=(), *, vendor=(), prices=DOLLAR_A_MILLION, asked=(), **fields):
    """The bill for a reply that every dialect reads as a million tokens in: $1 at list price."""
    name, usage = spec.partition("/")[0], dict(usage)
    counts = {"input_tokens": MILLION, "prompt_tokens": MILLION, "inputTokens": MILLION}
    counts |= {"output_tokens": 0, "completion_tokens": 0, "outputTokens": 0}
    said = {"parts": [{"text": "Hi"}]}
    reply = {
        "content": [],
        "output": {"message": {"content": []}} if name == "bedrock" else [],
        "choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}],
        "candidates": [{"finishReason": "STOP", "content": said, **fields.pop("candidate", {})}],
        "usage": counts | usage,
        "usageMetadata": {"promptTokenCount": MILLION, "candidatesTokenCount": 0, **usage},
        **fields,
    }
    place = {"project": "p"} if name == "vertex" else {}
    settings = ww.Settings(vendors={name: place | dict(vendor)})
    catalog = testing.FakeCatalog({spec: ww.ModelFacts(prices=prices)})
    tape = Tape(as_json(reply))
    async with testing.connect(settings, transport=tape, catalog=catalog) as client:
        return str((await client.provider(spec).execute(ww.Request("Hi", **dict(asked)))).bill)


@pytest.mark.parametrize(
    ("spec", "usage", "fields", "bill"),
    [
        ("anthropic/claude-opus-5", {"speed": "fast"}, {}, "$2.00"),
        ("anthropic/claude-opus-5-5", {"speed": "fast"}, {}, "$2.00"),
        ("anthropic/claude-fable-5-2", {"speed": "fast"}, {}, "$2.00"),
        ("anthropic/claude-opus-4-6", {"speed": "fast"}, {}, "$6.00"),
        ("anthropic/claude-opus-5", {"speed": "fast", "inference_geo": "us"}, {}, "$2.20"),
        ("anthropic/claude-opus-5", {"service_tier": "fast"}, {}, "unknown"),
        ("anthropic/claude-opus-5", {"inference_geo": "eu"}, {}, "unknown"),
        ("anthropic/claude-unheard-of", {"speed": "fast"}, {}, "unknown"),
        ("openai/gpt-5.6", {}, {"service_tier": "priority"}, "$2.00"),
        ("openai/gpt-5.6-terra", {}, {"service_tier": "fast"}, "$2.00"),
        ("openai/gpt-6.2-sol", {}, {"service_tier": "priority"}, "$2.00"),
        ("openai/gpt-6.2-astra", {}, {"service_tier": "fast"}, "$2.00"),
        ("openai/gpt-5-mini", {}, {"service_tier": "priority"}, "$1.80"),
        ("openai/gpt-6.2-sol", {}, {"service_tier": "flex"}, "unknown"),
        ("openai/gpt-5.5", {}, {"service_tier": "scale"}, "unknown"),
        ("gemini/gemini-3.8-flash", {"serviceTier": "priority"}, {}, "$1.80"),
        ("vertex/gemini-4-neon", {"trafficType": "ON_DEMAND_FLEX"}, {}, "$0.5000"),
        ("vertex/gemini-3.8-flash", {"trafficType": "PROVISIONED_THROUGHPUT"}, {}, "unknown"),
        ("bedrock/amazon.nova-pro-v1:0", {}, {"serviceTier": {"type": "flex"}}, "$0.5000"),
        ("bedrock/amazon.nova-pro-v1:0", {}, {"serviceTier": {"type": "reserved"}}, "unknown"),
        ("groq/any", {}, {"service_tier": "flex"}, "$1.00"),
    ],
)
async def test_a_tier_or_speed_has_its_own_price_or_none(spec, usage, fields, bill):
    assert await bill_of(spec, usage, **fields) == bill


@pytest.mark.parametrize(
    ("spec", "vendor", "bill"),
    [
        ("vertex/claude-sonnet-5", {"region": "global"}, "$1.00"),
        ("vertex/claude-sonnet-5", {"region": "us-east5"}, "$1.10"),
        ("vertex/claude-haiku-4-5@20251001", {"region": "eu"}, "$1.10"),
        ("vertex/claude-sonnet-4@20250514", {"region": "us-east5"}, "$1.00"),
        ("vertex/gemini-2.5-pro", {"region": "us-central1"}, "$1.00"),
        ("vertex/gemini-3.8-flash", {"region": "eu"}, "unknown"),
        ("openai/gpt-5.5", {"base_url": "https://eu.api.openai.com/v1"}, "unknown"),
        (
            "vertex/claude-sonnet-5",
            {"region": "eu", "models": {"claude-sonnet-5": {"prices": {"input": 3, "output": 3}}}},
            "$3.00",
        ),
    ],
)
async def test_a_region_has_its_own_price_or_none(spec, vendor, bill):
    assert await bill_of(spec, vendor=vendor) == bill


def ran(kind):
    return {"output": [{"type": kind, "id": "x", "status": "completed"}]}


def used(name):
    return {"content": [{"type": "server_tool_use", "id": "x", "name": name, "input": {}}]}


def extra(**body):
    return {"asked": {"extra_body": body}}


SEARCHED = {"candidate": {"groundingMetadata": {"webSearchQueries": list("abcde")}}}


@pytest.mark.parametrize(
    ("spec", "fields", "bill"),
    [
        ("openai/gpt-5.5", ran("web_search_call"), "$1.01"),
        ("openai/gpt-unheard-of", ran("web_search_call"), "$1.01"),
        ("gemini/gemini-3.5-flash", SEARCHED, "$1.07"),
        ("gemini/gemini-2.5-pro", SEARCHED, "$1.04"),
        ("gemini/gemini-unheard-of", SEARCHED, "at least $1.00"),
        ("openai/gpt-5.5", ran("file_search_call"), "at least $1.00"),
        ("openai/gpt-5.5", ran("code_interpreter_call"), "at least $1.00"),
        ("openai/gpt-5.5", ran("image_generation_call"), "at least $1.00"),
        ("openai/gpt-5.5", ran("mcp_call"), "$1.00"),
        ("openai/gpt-5.5", extra(tools=[{"type": "file_search"}]), "$1.00"),
        ("anthropic/claude-sonnet-5", used("bash_code_execution"), "at least $1.00"),
        ("anthropic/claude-sonnet-5", used("web_fetch"), "$1.00"),
        ("gemini/gemini-3.5-flash", extra(tools=[{"googleMaps": {}}]), "at least $1.00"),
        ("gemini/gemini-3.5-flash", extra(tools=[{"url_context": {}}]), "$1.00"),
        ("alibaba/qwen", extra(enable_search=True), "at least $1.00"),
        ("alibaba/qwen", extra(enable_search=False), "$1.00"),
        ("groq/any", extra(tools=[{"type": "browser_search"}]), "at least $1.00"),
        ("groq/any", extra(tools=[{"type": "function", "function": {"name": "f"}}]), "$1.00"),
    ],
)
async def test_the_fee_of_a_vendors_tool_is_added_or_the_bill_is_a_lower_bound(spec, fields, bill):
    assert await bill_of(spec, **fields) == bill


READ = {"prompt_tokens_details": {"cached_tokens": MILLION}}
WRITTEN = {"input_tokens": 0, "cache_creation_input_tokens": MILLION}
DECLARED = {"models": {"m": {"prices": {"input": 1, "output": 1}}}}


@pytest.mark.parametrize(
    ("spec", "usage", "options", "bill"),
    [
        ("xai/m", READ, {}, "unknown"),
        ("xai/m", READ, {"vendor": DECLARED}, "$1.00"),
        ("xai/m", READ, {"prices": ww.Prices(input=Decimal(0), output=Decimal(0))}, "$0.0000"),
        ("mistral/m", READ, {}, "$0.1000"),
        ("anthropic/claude-new", WRITTEN, {}, "unknown"),
        ("anthropic/claude-new", WRITTEN, {"asked": {"cache": "long"}}, "$2.00"),
        ("zai/m", WRITTEN, {}, "$1.00"),
        ("alibaba/m", READ, {"asked": {"session_id": "s"}}, "$0.1000"),
        ("alibaba/m", READ, {"asked": {"cache": "off"}}, "$0.2000"),
    ],
)
async def test_cached_tokens_have_their_own_price_or_none(spec, usage, options, bill):
    assert await bill_of(spec, usage, **options) == bill
