"""A loopback HTTP server whose every byte a test controls."""

import asyncio
import socket
import ssl
import struct
import threading
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager, suppress

import trustme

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

    async def tunnel(self):
        """Answer a proxy's CONNECT: pass bytes to and from the loopback port that it names."""
        host, port = self.target.split(":")
        assert host == "127.0.0.1"
        reader, writer = await asyncio.open_connection(host, port)
        await self.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(_pipe(self._reader, writer), _pipe(reader, self._writer))

    def close(self):
        self._writer.close()

    def reset(self):
        linger = struct.pack("ii", 1, 0)
        self._writer.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, linger
        )
        self._writer.transport.abort()


async def _pipe(reader, writer):
    try:
        while data := await reader.read(1 << 16):
            writer.write(data)
    finally:
        writer.close()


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
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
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


@contextmanager
def serving_apart(handler, ssl=None):
    """A server on a thread of its own, for a test that blocks its loop or runs several."""
    started = Future()

    async def serve():
        async with serving(handler, ssl) as server:
            server.loop, stop = asyncio.get_running_loop(), asyncio.Event()
            started.set_result((server, stop))
            await stop.wait()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    server, stop = started.result()
    try:
        yield server
    finally:
        server.loop.call_soon_threadsafe(stop.set)
        thread.join()


def certified(authority_file, name="127.0.0.1"):
    """A server's TLS context, signed by a new authority that is written to the file."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(authority_file)
    return context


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
