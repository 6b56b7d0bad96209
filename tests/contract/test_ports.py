"""What every implementation of a port does, run on the live one and the fake."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

import warmwire as ww
from tests.server import relay_to, serving
from warmwire import testing

containers = pytest.mark.parametrize("make", [ww.Container, testing.FakeContainer])


@containers
async def test_a_clock_wakes_sleepers_in_order_and_moves_forward(make):
    clock, woken = make().clock(), []

    async def sleeper(seconds):
        await clock.sleep(seconds)
        woken.append(seconds)

    start = clock.now()
    await asyncio.gather(sleeper(0.2), sleeper(0.01))
    assert woken == [0.01, 0.2] and clock.now() > start


async def test_a_key_store_gives_a_key_or_none_and_sees_a_new_one_on_refresh(monkeypatch):
    fake = testing.FakeKeyStore(default=None)
    for store, put in (
        (ww.Container().keys(), lambda key: monkeypatch.setenv("XAI_API_KEY", key)),
        (fake, lambda key: fake.keys.update(xai=key)),
    ):
        assert await store.key("xai") is None
        put("one")
        assert await store.key("xai") == "one"
        put("two")
        assert await store.key("xai", refresh=True) == "two"


async def test_a_catalogue_gives_facts_or_none(home):
    path = home / ".cache/warmwire/models-dev.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"xai": {"models": {"m": {"limit": {"context": 9}}}}}))
    facts = ww.ModelFacts(context_window=9)
    for catalog in (ww.Container().catalog(), testing.FakeCatalog({"xai/m": facts})):
        assert await catalog.model("xai", "m") == facts
        assert await catalog.model("xai", "other") is await catalog.model("other", "m") is None


@asynccontextmanager
async def simulated(replies, folder):
    async with testing.connect(
        ww.Settings(max_attempts=1), transport=testing.SimulatedVendor(replies)
    ) as client:
        yield client


@asynccontextmanager
async def live(replies, folder, record=None, http="httpx"):
    async with (
        serving(relay_to(testing.SimulatedVendor(replies))) as server,
        ww.connect(server.settings(max_attempts=1, http=http), record=record) as client,
    ):
        yield client


def live_on_aiohttp(replies, folder):
    return live(replies, folder, http="aiohttp")


@asynccontextmanager
async def replayed(replies, folder):
    async with live(replies, folder, folder / "traffic.json") as client:
        await converse(client)
    async with ww.connect(
        ww.Settings(max_attempts=1), transport=ww.ReplayTransport(folder / "traffic.json")
    ) as client:
        yield client


@asynccontextmanager
async def scripted(replies, folder):
    async with testing.connect(ww.Settings(max_attempts=1)) as client:
        script = [
            ww.RateLimitError("Slow down", retry_after=3) if isinstance(r, testing.Fault) else r
            for r in replies
        ]
        client.registry.register(testing.FakeProvider(script, id="anthropic"))
        yield client


async def converse(client):
    provider, request = client.provider("anthropic/claude-sonnet-5"), ww.Request("Hi")
    whole = await provider.execute(request)
    chunks = [chunk async for chunk in provider.stream(request)]
    with pytest.raises(ww.RateLimitError) as caught:
        await provider.execute(request)
    return whole, chunks, caught.value


@pytest.mark.parametrize("connect", [simulated, live, live_on_aiohttp, replayed, scripted])
async def test_transports_and_providers_give_results_streams_and_typed_errors(connect, tmp_path):
    call = ww.ToolCall("t", "read", {"path": "é"})
    replies = [["Héllo", call], ["Héllo", call], testing.Fault("rate_limit", retry_after=3)]
    async with connect(replies, tmp_path) as client:
        whole, chunks, error = await converse(client)
    assert (whole.text, whole.tool_calls, whole.stop_reason) == ("Héllo", [call], "tool_use")
    assert "".join(chunk.text for chunk in chunks if isinstance(chunk, ww.TextDelta)) == "Héllo"
    assert chunks[-3:] == [call, whole.usage, ww.Done(whole)]
    assert error.retry_after == 3
