"""What the live transports put on the wire, and what they make of the bytes that come back."""

import gzip
import logging
import sys
import tracemalloc
import zlib

import brotli
import httpx
import pytest
import respx

import warmwire as ww
from tests.command import python
from tests.server import serving
from tests.transports import all_transports, fetch, hello, opened, own_transports

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MIB = 1 << 20
TEXT = b"".join(b"line %d\n" % n for n in range(20_000))
COMPRESSORS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=3)),
    ("zstd", zstd.compress),
    ("GZIP, br", lambda data: brotli.compress(gzip.compress(data, 1), quality=3)),
]


@own_transports
async def test_a_request_goes_as_written_with_no_cookie_and_nothing_added(kind):
    seen = []

    async def handler(peer):
        seen.append((peer.target, peer.headers, peer.body))
        await peer.answer(b"hello", 200, {"set-cookie": "a=b"})

    async with serving(handler) as server, opened(kind) as transport:
        url = server.url.replace("//", "//user:password@") + "/a%3Ab%2Fc:d é?e=%2F&f=a%20b"
        for _ in range(2):
            await fetch(transport, url, headers={"authorization": "Bearer k"}, body=b"hi")
    headers = {
        "host": server.url.split("/")[2],
        "user-agent": "warmwire",
        "authorization": "Bearer k",
        "content-length": "2",
    }
    assert seen == 2 * [("/v1/a%3Ab%2Fc:d%20%C3%A9?e=%2F&f=a%20b", headers, b"hi")]


@own_transports
async def test_headers_come_in_lower_case_however_long_or_repeated(kind):
    headers = {"X-Id": "a", "x-id": "b", "X-Long": "x" * 20_000}
    async with (
        serving(lambda peer: peer.answer(b"hello", 200, headers)) as server,
        opened(kind) as transport,
        transport.send(ww.HttpRequest(server.url)) as response,
    ):
        assert (response.headers["x-id"], len(response.headers["x-long"])) == ("a, b", 20_000)


@all_transports
@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_a_request_is_sent_once_though_its_connection_dies(kind, method):
    async def handler(peer):
        return peer.close() if server.requests == 2 else await hello(peer)

    async with serving(handler) as server, opened(kind) as transport:
        await fetch(transport, server.url, method=method)
        with pytest.raises(ww.ProviderConnectionError, match="pooled"):
            await fetch(transport, server.url, method=method)
    assert server.requests == 2


@all_transports
@pytest.mark.parametrize(
    ("sent", "ending", "error"),
    [
        (b"", "reset", ww.ProviderConnectionError),
        (b"not http\r\n\r\n", "close", ww.ProviderConnectionError),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nsome", "close", ww.TruncatedError),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nsome", "reset", ww.ProviderConnectionError),
    ],
)
async def test_a_network_fault_is_typed_and_quotes_no_secret(kind, sent, ending, error):
    async def handler(peer):
        await peer.write(sent)
        getattr(peer, ending)()

    async with serving(handler) as server, opened(kind) as transport:
        with pytest.raises(error) as caught:
            await fetch(transport, f"{server.url}?key=SECRET")
    assert "SECRET" not in str(caught.value) and caught.value.__context__ is None


@own_transports
async def test_a_url_or_header_that_cannot_be_sent_is_refused(kind):
    async with serving(hello) as server, opened(kind) as transport:
        for url in ("127.0.0.1/v1", "ftp://127.0.0.1/", "http://127.0.0.1:port/", "http://[/"):
            with pytest.raises(ww.InvalidRequestError, match="base_url"):
                await fetch(transport, url)
        with pytest.raises(ww.InvalidRequestError, match="headers"):
            await fetch(transport, server.url, headers={"x-a": "b\r\nx-c: d"})
    assert server.requests == 0


@own_transports
async def test_no_log_holds_a_secret_from_the_url(kind, caplog):
    caplog.set_level(logging.DEBUG)
    async with serving(hello) as server, opened(kind) as transport:
        await fetch(transport, server.url.replace("//", "//user:SECRET@") + "?key=SECRET")
    assert "SECRET" not in caplog.text


def compressed(body, encoding, size=None):
    async def handler(peer):
        await peer.start(200, {"content-encoding": encoding})
        for start in range(0, len(body), size or len(body)):
            await peer.send(body[start : start + (size or len(body))])
        await peer.end()

    return serving(handler)


@own_transports
@pytest.mark.parametrize(("encoding", "compress"), [*COMPRESSORS, ("identity", bytes)])
async def test_a_compressed_body_is_given_plain(kind, encoding, compress):
    async with compressed(compress(TEXT), encoding, 5000) as server, opened(kind) as transport:
        assert await fetch(transport, server.url) == TEXT


@pytest.mark.parametrize(("encoding", "compress"), COMPRESSORS)
async def test_a_small_body_that_inflates_hugely_is_never_held_whole(encoding, compress):
    async with (
        compressed(compress(bytes(16 * MIB)), encoding) as server,
        opened("httpx client") as transport,
        transport.send(ww.HttpRequest(server.url)) as response,
    ):
        tracemalloc.start()
        try:
            size = sum([len(data) async for data in response.body])
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert size == 16 * MIB and peak < 8 * MIB


@pytest.mark.parametrize("encoding", ["gzip", "br", "zstd", ",".join(["gzip"] * 100)])
async def test_a_body_that_cannot_be_decompressed_is_malformed(encoding):
    async with compressed(b"\xff" * 50, encoding) as server, opened("httpx") as transport:
        with pytest.raises(ww.MalformedResponseError, match="decompressed"):
            await fetch(transport, server.url)


async def test_a_body_that_the_callers_hook_has_read_is_given_once_decompressed():
    hooks = {"response": [lambda response: response.aread()]}
    async with (
        compressed(gzip.compress(TEXT), "gzip") as server,
        opened("httpx client", event_hooks=hooks) as transport,
    ):
        assert await fetch(transport, server.url) == TEXT


def test_a_client_that_is_not_asynchronous_is_refused_at_once():
    with httpx.Client(verify=False) as client, pytest.raises(TypeError, match="AsyncClient"):
        ww.HttpxTransport(client)


@pytest.mark.parametrize("using", ["httpcore", "httpx"])
async def test_respx_sees_the_default_transport(using):
    async with serving(hello) as server, opened("httpx") as transport:
        with respx.mock(using=using) as mock:
            route = mock.post(server.url, params={"alt": "sse"}).respond(content=b"mocked")
            assert await fetch(transport, f"{server.url}?alt=sse", body=b"hi") == b"mocked"
    assert route.calls.last.request.content == b"hi" and server.connections == 0


def test_choosing_aiohttp_without_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    with pytest.raises(ww.ConfigError, match=r"warmwire\[aiohttp\]"):
        ww.Container(settings=ww.Settings(http="aiohttp")).transport()


@pytest.mark.long
@own_transports
async def test_only_the_chosen_library_is_imported(kind):
    run = await python(
        "-c",
        "import sys, warmwire as ww\n"
        f"ww.Container(settings=ww.Settings(http={kind!r})).client()\n"
        "print(*{'httpx', 'aiohttp'} & set(sys.modules))",
    )
    assert run.stdout.split() == [kind], run.stderr
