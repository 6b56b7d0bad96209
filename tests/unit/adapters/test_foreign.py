"""Requests that other clients wrote: whom they are for, and what their cache depends on."""

import copy
import json
from itertools import pairwise

import pytest

from warmwire import InvalidRequestError
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.foreign.requests import (
    dialect_at,
    foreign_request,
    model_in,
    vendor_at,
)
from warmwire.adapters.codec.response.decoding import decode
from warmwire.adapters.codec.target import target_for
from warmwire.adapters.codec.vendors import VENDORS
from warmwire.domain.cache.fingerprint import compare, fingerprint

MESSAGES = "https://api.anthropic.com/v1/messages?beta=true"
RESPONSES = "https://api.openai.com/v1/responses"
CHAT = "https://api.openai.com/v1/chat/completions"
URLS = {"anthropic-messages": MESSAGES, "openai-responses": RESPONSES, "openai-chat": CHAT}
VERTEX = "https://aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/anthropic/models"
MARKER = {"cache_control": {"type": "ephemeral"}}
LONG = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


def read(url, body):
    return read_with_expectation(url, body)[0]


def read_with_expectation(url, body):
    body = {"model": "claude-sonnet-4-5" if url == MESSAGES else "gpt-5.6"} | body
    dialect, model = dialect_at(url), model_in(body)
    vendor = vendor_at(url, dialect, model, VENDORS)
    return foreign_request(url, body, target_for(vendor, DIALECTS, model, None))


def changed_path(old, new):
    change = compare(fingerprint(old.segments), fingerprint(new.segments), new.segments)
    return change and change.path


def text(words, **more):
    return {"type": "text", "text": words, **more}


def said(content, role="user", **more):
    return {"role": role, "content": content, **more}


def history(*messages, **more):
    return {"messages": list(messages), **more}


def result(content, **more):
    return said([{"type": "tool_result", "tool_use_id": "a", "content": content, **more}])


def call(**args):
    return said([{"type": "tool_use", "id": "a", "name": "f", "input": args}], "assistant")


def tool(name, **more):
    return {"name": name, "description": "d", "input_schema": {"type": "object"}, **more}


def billed(nonce):
    system = [text(f"x-anthropic-billing-header: cch={nonce};"), text("Be brief.")]
    return history(said("hi"), system=system)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        *((url, name) for name, url in URLS.items()),
        ("https://r.openai.azure.com/openai/deployments/d/chat/completions?v=1", "openai-chat"),
        (f"{VERTEX}/claude-sonnet-5:streamRawPredict", "anthropic-messages"),
        (f"{VERTEX}/count-tokens:rawPredict", None),
        ("https://api.anthropic.com/v1/messages/count_tokens", None),
        ("https://api.anthropic.com/v1/messages/batches", None),
        ("https://api.openai.com/v1/responses/input_tokens", None),
        ("https://api.openai.com/v1/threads/t/messages", None),
        ("http://[broken/v1/messages", None),
    ],
)
def test_only_a_model_call_has_a_dialect(url, name):
    assert dialect_at(url) is DIALECTS.get(name)


@pytest.mark.parametrize(
    ("url", "model", "vendor"),
    [
        (CHAT, "gpt-5.5", "openai"),
        ("https://mine.openai.azure.com/openai/v1/responses", "gpt-5.6", "azure"),
        (f"{VERTEX}/claude-sonnet-5:rawPredict", "claude-sonnet-5", "vertex"),
        ("https://openrouter.ai/api/v1/chat/completions", "anthropic/claude-opus-5", "openrouter"),
        ("http://localhost:11434/v1/chat/completions", "qwen3", "ollama"),
        ("https://llm.example/v1/chat/completions", "claude-sonnet-5", "anthropic"),
        ("https://llm.example/v1/responses", "o3", "openai"),
        ("https://me:secret@llm.example/v1/chat/completions", "gpt-oss-20b", "llm.example"),
    ],
)
def test_the_vendor_is_found_by_host_and_then_by_model(url, model, vendor):
    found = vendor_at(url, dialect_at(url), model, VENDORS)
    assert (found.id, found.for_model(model).dialect) == (vendor, dialect_at(url).name)
    assert "secret" not in found.base_url


def test_the_model_may_be_in_the_url():
    assert model_in({}, f"{VERTEX}/claude-opus-5%402026:rawPredict") == "claude-opus-5@2026"
    assert model_in({"model": 5}) is model_in([]) is None


OUTPUT = {"type": "output_text", "text": "ok", "annotations": []}
ALIKE = {
    "one block": (MESSAGES, history(said("hi")), history(said([text("hi", **MARKER)]))),
    "field order": (
        MESSAGES,
        history(said([text("hi")])),
        history({"content": [{"citations": None, "text": "hi", "type": "text"}], "role": "user"}),
    ),
    "result": (
        MESSAGES,
        history(result("7")),
        history(result([text("7", **MARKER)], is_error=False)),
    ),
    "system": (MESSAGES, history(system="s"), history(system=[text("s", **LONG)])),
    "billing nonce": (MESSAGES, billed("aaaaa"), billed("bbbbb")),
    "deferred tool": (
        MESSAGES,
        history(tools=[tool("a", **MARKER)]),
        history(tools=[tool("a"), tool("b", defer_loading=True)]),
    ),
    "defaults": (
        MESSAGES,
        history(max_tokens=1, metadata={"user_id": "a"}),
        history(max_tokens=9, tool_choice={"type": "auto"}, thinking={"type": "disabled"}),
    ),
    "chat nulls": (
        CHAT,
        history(said("ok", "assistant")),
        history(said([text("ok")], "assistant", refusal=None, tool_calls=None, annotations=[])),
    ),
    "item ids": (
        RESPONSES,
        {"input": [said("ok", "assistant")]},
        {"input": [said([OUTPUT], "assistant", type="message", id="msg_1", status="completed")]},
    ),
    "plain input": (RESPONSES, {"input": "hi"}, {"input": [said("hi")]}),
}


@pytest.mark.parametrize(("url", "one", "other"), ALIKE.values(), ids=ALIKE)
def test_spellings_that_a_cache_takes_alike_are_read_alike(url, one, other):
    assert read(url, one).segments == read(url, other).segments


def function(description):
    return {"type": "function", "function": {"name": "f", "description": description}}


@pytest.mark.parametrize(
    ("url", "old", "new", "path"),
    [
        (MESSAGES, history(call(a=1, b=2)), history(call(b=2, a=1)), "messages[0]"),
        (MESSAGES, history(call(cache_control=1)), history(call(cache_control=2)), "messages[0]"),
        (MESSAGES, history(said("a")), history(said("a", "system")), "messages[0]"),
        (MESSAGES, billed("a") | {"model": "glm-5"}, billed("b") | {"model": "glm-5"}, "system[0]"),
        (MESSAGES, history(), history(thinking={"type": "adaptive"}), "settings.reasoning"),
        (MESSAGES, history(), history(tool_choice={"type": "any"}), "settings.tool_choice"),
        (MESSAGES, history(), history(speed="fast"), "settings.speed"),
        (
            MESSAGES,
            history(tools=[tool("a")]),
            history(tools=[tool("a", strict=True)]),
            "tools[a].parameters",
        ),
        (
            CHAT,
            history(said("s", "system"), said("a")),
            history(said("s", "system"), said("b")),
            "messages[1]",
        ),
        (CHAT, history(said("s", "developer")), history(said("t", "developer")), "system[0]"),
        (
            CHAT,
            history(tools=[function("a")]),
            history(tools=[function("b")]),
            "tools[f].description",
        ),
        (RESPONSES, {"instructions": "a"}, {"instructions": "b"}, "system[0]"),
        (RESPONSES, {}, {"prompt_cache_key": "k"}, "settings.prompt_cache_key"),
    ],
)
def test_a_change_that_breaks_a_cache_is_named(url, old, new, path):
    assert changed_path(read(url, old), read(url, new)) == path


def test_tools_stay_in_the_order_sent_and_the_body_is_left_alone():
    body = history(result("7", **MARKER), tools=[tool("b"), tool("a", **MARKER)])
    before = copy.deepcopy(body)
    paths = [segment.path for segment in read(MESSAGES, body).segments]
    assert paths[:3:2] == ["tools[b].description", "tools[a].description"]
    assert body == before


@pytest.mark.parametrize(
    ("url", "body", "markers", "cache"),
    [
        (MESSAGES, history(said("a")), (), "short"),
        (MESSAGES, history(said("a"), said("b"), **LONG), ("messages[1]",), "long"),
        (
            MESSAGES,
            history(result([text("7", **MARKER)]), tools=[tool("a", **LONG)]),
            ("tools[a]", "messages[0]"),
            "short",
        ),
        (RESPONSES, {"input": "a", "prompt_cache_options": {"ttl": "12h"}}, (), "long"),
        (RESPONSES, {"input": "a", "prompt_cache_options": {"mode": "explicit"}}, (), "off"),
    ],
)
def test_markers_and_their_lifetime_are_found(url, body, markers, cache):
    encoded = read(url, body)
    assert (encoded.marked, encoded.mode) == (bool(markers), cache)


@pytest.mark.parametrize("body", [{}, {"messages": [1]}, history(said(7)), history(said("", "x"))])
def test_a_body_of_another_shape_is_refused(body):
    with pytest.raises(InvalidRequestError, match="not valid anthropic-messages"):
        read(MESSAGES, body)


def test_a_lone_surrogate_does_not_stop_the_reading():
    assert "a\ufffd" in read(MESSAGES, history(said("a\ud83d"))).segments[-1].data.decode()


def test_every_recorded_request_is_read(shared):
    paths = [path for name in URLS for path in (shared / "recordings" / name).glob("*.json")]
    cases = [case for path in paths if (case := json.loads(path.read_text()))["request"]]
    assert len(cases) > 150
    for case in cases:
        segments = read(URLS[case["dialect"]], case["request"]).segments
        assert {"system", "messages"} & {segment.section for segment in segments}, case["source"]


def test_claude_codes_prefix_changes_only_where_the_vendor_missed(shared):
    lines = (shared / "logs" / "claude-trace.jsonl").read_text().splitlines()
    calls = [c for c in map(json.loads, lines) if "sonnet" in c["request"]["body"]["model"]][:14]
    requests = [read(c["request"]["url"], c["request"]["body"]) for c in calls]
    changes = [changed_path(old, new) for old, new in pairwise(requests)]
    assert changes == [None] * 12 + ["system[1]"]

    _, expected = read_with_expectation(calls[1]["request"]["url"], calls[1]["request"]["body"])
    result, _ = decode(expected, 200, {}, [calls[1]["response"]["body_raw"].encode()], 0)
    assert result.usage.cache_read_input_tokens > 10_000
