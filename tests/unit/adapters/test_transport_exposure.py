"""Who gets what a caller's client adds, and whether a failed request may have been billed."""

import asyncio

import httpx
import pytest

import warmwire as ww
from tests.server import free_port, serving
from tests.transports import BORROWED, all_transports, fetch, hello, opened


@pytest.mark.parametrize("kind", BORROWED)
@pytest.mark.parametrize("proxied", [False, True])
async def test_a_download_gets_the_callers_route_but_none_of_its_secrets(kind, proxied):
    seen = []

    async def handler(peer):
        seen.append(f"{peer.target} {peer.headers}")
        await peer.answer(b"hello", 200, {"set-cookie": f"reply{len(seen)}=1"})

    async def sign(request):
        request.headers["x-signed"] = "by-hook"

    async with serving(handler) as server:
        url = f"http://127.0.0.1:{free_port()}/" if proxied else server.url
        async with opened(
            kind,
            headers={"x-gateway": "in-header"},
            cookies={"id": "in-cookie"},
            params={"key": "in-query"},
            auth=("me", "password"),
            event_hooks={"request": [sign]},
            proxy=server.url.removesuffix("/v1") if proxied else None,
        ) as transport:
            assert await fetch(transport, url, method="GET") == b"hello"
            await fetch(transport, url, body=b"hi")
    secrets = ["in-header", "in-cookie", "in-query", "Basic", "by-hook"]
    assert [[secret for secret in secrets if secret in sent] for sent in seen] == [[], secrets]
    assert "reply1" not in seen[1]


async def failure_of(transport, url):
    with pytest.raises(ww.ProviderConnectionError) as caught:
        await fetch(transport, url, body=b"hi")
    return type(caught.value).__name__


@all_transports
@pytest.mark.parametrize("ending", ["close", "reset"])
async def test_a_break_after_the_request_was_written_is_a_lost_connection(kind, ending):
    async def handler(peer):
        getattr(peer, ending)()

    async with serving(handler) as server, opened(kind) as transport:
        assert await failure_of(transport, server.url) == "ConnectionLostError"


@all_transports
async def test_a_failure_to_connect_is_no_lost_connection(kind):
    async with opened(kind) as transport:
        url = f"http://127.0.0.1:{free_port()}/"
        assert await failure_of(transport, url) == "ProviderConnectionError"


@all_transports
async def test_a_tunnel_that_breaks_while_it_is_opened_is_no_lost_connection(kind, monkeypatch):
    async def handler(peer):
        peer.close()

    async with serving(handler) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "nothing.invalid")
        async with opened(kind) as transport:
            url = f"https://127.0.0.1:{free_port()}/"
            assert await failure_of(transport, url) == "ProviderConnectionError"
    assert proxy.connections == 1


@all_transports
@pytest.mark.parametrize(
    ("seconds", "error"),
    [
        (0, "ProviderConnectionError"),
        pytest.param(2.2, "ConnectionLostError", marks=pytest.mark.long),
    ],
)
async def test_a_pooled_connection_was_stale_only_if_it_fails_at_once(kind, seconds, error):
    async def handler(peer):
        if server.requests == 1:
            return await hello(peer)
        await asyncio.sleep(seconds)
        return peer.close()

    async with serving(handler) as server, opened(kind) as transport:
        await fetch(transport, server.url)
        assert await failure_of(transport, server.url) == error


@pytest.mark.parametrize(
    ("raised", "error"),
    [(httpx.ReadError, "ConnectionLostError"), (httpx.ConnectError, "ProviderConnectionError")],
)
async def test_a_callers_transport_is_judged_by_its_error(raised, error):
    def handler(request):
        raise raised("no")

    async with opened("httpx client", transport=httpx.MockTransport(handler)) as transport:
        assert await failure_of(transport, "http://127.0.0.1/") == error
