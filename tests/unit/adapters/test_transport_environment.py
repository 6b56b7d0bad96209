"""The proxies and certificates that the environment names."""

from importlib.util import find_spec

import httpx
import pytest

import warmwire as ww
from tests.server import certified, free_port, serving
from tests.transports import all_transports, fetch, hello, opened, own_transports


def root(server):
    return server.url.removesuffix("/v1")


@pytest.mark.parametrize(
    ("no_proxy", "host", "route"),
    [
        ("", "127.0.0.1", "proxy"),
        ("*", "127.0.0.1", "direct"),
        ("other.test,*", "127.0.0.1", "direct"),
        ("other.test, 127.0.0.1", "127.0.0.1", "direct"),
        ("127.0.0.1/8", "127.0.0.1", "direct"),
        ("::1", "127.0.0.1", "proxy"),
        ("127.0.0.1:{port}", "127.0.0.1", "direct"),
        ("127.0.0.1:1", "127.0.0.1", "proxy"),
        ("http://127.0.0.1", "127.0.0.1", "direct"),
        ("https://127.0.0.1", "127.0.0.1", "proxy"),
        ("all://localhost:{port}", "localhost", "direct"),
        ("LOCALHOST", "localhost", "direct"),
        ("host", "localhost", "proxy"),
        (".localhost", "localhost", "proxy"),
    ],
)
async def test_no_proxy_is_read_as_an_httpx_client_reads_it(monkeypatch, no_proxy, host, route):
    async with (
        serving(lambda peer: peer.answer(b"direct")) as server,
        serving(lambda peer: peer.answer(b"proxy")) as proxy,
    ):
        monkeypatch.setenv("HTTP_PROXY", root(proxy))
        monkeypatch.setenv("NO_PROXY", no_proxy.format(port=httpx.URL(server.url).port))
        for kind in ("httpx client", "httpx", "aiohttp"):
            async with opened(kind) as transport:
                url = server.url.replace("127.0.0.1", host)
                assert await fetch(transport, url) == route.encode(), kind


@own_transports
async def test_https_is_tunnelled_and_only_the_proxy_sees_its_password(kind, monkeypatch, tmp_path):
    passwords = []

    def noting(handler):
        return lambda peer: (
            passwords.append(peer.headers.get("proxy-authorization")) or handler(peer)
        )

    async with (
        serving(noting(hello), certified(tmp_path / "ca.pem")) as server,
        serving(noting(lambda peer: peer.tunnel())) as proxy,
    ):
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("ALL_PROXY", root(proxy).replace("http://", "a:b@"))
        async with opened(kind) as transport:
            assert [await fetch(transport, server.url) for _ in range(2)] == [b"hello"] * 2
        await proxy.all_closed()
    assert passwords == ["Basic YTpi", None, None]


@all_transports
@pytest.mark.parametrize("fault", ["dead", "refusing"])
async def test_a_proxy_that_fails_is_named_without_its_password(kind, fault, monkeypatch, tmp_path):
    async with (
        serving(hello, certified(tmp_path / "ca.pem")) as server,
        serving(lambda peer: peer.answer(b"no", 407)) as proxy,
    ):
        address = f"127.0.0.1:{free_port() if fault == 'dead' else httpx.URL(proxy.url).port}"
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("HTTPS_PROXY", f"http://user:SECRET@{address}")
        async with opened(kind) as transport:
            with pytest.raises(ww.ProviderConnectionError, match=f"proxy {address}") as caught:
                await fetch(transport, server.url)
    assert "SECRET" not in str(caught.value) and server.connections == 0


@own_transports
@pytest.mark.parametrize(
    ("proxy", "advice"),
    [
        ("ftp://127.0.0.1:{port}", "no proxy URL"),
        ("http://127.0.0.1:port", "no proxy URL"),
        pytest.param(
            "socks5://127.0.0.1:{port}",
            "SOCKS.*httpx",
            marks=pytest.mark.skipif(bool(find_spec("socksio")), reason="SOCKS is installed"),
        ),
    ],
)
async def test_a_proxy_that_cannot_be_used_is_a_config_error(kind, proxy, advice, monkeypatch):
    async with serving(hello) as server, opened(kind) as transport:
        monkeypatch.setenv("HTTP_PROXY", proxy.format(port=httpx.URL(server.url).port))
        with pytest.raises(ww.ConfigError, match=advice):
            await fetch(transport, server.url)


@own_transports
@pytest.mark.parametrize(
    ("name", "trusted", "error", "words"),
    [
        ("127.0.0.1", "", ww.ProviderConnectionError, "CERTIFICATE"),
        ("other.test", "ca.pem", ww.ProviderConnectionError, "mismatch"),
        ("127.0.0.1", "missing.pem", ww.ConfigError, "SSL_CERT_FILE"),
    ],
)
async def test_certificates_are_checked(kind, name, trusted, error, words, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", trusted and str(tmp_path / trusted))
    async with (
        serving(hello, certified(tmp_path / "ca.pem", name)) as server,
        opened(kind) as transport,
    ):
        with pytest.raises(error, match=words):
            await fetch(transport, server.url)
    assert server.requests == 0
