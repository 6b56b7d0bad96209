import asyncio
import socket

import httpx
import uvicorn
from service import create_app

import warmwire as ww
from warmwire.testing import FakeContainer, FakeProvider


async def test_the_reply_is_relayed_and_a_failure_is_named():
    provider = FakeProvider(["Hello", ww.QuotaError("No credit")])
    transport = httpx.ASGITransport(create_app(FakeContainer(provider=provider)))
    async with httpx.AsyncClient(transport=transport, base_url="http://service") as http:
        answered, failed = [await http.post("/ask", json={"text": "Hi"}) for _ in range(2)]
    assert answered.text == 'data: {"text": "Hello"}\n\ndata: {"stop_reason": "stop"}\n\n'
    assert failed.text == 'data: {"error": "quota"}\n\n'


async def test_a_client_that_disconnects_closes_the_vendors_connection():
    hung_up = asyncio.Event()

    async def endless_vendor(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b'HTTP/1.1 200 OK\r\n\r\ndata: {"choices":[{"delta":{"content":"Hi"}}]}\n\n')
        await reader.read()
        writer.close()
        hung_up.set()

    vendor = await asyncio.start_server(endless_vendor, "127.0.0.1", 0)
    base_url = f"http://127.0.0.1:{vendor.sockets[0].getsockname()[1]}/v1"
    settings = ww.Settings(model="llamacpp", vendors={"llamacpp": {"base_url": base_url}})
    server = uvicorn.Server(
        uvicorn.Config(create_app(ww.Container(settings=settings)), log_config=None)
    )
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/ask"
    serving = asyncio.create_task(server.serve([listener]))
    try:
        async with (
            httpx.AsyncClient() as http,
            http.stream("POST", url, json={"text": "?"}) as reply,
        ):
            assert await anext(reply.aiter_lines()) == 'data: {"text": "Hi"}'
        await asyncio.wait_for(hung_up.wait(), 10)
    finally:
        server.should_exit = True
        await serving
        vendor.close()
