"""A loopback HTTP server whose every byte a test controls."""

import asyncio
import socket
import struct
from contextlib import asynccontextmanager, suppress

import warmwire as ww


class Peer:
    """One request, and the means to answer it."""

    def __init__(self, target, headers, body, reader, writer):
        self.target, self.headers, self.body = target, headers, body
        self._reader, self._writer = reader, writer

    async def write(self, data):
        self._writer.write(data)
        await self._writer.drain()

    async def start(self, status=200, headers=None):
        fields = {"transfer-encoding": "chunked", **(headers or {})}
        lines = [f"HTTP/1.1 {status} X", *(f"{name}: {value}" for name, value in fields.items())]
        await self.write("\r\n".join([*lines, "", ""]).encode())

    async def send(self, data):
        await self.write(b"%x\r\n%b\r\n" % (len(data), data))

    async def end(self):
        await self.send(b"")

    async def answer(self, body, status=200, headers=None):
        await self.start(status, headers)
        await self.send(body)
        await self.end()

    async def hang(self):
        """Say nothing until the client goes away."""
        await self._reader.read()

    def close(self):
        self._writer.close()

    def reset(self):
        linger = struct.pack("ii", 1, 0)
        self._writer.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, linger
        )
        self._writer.transport.abort()


class Server:
    def __init__(self, handler):
        self.url = ""
        self.connections = self.requests = 0
        self.tasks = set()
        self._handler = handler

    def settings(self, vendor="anthropic", **settings):
        return ww.Settings(
            vendors={vendor: {"base_url": self.url, "api_key": "KEY-123456789"}}, **settings
        )

    async def all_closed(self):
        """Fails if the client keeps a connection open."""
        async with asyncio.timeout(10):
            while self.tasks:
                await asyncio.sleep(0.005)

    async def _serve(self, reader, writer):
        self.connections += 1
        self.tasks.add(task := asyncio.current_task())
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
                while not writer.is_closing():
                    first, *lines = (
                        (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                    )
                    headers = {k.lower(): v for k, _, v in (line.partition(": ") for line in lines)}
                    body = await reader.readexactly(int(headers.get("content-length", 0)))
                    self.requests += 1
                    await self._handler(Peer(first.split()[1], headers, body, reader, writer))
        finally:
            writer.close()
            self.tasks.discard(task)


@asynccontextmanager
async def serving(handler, ssl=None):
    server = Server(handler)
    listener = await asyncio.start_server(server._serve, "127.0.0.1", 0, backlog=1024, ssl=ssl)
    scheme = "https" if ssl else "http"
    server.url = f"{scheme}://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
    try:
        yield server
    finally:
        listener.close()
        for task in server.tasks:
            task.cancel()
        await server.all_closed()


def relay_to(transport):
    """A handler that puts a transport, such as the simulated vendor, on a real socket."""

    async def handle(peer):
        request = ww.HttpRequest(
            f"http://vendor{peer.target}", headers=peer.headers, body=peer.body
        )
        async with transport.send(request) as response:
            await peer.start(response.status, response.headers)
            async for data in response.body:
                await peer.send(data)
            await peer.end()

    return handle


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
