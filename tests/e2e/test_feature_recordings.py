"""Real traffic with web search, compaction and added tools, decoded through the public API."""

import json
import re
from decimal import Decimal

import pytest

from conftest import SHARED
from tests.traffic import Canned, as_json, outcome

FOLDER = SHARED / "feature-recordings"
VENDOR_BY_URL = {
    "/messages$": "anthropic",
    "/responses$": "openai",
    "/chat/completions$": "openrouter",
    "enerateContent$": "gemini",
    "/converse(-stream)?$": "bedrock",
}
# With tokens free, a cost is nothing but fees.
FREE = {"input": 0, "output": 0}


async def replies_in(name, *, size=None, prices=FREE):
    """The result of each exchange in a recording that asked a model for a reply, and got one."""
    results = []
    for exchange in json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))["exchanges"]:
        url, response = exchange["url"].partition("?")[0], exchange["response"]
        vendor = next((v for path, v in VENDOR_BY_URL.items() if re.search(path, url)), None)
        if vendor and response["status"] == 200:
            model = exchange["request"].get("model") or re.search("/models?/([^:/]+)", url)[1]
            headers = {"content-type": response["content_type"]}
            canned = Canned(response["body"].encode(), headers=headers, size=size)
            priced = {vendor: {"models": {model: {"prices": prices}}}}
            results.append(await outcome(f"{vendor}/{model}", canned, vendors=priced))
    return results


@pytest.mark.long
async def test_every_recorded_reply_decodes_alike_however_it_is_split(shared):
    names = [f"{path.parent.name}/{path.stem}" for path in FOLDER.glob("*/*.json")]
    results = [result for name in names for result in await replies_in(name)]
    assert results and all(result.usage.input_tokens for result in results)
    assert results == [result for name in names for result in await replies_in(name, size=97)]


@pytest.mark.parametrize(
    ("name", "host", "fee"),
    [
        ("anthropic-web-search-tool", "accuweather.com", "0.01"),
        ("anthropic-web-search-tool-stream", "abcnews.go.com", "0.02"),
        ("openai-include-raw-annotations-non-streaming", "britannica.com", "0.01"),
        ("openai-include-raw-annotations-streaming", "britannica.com", "0.02"),
        ("google-model-web-search-tool", "google.com", "0.035"),
        ("google-model-web-search-tool-stream", "google.com", "0.035"),
    ],
)
async def test_a_search_gives_citations_and_costs_its_fee(shared, name, host, fee):
    result, *_ = await replies_in(f"web-search/{name}")
    assert any(host in citation.url for citation in result.citations)
    assert result.citations[0].title and result.citations[0].text
    assert "anthropic" in name or all(cited.text in result.text for cited in result.citations)
    assert result.cost == Decimal(fee)


async def test_a_search_that_spans_two_replies_is_charged_once(shared):
    results = await replies_in("web-search/function-tools-with-builtin-tools")
    assert sum(result.cost for result in results) == Decimal("0.014")


async def test_a_paused_turn_says_so_and_each_part_is_billed(shared):
    results = await replies_in("web-search/pause-turn-web-search-vcr")
    assert [(result.stop_reason, result.cost) for result in results] == [
        ("paused", Decimal("0.10")),
        ("stop", Decimal("0.05")),
    ]


async def test_a_compaction_is_paid_for(shared):
    prices = {"input": 3, "output": 15, "cache_write": 3.75}
    (result,) = await replies_in("faults/anthropic-compaction-usage-with-cache", prices=prices)
    assert (result.usage.input_tokens, round(result.cost, 4)) == (229, Decimal("0.2096"))


async def test_a_write_that_is_also_reported_as_a_read_is_a_write(shared):
    results = await replies_in("faults/openrouter-cache-instructions-gemini-real-api")
    counts = [(r.usage.cache_read_input_tokens, r.usage.cache_write_input_tokens) for r in results]
    assert counts == [(0, 2161), (2161, 0)]


async def test_a_call_keeps_its_namespace():
    call = {"type": "function_call", "call_id": "t", "name": "fx", "namespace": "fx"}
    result = await outcome("openai", as_json({"output": [call]}))
    assert result.tool_calls[0].state == {"namespace": "fx"}


async def test_bedrock_gives_the_text_inside_a_cited_block():
    page = {"location": {"web": {"url": "https://a.example"}}, "sourceContent": [{"text": "Blue"}]}
    cited = {"content": [{"text": "It is "}, {"text": "blue"}], "citations": [page, {"title": "a"}]}
    body = {"output": {"message": {"content": [{"citationsContent": cited}, {"text": "."}]}}}
    result = await outcome("bedrock", as_json(body))
    assert result.text == "It is blue."
    assert [(c.url, c.text) for c in result.citations] == [("https://a.example", "Blue")]


async def test_a_streamed_compaction_is_paid_for_once(shared):
    prices = {"input": 2, "output": 10, "cache_read": "0.2"}
    name = "context/anthropic-compaction-usage-with-cache-streaming"
    (result,) = await replies_in(name, prices=prices)
    assert (result.usage.input_tokens, result.cost) == (181, Decimal("0.0124912"))
