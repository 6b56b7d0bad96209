"""Exchanges that are cancelled, closed, or caught by a blocked or finished event loop."""

import asyncio
import gc
import itertools
import threading
import time
import weakref

import anyio
import httpx
import pytest

import warmwire as ww
from tests.server import certified, serving, serving_apart
from tests.traffic import stream_of
from tests.transports import all_transports, fetch, hello, opened, own_transports


@pytest.fixture(autouse=True)
def the_loop_logs_no_error(caplog):
    yield
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]


async def steps(count):
    for _ in range(count):
        await asyncio.sleep(0)


async def cancel_once(call, step):
    task = asyncio.create_task(call())
    await steps(step)
    in_time = task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() == in_time
    return in_time


async def cancel_again_and_again(call, step):
    task = asyncio.create_task(call())
    await steps(step)
    while task.cancel():
        await steps(1)
    return task.cancelled()


async def cancel_scope(call, step):
    finished = []

    async def run():
        finished.append(await call())

    async with anyio.create_task_group() as group:
        group.start_soon(run)
        await steps(step)
        group.cancel_scope.cancel()
    return not finished


@all_transports
@pytest.mark.parametrize("cancel", [cancel_once, cancel_again_and_again, cancel_scope])
@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("scheme", ["http", pytest.param("https", marks=pytest.mark.long)])
@pytest.mark.long
async def test_a_call_works_after_one_cancelled_at_any_step(
    kind, cancel, pooled, scheme, monkeypatch, tmp_path
):
    tls = certified(tmp_path / "ca.pem") if scheme == "https" else None
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem") if tls else "")
    headers = {} if pooled else {"connection": "close"}
    async with serving(lambda peer: peer.answer(b"hello", 200, headers), tls) as server:
        async with opened(kind) as transport:
            for step in itertools.count():
                assert await fetch(transport, server.url) == b"hello"
                if not await cancel(lambda: fetch(transport, server.url, body=b"hi"), step):
                    break
        await server.all_closed()
    assert step > 3
    assert asyncio.all_tasks() == {asyncio.current_task()}


@all_transports
async def test_closing_at_any_step_ends_the_call_with_a_clear_error(kind):
    async with serving(hello) as server:
        for step in itertools.count():
            async with opened(kind) as transport:
                call = asyncio.create_task(fetch(transport, server.url))
                await steps(step)
                await transport.aclose()
                await asyncio.wait([call])
            await server.all_closed()
            if not call.exception():
                break
            with pytest.raises(RuntimeError, match="closed"):
                call.result()
    assert step > 3 and call.result() == b"hello"


@all_transports
async def test_a_closed_transport_opens_no_connection(kind):
    async with serving(hello) as server, opened(kind) as transport:
        await transport.aclose()
        with pytest.raises(RuntimeError, match="closed"):
            await fetch(transport, server.url)
    assert server.connections == 0


@own_transports
async def test_a_close_that_is_cancelled_still_closes_every_connection(kind):
    async with serving(hello) as server:
        for step in range(1, 6):
            async with opened(kind) as transport:
                await asyncio.gather(*(fetch(transport, server.url) for _ in range(3)))
                await cancel_again_and_again(transport.aclose, step)
                await server.all_closed()


@own_transports
@pytest.mark.parametrize("limit", ["header", "stall", "total"])
@pytest.mark.long
async def test_a_reply_that_came_while_the_loop_was_blocked_wins_over_the_timer(kind, limit):
    loop, blocked, sent = asyncio.get_running_loop(), threading.Event(), threading.Event()
    seconds = 0.1

    def block():
        blocked.set()
        sent.wait(10)
        time.sleep(seconds)

    async def handler(peer):
        if limit == "stall":
            await peer.start()
            await asyncio.sleep(0.01)
        loop.call_soon_threadsafe(block)
        blocked.wait(10)
        if limit != "stall":
            await peer.start()
        await peer.send(b"hello")
        await peer.end()
        sent.set()

    with serving_apart(handler) as server:
        async with opened(kind) as transport:
            timeouts = ww.Timeouts(**{limit: seconds})
            assert await fetch(transport, server.url, timeouts=timeouts) == b"hello"


@own_transports
async def test_the_total_timeout_ends_a_flood_that_never_keeps_the_reader_waiting(kind):
    async def flood(peer):
        await peer.start()
        while True:
            await peer.send(bytes(50_000))
            await asyncio.sleep(0)

    async with serving(flood) as server, opened(kind) as transport:
        request = ww.HttpRequest(server.url, timeouts=ww.Timeouts(total=0.05))
        with pytest.raises(ww.TotalTimeoutError):
            async with transport.send(request) as response:
                async for _ in response.body:
                    await asyncio.sleep(0.005)


@own_transports
async def test_nothing_of_a_request_is_kept_after_it_has_stalled(kind):
    async def stall(peer):
        await peer.start()
        await peer.hang()

    async with serving(stall) as server, opened(kind) as transport:
        kept = weakref.ref(context := asyncio.Event())
        with pytest.raises(ww.StreamStallError):
            await fetch(transport, server.url, timeouts=ww.Timeouts(stall=0.001), context=context)
        del context
        await server.all_closed()
        await steps(1)
        gc.collect()
        assert kept() is None


@own_transports
def test_a_provider_serves_one_loop_after_another_and_each_closes_its_connections(kind):
    with serving_apart(lambda peer: peer.answer(stream_of("anthropic", "Hello"))) as server:
        container = ww.Container(settings=server.settings(http=kind))
        provider, request = container.provider(), ww.Request("Hi", session_id="s")
        for _ in range(3):
            assert asyncio.run(provider.stream(request).collect()).text == "Hello"
            asyncio.run(server.all_closed())
        asyncio.run(container.aclose())
    assert server.requests == 3


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_callers_client_from_another_loop_is_named_as_the_cause():
    transport = ww.HttpxTransport(httpx.AsyncClient(verify=False))
    with serving_apart(hello) as server:
        asyncio.run(fetch(transport, server.url))
        with pytest.raises(RuntimeError, match="another event loop"):
            asyncio.run(fetch(transport, server.url))


@own_transports
async def test_a_transport_serves_two_loops_at_once_and_closes_in_both(kind):
    with serving_apart(hello) as server:
        async with opened(kind) as transport:
            for _ in range(2):
                there = asyncio.run_coroutine_threadsafe(fetch(transport, server.url), server.loop)
                assert await asyncio.wrap_future(there) == await fetch(transport, server.url)
        await server.all_closed()
    assert server.connections == 2
