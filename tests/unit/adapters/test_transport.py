"""The live transports, on real sockets."""

import asyncio
import gzip
from contextlib import asynccontextmanager

import httpx
import pytest
import respx

import warmwire as ww
from tests.server import free_port, serving
from tests.traffic import stream_of
from warmwire import testing

BODY = stream_of("anthropic", "Hello")
FIRST_DELTA = BODY.index(b"\n\n", BODY.index(b"Hello")) + 2
REQUEST = ww.Request("Hi", model="claude-sonnet-5")


libraries = pytest.mark.parametrize("http", ["httpx", "aiohttp"])


async def good(peer):
    await peer.answer(BODY)


async def silent_after_a_delta(peer):
    await peer.start()
    await peer.send(BODY[:FIRST_DELTA])
    await peer.hang()


@pytest.fixture(params=["httpx", "aiohttp", "caller's client"])
def talking_to(request):
    @asynccontextmanager
    async def connect(handler, **settings):
        async with (
            serving(handler) as server,
            httpx.AsyncClient(
                limits=httpx.Limits(max_connections=2), follow_redirects=True
            ) as http,
        ):
            transport = ww.HttpxTransport(http) if request.param == "caller's client" else None
            library = "httpx" if transport else request.param
            chosen = server.settings(**{"max_attempts": 1, "http": library} | settings)
            async with ww.connect(chosen, transport=transport) as client, asyncio.timeout(30):
                yield client.provider(), server

    return connect


async def test_the_header_timeout_names_its_setting(talking_to):
    async with talking_to(lambda peer: peer.hang(), header_timeout=0.05) as (provider, server):
        with pytest.raises(ww.HeaderTimeoutError, match="header_timeout") as caught:
            await provider.execute(REQUEST)
        await server.all_closed()
    assert (caught.value.kind, caught.value.retryable) == ("stall", True)
    assert asyncio.current_task().cancelling() == 0


async def test_silence_is_a_stall_and_the_connection_is_closed(talking_to):
    async with talking_to(silent_after_a_delta, stall_timeout=0.3) as (provider, server):
        with pytest.raises(ww.StreamStallError, match="stall_timeout") as caught:
            await provider.stream(REQUEST).collect()
        await server.all_closed()
    assert caught.value.partial.text == "Hello"


async def keep_alives_for(seconds, peer):
    await peer.start()
    for _ in range(int(seconds / 0.02)):
        await peer.send(b": alive\n\n")
        await asyncio.sleep(0.02)
    await peer.send(BODY)
    await peer.end()


@pytest.mark.long
async def test_any_byte_resets_the_stall_timer_and_the_header_timer_is_over(talking_to):
    async with talking_to(
        lambda p: keep_alives_for(1, p), stall_timeout=0.7, header_timeout=0.7
    ) as (provider, _):
        assert (await provider.stream(REQUEST).collect()).text == "Hello"


@pytest.mark.long
async def test_the_total_timeout_ends_a_stream_of_keep_alives(talking_to):
    async with talking_to(lambda peer: keep_alives_for(60, peer), total_timeout=0.2) as (
        provider,
        _,
    ):
        with pytest.raises(ww.TotalTimeoutError, match="total_timeout"):
            await provider.stream(REQUEST).collect()


@pytest.mark.long
async def test_time_that_the_caller_spends_is_no_stall(talking_to):
    resumed = asyncio.Event()

    async def handler(peer):
        await peer.start()
        await peer.send(BODY[:FIRST_DELTA])
        await resumed.wait()
        await peer.send(BODY[FIRST_DELTA:])
        await peer.end()

    async with talking_to(handler, stall_timeout=0.4) as (provider, _):
        stream = provider.stream(REQUEST)
        await anext(stream)
        await asyncio.sleep(0.6)
        resumed.set()
        assert (await stream.collect()).text == "Hello"


@pytest.mark.long
async def test_a_server_that_lingers_after_the_last_event_does_not_hold_the_result(talking_to):
    async def handler(peer):
        await peer.start()
        await peer.send(BODY)
        await peer.hang()

    async with talking_to(handler, stall_timeout=0) as (provider, server):
        assert (await provider.stream(REQUEST).collect()).text == "Hello"
        await server.all_closed()


async def test_errors_and_results_leave_the_connection_usable(talking_to):
    statuses = [429] * 5 + [200] * 2
    async with talking_to(lambda peer: peer.answer(BODY, statuses.pop(0))) as (provider, server):
        for _ in range(5):
            with pytest.raises(ww.RateLimitError):
                await provider.stream(REQUEST).collect()
        for _ in range(2):
            assert (await provider.stream(REQUEST).collect()).text == "Hello"
    assert server.connections == 1


@pytest.mark.parametrize("way_out", ["leave the block", "drop the stream", "cancel"])
async def test_every_way_out_closes_the_connection(talking_to, way_out):
    async with talking_to(silent_after_a_delta) as (provider, server):
        if way_out == "drop the stream":
            async for _ in provider.stream(REQUEST):
                break
        elif way_out == "leave the block":
            async with provider.stream(REQUEST) as stream:
                await anext(stream)
        else:
            await anext(stream := provider.stream(REQUEST))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(stream), 0.01)
        await server.all_closed()


async def test_a_redirect_is_not_followed(talking_to):
    async with serving(good) as elsewhere:
        moved = {"location": f"{elsewhere.url}/messages"}
        async with talking_to(lambda peer: peer.answer(b"moved", 307, moved)) as (provider, _):
            with pytest.raises(ww.InvalidRequestError, match="redirect"):
                await provider.execute(REQUEST)
    assert elsewhere.connections == 0


async def test_a_compressed_stream_is_read(talking_to):
    zipped = {"content-encoding": "gzip"}
    async with talking_to(lambda p: p.answer(gzip.compress(BODY), 200, zipped)) as (provider, _):
        assert (await provider.stream(REQUEST).collect()).text == "Hello"


@libraries
async def test_only_a_pooled_connection_that_was_closed_is_retried_without_a_wait(http):
    async def handler(peer):
        return peer.close() if server.requests in (1, 3) else await good(peer)

    clock = testing.FakeClock()
    async with (
        serving(handler) as server,
        ww.connect(server.settings(http=http), clock=clock) as client,
    ):
        results = [await client.provider().stream(REQUEST).collect() for _ in range(2)]
    assert [result.attempts for result in results] == [2, 2]
    assert len(clock.sleeps) == 1


@libraries
async def test_a_refused_connection_names_the_host_and_chains_nothing(http):
    url = f"http://127.0.0.1:{free_port()}/v1"
    async with ww.connect(
        ww.Settings(max_attempts=1, http=http, vendors={"llamacpp": {"base_url": url}})
    ) as client:
        with pytest.raises(ww.ProviderConnectionError, match=r"127\.0\.0\.1") as caught:
            await client.provider("llamacpp").execute(REQUEST)
    assert caught.value.__context__ is None


@respx.mock
async def test_plain_respx_sees_the_default_transport(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", " from-the-environment\n")
    route = respx.post("https://api.anthropic.com/v1/messages").respond(content=BODY)
    async with ww.connect() as client:
        assert (await client.provider().stream(REQUEST).collect()).text == "Hello"
    assert route.calls.last.request.headers["x-api-key"] == "from-the-environment"
