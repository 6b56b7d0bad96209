"""Counts and costs beyond the list price of one run."""

from decimal import Decimal

import pytest

import warmwire as ww
from tests.traffic import Canned, as_json, outcome, sse

CLAUDE = {"input_tokens": 1000, "output_tokens": 100}


def reply(vendor, usage=(), **fields):
    """A whole reply of 1,000 tokens in and 100 out."""
    usage = dict(usage)
    if vendor == "gemini":
        counts = {"promptTokenCount": 1000, "candidatesTokenCount": 100, **usage}
        return as_json({"candidates": [{"finishReason": "STOP"}], "usageMetadata": counts})
    if vendor == "bedrock":
        counts = {"inputTokens": 1000, "outputTokens": 100}
        return as_json({"output": {"message": {"content": []}}, "usage": counts, **fields})
    return as_json({"content": [], "output": [], "usage": CLAUDE | usage, **fields})


@pytest.mark.parametrize(
    ("vendor", "usage", "fields", "multiple"),
    [
        ("openai", {}, {"service_tier": "default"}, "1"),
        ("openai", {}, {"service_tier": "flex"}, "0.5"),
        ("openai", {}, {"service_tier": "priority"}, "2.5"),
        ("openai", {}, {"service_tier": "novel"}, None),
        ("anthropic", {"inference_geo": "global", "service_tier": "standard"}, {}, "1"),
        ("anthropic", {"inference_geo": "us"}, {}, "1.1"),
        ("anthropic", {"service_tier": "priority"}, {}, None),
        ("anthropic", {"speed": "fast"}, {}, None),
        ("anthropic", {"iterations": [{"type": "message", **CLAUDE}]}, {}, "1"),
        ("anthropic", {"iterations": [{"type": "compaction", **CLAUDE}]}, {}, "2"),
        ("gemini", {"trafficType": "ON_DEMAND_FLEX"}, {}, "0.5"),
        ("gemini", {"serviceTier": "priority"}, {}, "1.8"),
        ("bedrock", {}, {"serviceTier": {"type": "default"}}, "1"),
        ("bedrock", {}, {"performanceConfig": {"latency": "optimized"}}, None),
    ],
)
async def test_whatever_changes_the_bill_is_priced_or_unknown(vendor, usage, fields, multiple):
    standard = (await outcome(vendor, reply(vendor))).cost
    cost = (await outcome(vendor, reply(vendor, usage, **fields))).cost
    assert standard and cost == (multiple and standard * Decimal(multiple))


@pytest.mark.parametrize(
    ("vendor", "usage"),
    [
        ("anthropic", {"iterations": [{"type": "advisor", "model": "other", **CLAUDE}]}),
        ("minimax", {"server_tool_use": {"web_search_requests": 1}}),
    ],
)
async def test_an_extra_of_no_known_price_leaves_a_lower_bound(vendor, usage):
    standard = (await outcome(vendor, reply(vendor))).bill
    assert (await outcome(vendor, reply(vendor, usage))).bill == standard.at_least() != standard


async def test_the_tier_that_was_asked_for_counts_unless_the_reply_names_another():
    flex = ww.Request("Hi", extra_body={"service_tier": "flex"})
    served = await outcome("openai", reply("openai", service_tier="default"), flex)
    assert (await outcome("openai", reply("openai"), flex)).cost == served.cost / 2


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ({"input_tokens": 5000}, {"input_tokens": 0}),
        ({"input_tokens": 5000}, {"input_tokens": 0, "cache_read_input_tokens": 4000}),
        ({"input_tokens": 0}, {"input_tokens": 5000}),
        ({"input_tokens": 5000}, {"input_tokens": 0, "cache_read_input_tokens": 5000}),
        ({"input_tokens": 5000}, {"input_tokens": 0, "cache_read_input_tokens": 0}),
        ({"input_tokens": 1, "cache_read_input_tokens": 4999}, {"cache_read_input_tokens": 0}),
    ],
)
async def test_a_zero_in_one_event_does_not_erase_a_count_in_another(opening, closing):
    events = sse(
        {"type": "message_start", "message": {"usage": opening}},
        {"type": "message_delta", "usage": closing | {"output_tokens": 1}},
        {"type": "message_stop"},
    )
    assert (await outcome("anthropic", Canned(events))).usage.input_tokens == 5000


async def test_chat_and_gemini_keep_their_counts_through_a_later_zero():
    chat = sse(*({"choices": [], "usage": {"prompt_tokens": n}} for n in (5000, 0)), "[DONE]")
    counts = ({"promptTokenCount": n, "totalTokenCount": n} for n in (5000, 0))
    stop = {"candidates": [{"finishReason": "MAX_TOKENS"}]}
    gemini = sse(*({"usageMetadata": usage} for usage in counts), stop)
    for vendor, body in (("deepseek", chat), ("gemini", gemini)):
        assert (await outcome(vendor, Canned(body))).usage.input_tokens == 5000


async def test_a_bill_in_ticks_is_taken_as_it_is():
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "cost_in_usd_ticks": 1_497_500}
    result = await outcome("xai", Canned(sse({"choices": [], "usage": usage}, "[DONE]")))
    assert result.cost == Decimal("0.00014975")


@pytest.mark.parametrize(("model", "read"), [("google/gemini-3.5-flash", 0), ("qwen/qwen3", 2000)])
async def test_a_write_counts_once_where_the_host_also_reports_it_as_a_read(model, read):
    details = {"cached_tokens": 2000, "cache_write_tokens": 2000}
    event = {"choices": [], "usage": {"prompt_tokens": 9000, "prompt_tokens_details": details}}
    usage = (await outcome(f"openrouter/{model}", Canned(sse(event, "[DONE]")))).usage
    assert (usage.cache_read_input_tokens, usage.cache_write_input_tokens) == (read, 2000)
