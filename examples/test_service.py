import asyncio
import json
import socket
from contextlib import asynccontextmanager
from decimal import Decimal

import httpx
import pytest
import uvicorn
from service import Tenant, create_app

import warmwire as ww
from warmwire.testing import FakeContainer, Fault, SimulatedVendor

ACME, BOLT = ({"authorization": f"Bearer {name}-token"} for name in ("acme", "bolt"))


@pytest.fixture
def tenants():
    return {
        "acme-token": Tenant("acme", {"anthropic": "acme-key"}),
        "bolt-token": Tenant("bolt", {"anthropic": "bolt-key"}),
    }


def calling(vendor, tenants):
    app = create_app(FakeContainer(transport=vendor), tenants)
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://service")


async def test_the_reply_is_relayed_and_a_failure_is_named(tenants):
    async with calling(SimulatedVendor(["Hi", Fault("quota")]), tenants) as http:
        answered, failed = [
            await http.post("/chats/1", json={"text": "?"}, headers=ACME) for _ in range(2)
        ]
        assert (await http.get("/bill", headers=ACME)).json()["calls"] == {"done": 1, "failed": 1}
    assert answered.text == 'data: {"text": "Hi"}\n\ndata: {"stop_reason": "stop"}\n\n'
    assert failed.text == 'data: {"error": "quota"}\n\n'
    assert len(tenants["acme-token"].histories["1"]) == 2


async def test_each_tenant_has_its_own_key_history_and_bill(tenants):
    vendor = SimulatedVendor(["Noted, Acme.", "Noted, Bolt.", "Anvils."])
    async with calling(vendor, tenants) as http:
        for tenant, text in ((ACME, "We sell anvils."), (BOLT, "We sell nuts."), (ACME, "What?")):
            await http.post("/chats/1", json={"text": text}, headers=tenant)
        acme, bolt = [(await http.get("/bill", headers=t)).json() for t in (ACME, BOLT)]
    keys = [request.headers["x-api-key"] for request in vendor.requests]
    assert keys == ["acme-key", "bolt-key", "acme-key"]
    _, from_bolt, from_acme = (request.body for request in vendor.requests)
    assert b"anvils" not in from_bolt and b"nuts" not in from_acme
    assert b"We sell anvils." in from_acme and b"Noted, Acme." in from_acme
    assert (acme["calls"], bolt["calls"]) == ({"done": 2}, {"done": 1})
    assert Decimal(acme["dollars"]["known"]) > Decimal(bolt["dollars"]["known"]) > 0


async def test_a_stranger_or_a_tenant_without_a_key_reaches_no_vendor(tenants):
    tenants["bolt-token"].keys = {}
    async with calling(vendor := SimulatedVendor(), tenants) as http:
        stranger, keyless = [
            await http.post("/chats/1", json={"text": "?"}, headers=headers)
            for headers in ({"authorization": "Bearer other"}, BOLT)
        ]
    assert (stranger.status_code, keyless.text) == (401, 'data: {"error": "auth"}\n\n')
    assert not vendor.requests


@asynccontextmanager
async def running(app):
    """The app on a real socket. Leaving waits for its requests to end."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    listener = socket.create_server(("127.0.0.1", 0))
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        await serving


async def test_a_client_that_disconnects_stops_the_vendor_and_is_billed(tenants):
    hung_up = asyncio.Event()
    events = [
        {"type": "message_start", "message": {"usage": {"input_tokens": 1000, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hi"}},
    ]

    async def endless_vendor(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        writer.writelines(f"data: {json.dumps(event)}\n\n".encode() for event in events)
        await reader.read()
        writer.close()
        hung_up.set()

    async with await asyncio.start_server(endless_vendor, "127.0.0.1", 0) as vendor:
        base_url = f"http://127.0.0.1:{vendor.sockets[0].getsockname()[1]}/v1"
        container = ww.Container(
            settings=ww.Settings(vendors={"anthropic": {"base_url": base_url}})
        )
        async with running(create_app(container, tenants)) as url, httpx.AsyncClient() as http:
            async with http.stream(
                "POST", f"{url}/chats/1", json={"text": "?"}, headers=ACME
            ) as sse:
                assert await anext(sse.aiter_lines()) == 'data: {"text": "Hi"}'
            await asyncio.wait_for(hung_up.wait(), 10)
    acme, bolt = tenants.values()
    assert (acme.bill.calls, bolt.bill.calls) == ({"left": 1}, {})
    assert acme.bill.dollars.known >= Decimal("0.002")  # The 1,000 tokens of input.
    assert not acme.bill.dollars.is_whole
    asked, reply = acme.histories["1"]
    assert (asked, reply.content) == (ww.User("?"), (ww.Text("Hi"),))
