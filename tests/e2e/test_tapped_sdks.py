"""The real anthropic and openai SDKs, and pydantic-ai, through the tap to a loopback server."""

import asyncio
import importlib
import zlib
from contextlib import asynccontextmanager

import pytest

import warmwire as ww
from tests.server import relay_to, serving
from warmwire import testing
from warmwire.tap import Tap

pytestmark = pytest.mark.long

RULES = "Answer in one line, and never guess. " * 300


def messages(sdk, rules, history, **more):
    more |= {"max_tokens": 64, "system": rules}
    return sdk.messages.create(model="claude-sonnet-5", messages=history, **more)


def responses(sdk, rules, history, **more):
    prompt = [{"role": "system", "content": rules}, *history]
    return sdk.responses.create(model="gpt-5.6", input=prompt, **more)


def chat(sdk, rules, history, **more):
    if more.get("stream"):
        more["stream_options"] = {"include_usage": True}
    prompt = [{"role": "system", "content": rules}, *history]
    return sdk.chat.completions.create(model="gpt-5.6", messages=prompt, **more)


def turns():
    """Three turns of a conversation, of which the last has another system prompt."""
    history = [{"role": "user", "content": "Start."}]
    for rules in (RULES, RULES, f"It is noon. {RULES}"):
        yield rules, history
        history += [{"role": "assistant", "content": "OK"}, {"role": "user", "content": "Go on."}]


def gzipped(vendor):
    async def handle(peer):
        request = ww.HttpRequest(f"http://v{peer.target}", headers=peer.headers, body=peer.body)
        packer = zlib.compressobj(wbits=31)
        async with vendor.send(request) as response:
            await peer.start(response.status, {**response.headers, "content-encoding": "gzip"})
            async for data in response.body:
                await peer.send(packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH))
            await peer.send(packer.flush())
            await peer.end()

    return handle


class Tapped:
    def __init__(self, server, vendor):
        self.server, self.vendor, self.events = server, vendor, testing.EventLog()
        self.tap = Tap(mark=True, events=self.events)

    def sdk(self, ask, http="DefaultAsyncHttpxClient"):
        name = "Anthropic" if ask is messages else "OpenAI"
        module = importlib.import_module(name.lower())
        kind = getattr(module, name if http == "DefaultHttpxClient" else f"Async{name}")
        url = self.server.url.removesuffix("/v1") if ask is messages else self.server.url
        return kind(api_key="k", base_url=url, http_client=self.tap.attach(getattr(module, http)()))

    @property
    def calls(self):
        return self.events.of(ww.CallFinished)

    def check_the_three_turns(self):
        assert [call.cache.status for call in self.calls] == ["first", "hit", "miss"]
        assert [miss.report.path for miss in self.events.of(ww.CacheMiss)] == ["system[0]"]
        assert [summary.calls for summary in self.tap.summaries().values()] == [3]


@asynccontextmanager
async def tapped(wire=relay_to, replies=()):
    vendor = testing.SimulatedVendor(replies)
    async with serving(wire(vendor)) as server:
        yield Tapped(server, vendor)


every_api = pytest.mark.parametrize("ask", [messages, responses, chat])


@every_api
@pytest.mark.parametrize("wire", [relay_to, gzipped])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("http", ["DefaultAsyncHttpxClient", "DefaultAioHttpClient"])
async def test_an_async_sdk_is_marked_and_judged(ask, wire, stream, http):
    async with tapped(wire) as host, host.sdk(ask, http) as sdk:
        for rules, history in turns():
            reply = await ask(sdk, rules, history, stream=stream)
            assert "OK" in str([event async for event in reply] if stream else reply)
        host.check_the_three_turns()


@every_api
@pytest.mark.parametrize("wire", [relay_to, gzipped])
@pytest.mark.parametrize("stream", [False, True])
async def test_a_sync_sdk_is_marked_and_judged(ask, wire, stream):
    def converse(host):
        with host.sdk(ask, "DefaultHttpxClient") as sdk:
            for rules, history in turns():
                reply = ask(sdk, rules, history, stream=stream)
                assert "OK" in str(list(reply) if stream else reply)

    async with tapped(wire) as host:
        await asyncio.to_thread(converse, host)
        host.check_the_three_turns()


@every_api
async def test_a_stream_that_the_host_leaves_finishes_once(ask):
    def first_event_only(vendor):
        async def handle(peer):
            request = ww.HttpRequest(f"http://v{peer.target}", headers=peer.headers, body=peer.body)
            async with vendor.send(request) as response:
                await peer.start(response.status, response.headers)
                await peer.send(await anext(response.body))
                await peer.hang()

        return handle

    async with tapped(first_event_only) as host, host.sdk(ask) as sdk:
        async with await ask(sdk, *next(turns()), stream=True) as stream:
            await anext(stream)
        assert [call.outcome for call in host.calls] == ["left"]


@every_api
async def test_the_sdks_own_retry_is_judged_in_the_same_named_session(ask):
    replies = ["OK", testing.Fault("overloaded", retry_after=0.001)]
    async with tapped(replies=replies) as host, host.sdk(ask) as sdk:
        for rules, history in turns():
            await ask(sdk, rules, history, extra_headers={"x-warmwire-session": "mine"})
    assert [call.outcome for call in host.calls] == ["done", "failed", "done", "done"]
    assert host.calls[2].cache.status == "hit"
    assert list(host.tap.summaries()) == ["mine"]
    assert not any("x-warmwire-session" in sent.headers for sent in host.vendor.requests)


async def test_a_pydantic_ai_agent_gets_cache_hits_from_marking():
    from pydantic_ai import Agent
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    def count_letters(word: str) -> int:
        return len(word)

    replies = [ww.ToolCall("t1", "count_letters", {"word": "warmwire"}), "Eight.", "Yes."]
    async with tapped(replies=replies) as host, host.sdk(messages) as sdk:
        model = AnthropicModel("claude-sonnet-5", provider=AnthropicProvider(anthropic_client=sdk))
        agent = Agent(model, instructions=RULES, tools=[count_letters])
        first = await agent.run("How long is warmwire?")
        async with agent.run_stream("Sure?", message_history=first.all_messages()) as second:
            assert (first.output, await second.get_output()) == ("Eight.", "Yes.")
    assert [call.cache.status for call in host.calls] == ["first", "hit", "hit"]
    assert len(host.tap.summaries()) == 1
