"""`warmwire watch` over programs on the real LiteLLM, pydantic-ai and google-genai."""

import json
from importlib.util import find_spec

import pytest

from tests.command import warmwire
from tests.server import serving
from warmwire import testing

pytestmark = pytest.mark.long

OFF_THE_NETWORK = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
# Each program defines `ways`, and has one conversation of two turns in each of them.
CONVERSE = """
import asyncio, inspect

async def main():
    for number, way in enumerate(ways):
        texts = [f"Task {number}."]
        for time in ("11:59", "12:00"):
            asked = way(f"It is {time}. " + f"Never guess {number}. " * 2000, texts)
            print(await asked if inspect.isawaitable(asked) else asked)
            texts += ["OK", "Go on."]

asyncio.run(main())
"""
LITELLM = """
import sys, litellm

def request(rules, texts):
    system = [{"type": "text", "text": rules, "cache_control": {"type": "ephemeral"}}]
    turns = zip(["system", "user", "assistant", "user"], [system, *texts])
    messages = [{"role": role, "content": content} for role, content in turns]
    model = "anthropic/claude-sonnet-5"
    return dict(model=model, messages=messages, max_tokens=64, api_base=sys.argv[1], api_key="k")

def whole(*asked):
    return litellm.completion(**request(*asked)).choices[0].message.content

def streamed(*asked):
    stream = litellm.completion(**request(*asked), stream=True)
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream)

async def awaited(*asked):
    return (await litellm.acompletion(**request(*asked))).choices[0].message.content

async def awaited_stream(*asked):
    stream = await litellm.acompletion(**request(*asked), stream=True)
    return "".join([chunk.choices[0].delta.content or "" async for chunk in stream])

ways = [whole, streamed, awaited, awaited_stream]
"""
PYDANTIC_AI = """
import sys
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

provider = AnthropicProvider(api_key="k", base_url=sys.argv[1])
settings = {"anthropic_cache_instructions": True}
agent = Agent(AnthropicModel("claude-sonnet-5", provider=provider), model_settings=settings)
history = []

async def run(rules, texts):
    result = await agent.run(texts[-1], instructions=rules, message_history=history)
    history.extend(result.new_messages())
    return result.output

ways = [run]
"""
GENAI = """
import sys
from google import genai

client = genai.Client(api_key="k", http_options={"base_url": sys.argv[1]})

def request(rules, texts):
    turns = zip(["user", "model", "user"], texts)
    contents = [{"role": role, "parts": [{"text": text}]} for role, text in turns]
    return dict(model="gemini-3.5-flash", contents=contents, config={"system_instruction": rules})

def whole(*asked):
    return client.models.generate_content(**request(*asked)).text

def streamed(*asked):
    return "".join(one.text for one in client.models.generate_content_stream(**request(*asked)))

async def awaited(*asked):
    return (await client.aio.models.generate_content(**request(*asked))).text

async def awaited_stream(*asked):
    stream = await client.aio.models.generate_content_stream(**request(*asked))
    return "".join([one.text async for one in stream])

ways = [whole, streamed, awaited, awaited_stream]
"""


async def check(program, url, tmp_path, *, ways):
    (tmp_path / "agent.py").write_text(program + CONVERSE)
    done = await warmwire("watch", tmp_path / "agent.py", url, env=OFF_THE_NETWORK)
    assert (done.returncode, done.stdout) == (0, "OK\n" * 2 * ways), done.stderr
    warnings = [line for line in done.stderr.splitlines() if line.startswith("warmwire: Session")]
    assert len(warnings) == ways, done.stderr
    for text in (*warnings, done.stderr.partition("Costliest misses")[2]):
        assert "system[0]" in text
        assert "$0.0" in text
    assert f"{2 * ways} calls in {ways} conversation" in done.stderr
    assert "at least" not in done.stderr


@pytest.mark.skipif(not find_spec("litellm"), reason="needs litellm")
async def test_litellm_sync_and_async(tmp_path):
    async with testing.SimulatedVendor().listen() as url:
        await check(LITELLM, url, tmp_path, ways=4)


@pytest.mark.skipif(not find_spec("pydantic_ai"), reason="needs pydantic-ai")
async def test_pydantic_ai(tmp_path):
    async with testing.SimulatedVendor().listen() as url:
        await check(PYDANTIC_AI, url, tmp_path, ways=1)


async def gemini(peer):
    answer = {"content": {"role": "model", "parts": [{"text": "OK"}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 20_000, "cachedContentTokenCount": 0, "candidatesTokenCount": 1}
    text, streams = (
        json.dumps({"candidates": [answer], "usageMetadata": usage}),
        "sse" in peer.target,
    )
    await peer.start(200, {"content-type": "text/event-stream" if streams else "application/json"})
    await peer.send((f"data: {text}\r\n\r\n" if streams else text).encode())
    await peer.end()


async def test_google_genai_sync_and_async_on_aiohttp(tmp_path):
    pytest.importorskip("google.genai")
    pytest.importorskip("aiohttp")
    async with serving(gemini) as server:
        await check(GENAI, server.url.removesuffix("/v1"), tmp_path, ways=4)


SINGLE_CALLS = """
import sys, anthropic, litellm

def on_anthropic(system, turn):
    client = anthropic.Anthropic(api_key="k", base_url=sys.argv[1])
    client.messages.create(model="claude-sonnet-5", max_tokens=9, system=system, messages=[turn])

def on_litellm(system, turn):
    messages = [{"role": "system", "content": system}, turn]
    litellm.completion("anthropic/claude-sonnet-5", messages, api_base=sys.argv[1], api_key="k")

for ask in (on_anthropic, on_litellm):
    for marker in ({}, {"cache_control": {"type": "ephemeral"}}):
        for time in ("11:59", "12:00"):
            rules = f"It is {time}. " + f"Never guess {ask.__name__} {bool(marker)}. " * 800
            ask([{"type": "text", "text": rules, **marker}], {"role": "user", "content": time})
"""


@pytest.mark.skipif(not find_spec("litellm"), reason="needs litellm")
async def test_a_time_in_single_calls_is_named_with_or_without_markers(tmp_path):
    (tmp_path / "agent.py").write_text(SINGLE_CALLS)
    async with testing.SimulatedVendor().listen() as url:
        done = await warmwire("watch", tmp_path / "agent.py", url, env=OFF_THE_NETWORK)
    assert done.returncode == 0, done.stderr
    report = done.stderr.partition("8 calls in 8 conversations")[2]
    assert "in 4 cache misses" in report and report.count("system[0] changed") == 4
    assert "Keep the tools, the system prompt" in report
