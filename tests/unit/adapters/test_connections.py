"""The live transports' sockets, plain and with TLS, against servers that write raw bytes."""

import asyncio
import os
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import pytest

import warmwire as ww
from tests.server import certified

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
LARGE = bytes(range(256)) * 20_000


@pytest.fixture(params=["http", "https"])
def tls(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> ssl.SSLContext | None:
    if request.param == "http":
        return None
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return certified(tmp_path / "ca.pem")


@pytest.fixture(params=["httpx", "aiohttp"])
async def transport(request: pytest.FixtureRequest) -> AsyncIterator[ww.Transport]:
    container = ww.Container(settings=ww.Settings(http=request.param))
    yield container.transport()
    await container.aclose()


@asynccontextmanager
async def listening(handler: Handler, tls: ssl.SSLContext | None) -> AsyncIterator[str]:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                await handler(reader, writer)
        finally:
            writer.transport.abort()

    with closing(await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls)) as server:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}/"


async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
    assert length
    body = await reader.readexactly(int(length[1]))
    writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))
    await writer.drain()


async def fetch(transport: ww.Transport, url: str, body: bytes = b"hi") -> bytes:
    async with transport.send(ww.HttpRequest(url, body=body)) as response:
        return b"".join([data async for data in response.body])


async def test_large_bodies_go_both_ways_on_one_connection(
    transport: ww.Transport, tls: ssl.SSLContext | None
) -> None:
    connections = []

    async def handler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connections.append(writer)
        while True:
            await echo(reader, writer)

    async with listening(handler, tls) as url:
        assert [await fetch(transport, url, LARGE) == LARGE for _ in range(2)] == [True, True]
    assert len(connections) == 1


async def test_a_connection_closed_while_idle_is_replaced(
    transport: ww.Transport, tls: ssl.SSLContext | None
) -> None:
    async with listening(echo, tls) as url:
        await fetch(transport, url)
        await asyncio.sleep(0.05)
        assert await fetch(transport, url) == b"hi"


async def test_framing_decides_whether_a_close_cut_the_reply(
    transport: ww.Transport, tls: ssl.SSLContext | None
) -> None:
    heads = [b"", b"content-length: 9\r\n"]

    async def handler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\nhi")
        writer.write(b"HTTP/1.1 200 OK\r\n%b\r\nsome" % heads.pop(0))

    async with listening(handler, tls) as url:
        assert await fetch(transport, url) == b"some"
        with pytest.raises(ww.TruncatedError):
            await fetch(transport, url)


async def test_cancelling_a_handshake_closes_the_socket(transport: ww.Transport) -> None:
    greeted, closed = asyncio.Event(), asyncio.Event()

    async def handler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while await reader.read(4096):
            greeted.set()
        closed.set()

    async with listening(handler, None) as url:
        task = asyncio.create_task(fetch(transport, url.replace("http", "https")))
        await greeted.wait()
        task.cancel()
        await asyncio.wait_for(closed.wait(), 5)


@pytest.mark.parametrize("fault", [b"", b"not a chunk\r\n"])
async def test_what_came_before_a_fault_is_delivered(
    transport: ww.Transport, tls: ssl.SSLContext | None, fault: bytes
) -> None:
    answered = asyncio.Event()

    async def handler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
        await answered.wait()
        writer.write(b"4\r\nsome\r\n" + fault)

    async with listening(handler, tls) as url, transport.send(ww.HttpRequest(url)) as response:
        answered.set()
        await asyncio.sleep(0.02)
        assert await anext(response.body) == b"some"
        with pytest.raises(ww.TruncatedError):
            await anext(response.body)


async def test_cancelling_an_upload_that_nobody_reads_closes_the_socket(
    transport: ww.Transport, tls: ssl.SSLContext | None
) -> None:
    begun, finished = asyncio.Event(), asyncio.Event()

    async def handler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        begun.set()
        await finished.wait()

    async with listening(handler, tls) as url:
        task = asyncio.create_task(fetch(transport, url, LARGE * 4))
        await begun.wait()
        await asyncio.sleep(0.02)
        before = len(os.listdir("/dev/fd"))
        task.cancel()
        await asyncio.wait([task])
        after = len(os.listdir("/dev/fd"))
        finished.set()
    assert after < before


async def test_a_refusal_during_an_upload_is_read_and_the_next_request_works(
    transport: ww.Transport,
) -> None:
    async def refuse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 413 No\r\ncontent-length: 2\r\nconnection: close\r\n\r\nno")
        while await reader.read(1 << 20):
            pass

    handlers = [refuse, echo]
    async with listening(lambda *ends: handlers.pop(0)(*ends), None) as url:
        assert await fetch(transport, url, LARGE) == b"no"
        assert await fetch(transport, url) == b"hi"
