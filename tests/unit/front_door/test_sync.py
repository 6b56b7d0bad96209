import asyncio
import threading

import pytest

import warmwire as ww
from tests.command import python
from tests.server import relay_to, serving
from tests.traffic import LONG, stream_of
from warmwire import sync, testing


def script():
    vendor = testing.SimulatedVendor(["Hello", "Hello", testing.Fault("quota")])
    request = ww.Request("Hi", system=LONG, session_id="s")
    with sync.connect(transport=vendor, keys=testing.FakeKeyStore()) as client:
        provider = client.provider("anthropic/claude-sonnet-5")
        assert provider.execute(request).text == "Hello"
        with provider.keep_warm(request, budget=1) as warm:
            assert provider.prepare(request).forecast.read_tokens
        assert warm.stopped is None
        with provider.stream(request) as stream:
            assert list(stream)[-1] == ww.Done(stream.result)
        with pytest.raises(ww.QuotaError):
            provider.stream(request).collect()
        assert client.sessions.summary("s").calls == 2
        assert client.catalog.max_output_tokens("anthropic", "claude-sonnet-5") == 32_000
    with pytest.raises(RuntimeError, match="closed"):
        provider.execute(request)
    assert "warmwire" not in [thread.name for thread in threading.enumerate()]


def test_it_works_in_a_script():
    script()


async def test_it_works_where_a_loop_is_already_running():
    script()


async def test_leaving_a_stream_closes_its_connection():
    async def handler(peer):
        await peer.start()
        await peer.send(stream_of("anthropic", "Hello")[:-30])
        await peer.hang()

    def read_one(client):
        with client.provider().stream(ww.Request("Hi")) as stream:
            return next(stream)

    async with serving(handler) as server:
        with sync.connect(server.settings()) as client:
            assert await asyncio.to_thread(read_one, client) == ww.TextDelta("Hello")
            await server.all_closed()


async def test_a_client_can_be_kept_across_cells_and_a_stream_stopped_from_another_thread():
    asked = asyncio.Event()

    async def handler(peer):
        asked.set()
        await peer.hang()

    async with serving(handler) as server:
        client = sync.connect(server.settings())
        assert client.registry.get() is client.provider()
        stream = client.provider().stream(ww.Request("Hi"))
        reading = asyncio.create_task(asyncio.to_thread(list, stream))
        await asked.wait()
        await asyncio.to_thread(stream.close)
        assert await reading == []
        await server.all_closed()
        client.close()
        client.close()


@pytest.mark.parametrize("held", ["stream :=", ""])
@pytest.mark.long
async def test_a_stream_that_is_left_half_read_makes_no_noise_at_exit(held):
    script = f"""
import asyncio, warmwire as ww
from warmwire import sync, testing

async def main():
    global stream
    async with ww.connect() as client:
        async for _ in ({held} client.provider("anthropic/m").stream(ww.Request("Hi"))):
            break

asyncio.run(main())
with sync.connect() as client:
    next(stream := client.provider("anthropic/m").stream(ww.Request("Hi")))
stream.close()
"""
    async with serving(relay_to(testing.SimulatedVendor())) as server:
        env = {"WARMWIRE_VENDORS__ANTHROPIC__BASE_URL": server.url, "ANTHROPIC_API_KEY": "key"}
        run = await python("-c", script, env=env)
    assert (run.returncode, run.stderr) == (0, "")
