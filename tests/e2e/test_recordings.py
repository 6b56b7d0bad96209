"""Real vendor traffic, decoded through the public API."""

import base64
import json
import random
from dataclasses import asdict

import pytest

import warmwire as ww
from conftest import SHARED
from tests.marks import quick_first
from tests.traffic import Canned, Tape, once
from warmwire import testing

DIALECTS = ("anthropic-messages", "openai-responses", "openai-chat", "gemini", "bedrock-converse")
CASES = [
    path for name in DIALECTS for path in sorted((SHARED / "recordings" / name).glob("*.json"))
]

# Every fourth is among the quick tests.
recorded = pytest.mark.parametrize(
    "path",
    [pytest.param(path, marks=[pytest.mark.long] if n % 4 else []) for n, path in enumerate(CASES)]
    or [None],
    ids=lambda path: path and path.stem,
)


def load(path):
    case = json.loads(path.read_text(encoding="utf-8"))
    response = case["response"]
    body = response.get("body", "").encode() or base64.b64decode(response["body_base64"])
    return case, Canned(body, response["status"], response["headers"])


def connect(case, canned):
    host = {"dialect": case["dialect"], "base_url": "http://127.0.0.1:1/v1"}
    return testing.connect(once(vendors={case["vendor"]: host}), transport=Tape(canned))


async def call(client, case):
    provider, request = client.provider(f"{case['vendor']}/{case['model']}"), ww.Request("Hi")
    if not case["stream"]:
        return await provider.execute(request)
    async with provider.stream(request) as stream:
        chunks = [chunk async for chunk in stream]
    result = stream.result
    assert "".join(c.text for c in chunks if isinstance(c, ww.TextDelta)) == result.text
    assert "".join(c.text for c in chunks if isinstance(c, ww.ThinkingDelta)) == result.thinking
    assert chunks[-len(result.tool_calls) - 2 :] == [
        *result.tool_calls,
        result.usage,
        ww.Done(result),
    ]
    return result


@recorded
@pytest.mark.parametrize("split", quick_first(["at random", "whole", "in sevens"]))
async def test_a_recorded_reply_decodes_to_what_is_expected(shared, path, split):
    case, canned = load(path)
    if split == "at random":
        canned.cuts = random.Random(path.name).choices(range(len(canned.body)), k=60)
    canned.size = 7 if split == "in sevens" else None
    expect = case["expect"]
    async with connect(case, canned) as client:
        if "error" in expect:
            with pytest.raises(ww.ProviderError) as caught:
                await call(client, case)
            # The recordings label Groq's rejected tool calls by their status alone.
            rejected_call = b'"tool_use_failed"' in canned.body
            assert caught.value.kind == (
                "malformed_tool_args" if rejected_call else expect["error"]
            )
            return
        result = await call(client, case)

    calls = zip(result.tool_calls, expect["tool_calls"], strict=True)
    assert all(call.id for call in result.tool_calls)
    assert expect == {
        "text": result.text,
        "thinking": result.thinking,
        "tool_calls": [{"id": e["id"] and c.id, "name": c.name, "args": c.args} for c, e in calls],
        "stop_reason": result.stop_reason,
        "usage": asdict(result.usage),
    }


@pytest.mark.long
async def test_every_recorded_reply_encodes_the_same_after_it_is_saved_and_loaded(shared):
    sent = 0
    for case, canned in map(load, CASES):
        if "error" in case["expect"]:
            continue
        async with connect(case, canned) as client:
            result = await call(client, case)
            answers = [ww.ToolResult(call.id, "done") for call in result.tool_calls]
            history = [ww.User("Hi"), result.message, *answers, ww.User("Go on")]
            loaded = ww.load_messages(ww.dump_messages(history))
            assert loaded == history
            for vendor in (case["vendor"], "minimax", "xai"):
                provider = client.provider(f"{vendor}/{case['model']}")
                bodies = {(await provider.prepare(ww.Request(h))).body for h in (history, loaded)}
                assert len(bodies) == 1
                sent += 1
    assert sent
