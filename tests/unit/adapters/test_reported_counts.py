"""A reply's counts are read as the vendor means them, or are unknown."""

from decimal import Decimal

import pytest

import warmwire as ww
from tests.traffic import VENDORS, Canned, as_json, outcome, sse
from warmwire.domain.usage import count


def reply(vendor, read):
    """10,000 tokens in, if `read` is 9,000, and 5 out."""
    if vendor == "anthropic":
        usage = {"input_tokens": "1000", "cache_read_input_tokens": read, "output_tokens": "5"}
        return {"content": [], "usage": usage}
    if vendor == "openai":
        usage = {"input_tokens": "10000", "output_tokens": "5"}
        return {"output": [], "usage": usage | {"input_tokens_details": {"cached_tokens": read}}}
    if vendor == "gemini":
        usage = {"promptTokenCount": "10000", "candidatesTokenCount": "5"}
        usage["cachedContentTokenCount"] = read
        return {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}
    if vendor == "bedrock":
        usage = {"inputTokens": "1000", "cacheReadInputTokens": read, "outputTokens": "5"}
        return {"output": {"message": {"content": []}}, "usage": usage}
    usage = {"prompt_tokens": "10000", "prompt_cache_hit_tokens": read, "completion_tokens": "5"}
    return {"choices": [{"message": {}}], "usage": usage}


@pytest.mark.parametrize(
    ("value", "expected"),
    [("9000", 9000), (" 12.0 ", 12), ("0", 0), ("9" * 5000, 10**12), (float("nan"), None)]
    + [(garbage, None) for garbage in ("", "9k", "-1", "nan", "²", True, [1])],
)
def test_a_count_is_read_or_unknown(value, expected):
    assert count(value) == expected


@pytest.mark.parametrize("vendor", VENDORS)
async def test_counts_in_strings_are_read(vendor):
    result = await outcome(vendor, as_json(reply(vendor, "9000")))
    assert result.usage == ww.Usage(
        input_tokens=10_000,
        non_cached_input_tokens=1000,
        cache_read_input_tokens=9000,
        output_tokens=5,
    )
    assert result.cost > 0


@pytest.mark.parametrize("vendor", VENDORS)
async def test_a_cache_count_that_cannot_be_read_is_not_priced_as_plain_input(vendor):
    result = await outcome(vendor, as_json(reply(vendor, "lots")))
    assert (result.usage, result.cost) == (ww.Usage(output_tokens=5), None)


@pytest.mark.parametrize("repeats_counts", [True, False])
async def test_a_summarising_pass_is_billed_once_streamed_or_not(repeats_counts):
    first = {"input_tokens": 100, "cache_read_input_tokens": 55_096, "output_tokens": 83}
    answer = {"input_tokens": 181, "cache_read_input_tokens": 0, "output_tokens": 8}
    runs = {"iterations": [first | {"type": "compaction"}, answer | {"type": "message"}]}
    stream = sse(
        {"type": "message_start", "message": {"usage": first}},
        {"type": "message_delta", "usage": (answer if repeats_counts else {}) | runs},
        {"type": "message_stop"},
    )
    for canned in (Canned(stream), as_json({"content": [], "usage": answer | runs})):
        result = await outcome("anthropic", canned)
        assert (result.usage.input_tokens, result.cost) == (181, Decimal("0.0124912"))


@pytest.mark.parametrize(("reported", "billed"), [(1, 1), (0, 0), (None, 3)])
async def test_searches_are_billed_as_the_vendor_counts_them(reported, billed):
    response = {
        "output": [{"type": "web_search_call", "id": f"ws_{n}"} for n in range(3)],
        "usage": {"input_tokens": 1, "output_tokens": 0},
        "tool_usage": {"web_search": {"num_requests": reported}},
    }
    stream = sse({"type": "response.completed", "response": response})
    for canned in (Canned(stream), as_json(response)):
        fee = Decimal("0.01") * billed
        assert fee < (await outcome("openai", canned)).cost < fee + Decimal("0.0001")
