"""Token counts are found wherever they stand, and read by their shape."""

import pytest

import warmwire as ww
from tests.traffic import Canned, as_json, chat_delta, outcome, sse

COUNTS = {"prompt_tokens": 1000, "completion_tokens": 50}
CACHE = {"cache_read_input_tokens": 300, "cache_creation_input_tokens": 100}
USAGE = ww.Usage(
    input_tokens=1000,
    non_cached_input_tokens=600,
    cache_read_input_tokens=300,
    cache_write_input_tokens=100,
    output_tokens=50,
)


def choice(**fields):
    return {"choices": [{"index": 0, "delta": {}, **fields}]}


@pytest.mark.parametrize(
    "event",
    [
        choice(usage=COUNTS),
        choice(usage=COUNTS, finish_reason="stop"),
        choice(usage=COUNTS, delta={"content": "!"}),
        choice(delta={"content": "!", "usage": COUNTS}),
        choice(usage=COUNTS) | {"usage": {"prompt_tokens": 0, "completion_tokens": 0}},
        choice() | {"x_host": {"usage": COUNTS}},
        choice() | {"usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 50}},
        {"metrics": {"inputTokenCount": 1000, "outputTokenCount": 50}},
        {"usage": {"tokens": {"input_tokens": 1000, "output_tokens": 50}}},
    ],
)
async def test_counts_are_found_wherever_a_chat_stream_has_them(event):
    usage = (
        await outcome("deepseek", Canned(sse(chat_delta(content="Hi"), event, "[DONE]")))
    ).usage
    assert (usage.input_tokens, usage.output_tokens) == (1000, 50)


async def test_what_the_model_wrote_and_what_a_tool_used_are_not_counts():
    call = {"id": "a", "function": {"name": "count", "arguments": COUNTS}}
    chat = {"choices": [{"message": {"tool_calls": [call]}}]}
    messages = {"content": [{"type": "tool_use", "id": "a", "name": "count", "input": COUNTS}]}
    responses = {"output": [], "tool_usage": {"image_gen": {"input_tokens": 9}}}
    for vendor, body in (("deepseek", chat), ("anthropic", messages), ("openai", responses)):
        assert (await outcome(vendor, as_json(body))).usage == ww.Usage()


@pytest.mark.parametrize("vendor", ["deepseek", "openai", "anthropic"])
@pytest.mark.parametrize(
    "counts",
    [
        COUNTS | CACHE,
        COUNTS | CACHE | {"total_tokens": 1050},
        COUNTS | CACHE | {"prompt_tokens_details": {"cached_tokens": 0}},
        COUNTS | CACHE | {"prompt_tokens": 600, "total_tokens": 1050},
        COUNTS | CACHE | {"input_tokens": 600},
        CACHE | {"input_tokens": 600, "output_tokens": 50},
        CACHE | {"input_tokens": 600, "output_tokens": 50, "prompt_tokens": 0},
        {"inputTokens": 600, "outputTokens": 50, "cacheReadInputTokens": 300}
        | {"cacheWriteInputTokens": 100},
        {"input_tokens": 1000, "output_tokens": 50}
        | {"input_tokens_details": {"cached_tokens": 300, "cache_write_tokens": 100}},
    ],
)
async def test_any_formats_counts_add_up_in_any_other(vendor, counts):
    body = {"choices": [{"message": {}}], "content": [], "output": [], "usage": counts}
    assert (await outcome(vendor, as_json(body))).usage == USAGE


async def test_cached_tokens_that_cannot_be_within_the_prompt_are_on_top_of_it():
    body = {"choices": [{"message": {}}], "usage": COUNTS | CACHE | {"prompt_tokens": 3}}
    usage = (await outcome("deepseek", as_json(body))).usage
    assert (usage.input_tokens, usage.non_cached_input_tokens) == (403, 3)


@pytest.mark.parametrize("details", [{}, {"upstream_inference_cost": None}])
async def test_a_gateways_fee_alone_does_not_make_a_call_on_ones_own_key_free(details):
    usage = COUNTS | {"cost": 0, "is_byok": True, "cost_details": details}
    priced = {"openrouter": {"models": {"x/m": {"prices": {"input": 1, "output": 0}}}}}
    reply = as_json({"choices": [{"message": {}}], "usage": usage})
    assert str((await outcome("openrouter/x/m", reply, vendors=priced)).bill) == "at least $0.0010"
    assert str((await outcome("openrouter/x/m", reply)).bill) == "unknown"
