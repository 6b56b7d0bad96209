"""The default transport's sockets, plain and with TLS, against servers that write raw bytes."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
import trustme

import warmwire as ww

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
LARGE = bytes(range(256)) * 20_000


@pytest.fixture(params=["http", "https"])
def tls(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> ssl.SSLContext | None:
    if request.param == "http":
        return None
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return context


@asynccontextmanager
async def listening(handler: Handler, tls: ssl.SSLContext | None) -> AsyncIterator[str]:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                await handler(reader, writer)
        finally:
            writer.transport.abort()

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}/"


async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
    assert length
    body = await reader.readexactly(int(length[1]))
    writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))
    await writer.drain()


async def fetch(transport: ww.HttpxTransport, url: str, body: bytes = b"hi") -> bytes:
    async with transport.send(ww.HttpRequest(url, body=body)) as response:
        return b"".join([data async for data in response.body])


async def test_large_bodies_go_both_ways_on_one_connection(tls: ssl.SSLContext | None) -> None:
    connections = []

    async def handler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connections.append(writer)
        while True:
            await echo(reader, writer)

    async with listening(handler, tls) as url, ww.HttpxTransport() as transport:
        assert [await fetch(transport, url, LARGE) == LARGE for _ in range(2)] == [True, True]
    assert len(connections) == 1


async def test_a_connection_closed_while_idle_is_replaced(tls: ssl.SSLContext | None) -> None:
    async with listening(echo, tls) as url, ww.HttpxTransport() as transport:
        await fetch(transport, url)
        await asyncio.sleep(0.05)
        assert await fetch(transport, url) == b"hi"


async def test_framing_decides_whether_a_close_cut_the_reply(tls: ssl.SSLContext | None) -> None:
    heads = [b"", b"content-length: 9\r\n"]

    async def handler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\nhi")
        writer.write(b"HTTP/1.1 200 OK\r\n%b\r\nsome" % heads.pop(0))

    async with listening(handler, tls) as url, ww.HttpxTransport() as transport:
        assert await fetch(transport, url) == b"some"
        with pytest.raises(ww.TruncatedError):
            await fetch(transport, url)


async def test_cancelling_a_handshake_closes_the_socket() -> None:
    greeted, closed = asyncio.Event(), asyncio.Event()

    async def handler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while await reader.read(4096):
            greeted.set()
        closed.set()

    async with listening(handler, None) as url, ww.HttpxTransport() as transport:
        task = asyncio.create_task(fetch(transport, url.replace("http", "https")))
        await greeted.wait()
        task.cancel()
        await asyncio.wait_for(closed.wait(), 5)


async def test_a_certificate_for_another_name_is_refused(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("other.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    async with listening(echo, context) as url, ww.HttpxTransport() as transport:
        with pytest.raises(ww.ProviderConnectionError, match="mismatch"):
            await fetch(transport, url)
