"""The simulated vendor, held against traffic recorded from the real ones."""

import json
from urllib.parse import urlsplit

import pytest

from tests.unit.adapters.test_simulator_support import HEADERS, messages, post
from warmwire.adapters.simulator import SimulatedVendor
from warmwire.domain.history.messages import Thinking

PATHS = {
    "anthropic-messages": "/v1/messages",
    "openai-responses": "/v1/responses",
    "openai-chat": "/v1/chat/completions",
}

# The recordings were stripped of their headers, so the one that tool changes need is put back.
WITH_BETA = {**HEADERS, "anthropic-beta": "mid-conversation-tool-changes-2026-07-01"}

SERVER_TOOLS = "usage sums hidden model calls, which read what the earlier ones wrote"
OTHER_HOST = "this host caches prompts far below the minimum assumed for an unknown model"
# By recording and turn, counted from 1. Gemini and Bedrock recordings are not spoken at all.
NOT_MODELLED = {
    ("anthropic-code-execution-files-cache-prefix-messages-sonnet-4-6", 1): SERVER_TOOLS,
    ("anthropic-code-execution-files-cache-stable-messages-sonnet-5", 1): SERVER_TOOLS,
    ("crusoe-tool-calling", 2): OTHER_HOST,
    ("mistral-tool-choice-matrix-auto", 1): OTHER_HOST,
    ("mistral-tool-choice-matrix-auto", 2): OTHER_HOST,
    ("openai-thinking-with-tool-calls", 2): "the vendor read its own previous output from cache",
}


async def sign_again(request):
    """Swap the real vendor's signatures, which only it can check, for the simulator's."""
    for message in request.get("messages", ()):
        for block in message["content"] if isinstance(message.get("content"), list) else ():
            if "signature" in block:
                answer = await post(SimulatedVendor([Thinking(block["thinking"])]), messages())
                block["signature"] = answer.json["content"][0]["signature"]
    for item in request["input"] if isinstance(request.get("input"), list) else ():
        if item.get("type") == "reasoning":
            item.pop("encrypted_content", None)
    return request


async def test_it_reads_and_writes_on_the_same_turns_as_the_real_vendors(shared):
    compared, different = 0, set()
    for file in sorted((shared / "recordings" / "cache-sessions").glob("*.json")):
        recording = json.loads(file.read_text())
        if recording["dialect"] not in PATHS:
            continue
        vendor, path = SimulatedVendor(), PATHS[recording["dialect"]]
        calls = [(path, await sign_again(turn["request"])) for turn in recording["turns"]]
        if "warm_start" in recording["tags"]:
            await post(vendor, calls[0])
        for number, (call, turn) in enumerate(zip(calls, recording["turns"], strict=True), 1):
            real = [turn["usage"][f"cache_{what}_input_tokens"] for what in ("read", "write")]
            simulated = (await post(vendor, call, headers=WITH_BETA)).cache
            compared += 1
            if list(map(bool, simulated)) != list(map(bool, real)):
                different.add((file.stem, number))
    assert different == set(NOT_MODELLED)
    assert compared >= 36


async def test_it_accepts_the_requests_that_the_real_vendors_accepted(shared):
    accepted, rejected = 0, {}
    for dialect, path in PATHS.items():
        for file in sorted((shared / "recordings" / dialect).glob("*.json")):
            case = json.loads(file.read_text())
            request = case["request"]
            if not request or case["response"]["status"] != 200:
                continue
            if request.keys() & {"previous_response_id", "conversation"}:
                continue
            call = path, await sign_again(request)
            answer = await post(SimulatedVendor(), call, headers=WITH_BETA)
            accepted += answer.status == 200
            if answer.status != 200:
                rejected[file.stem] = answer.json["error"]["message"]
    assert rejected == {}
    assert accepted >= 170


@pytest.mark.parametrize(
    ("feature", "least"), [("system", 7), ("tool-changes", 14), ("web-search", 9), ("counting", 3)]
)
async def test_it_answers_recorded_features_as_the_real_vendors_did(shared, feature, least):
    answered = 0
    for file in sorted((shared / "feature-recordings" / feature).glob("*.json")):
        vendor = SimulatedVendor()
        for exchange in json.loads(file.read_text())["exchanges"]:
            url, real = urlsplit(exchange["url"]), exchange["response"]
            # Which model names exist is not modelled.
            if url.netloc not in ("api.anthropic.com", "api.openai.com") or real["status"] == 404:
                continue
            call = url.path, await sign_again(exchange["request"])
            answer = await post(vendor, call, headers=WITH_BETA)
            assert answer.status == real["status"], (file.stem, answer.data)
            answered += 1
    assert answered >= least
