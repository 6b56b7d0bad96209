"""A body that is written in slices arrives as it was."""

import random

from tests.server import certified, serving
from tests.transports import all_transports, fetch, hello, opened


@all_transports
async def test_a_large_body_arrives_whole_over_tls(kind, monkeypatch, tmp_path):
    body, arrived = random.Random(0).randbytes(2_500_000), []

    async def keep(peer):
        arrived.append(peer.body)
        await hello(peer)

    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    async with serving(keep, certified(tmp_path / "ca.pem")) as server, opened(kind) as transport:
        for url in (server.url, f"{server.url}?alt=sse"):
            assert await fetch(transport, url, body=body) == b"hello"
    assert arrived == [body, body]
