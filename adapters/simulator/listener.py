"""Serving the vendor's answers over HTTP/1.1 on a loopback port."""

import asyncio
import socket
import threading
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from http.client import responses

import h11

from warmwire.domain.errors import ProviderError
from warmwire.ports.transport import HttpRequest, HttpResponse

_HOST = "127.0.0.1"

Exchange = Callable[[HttpRequest], AbstractAsyncContextManager[HttpResponse]]


class Listener:
    """A server that runs for the length of a `with` or `async with` block, and gives its URL.

    It has a thread of its own, so the block may make blocking calls to it.
    """

    def __init__(self, exchange: Exchange, port: int) -> None:
        self._exchange = exchange
        self._port = port

    def __enter__(self) -> str:
        bound = socket.create_server((_HOST, self._port))
        url = f"http://{_HOST}:{bound.getsockname()[1]}"
        self._loop = asyncio.SelectorEventLoop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=(bound, url), daemon=True)
        self._thread.start()
        return url

    def __exit__(self, *exc_info: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def __aenter__(self) -> str:
        return self.__enter__()

    async def __aexit__(self, *exc_info: object) -> None:
        self.__exit__()

    def _run(self, bound: socket.socket, url: str) -> None:
        # Leaving the runner cancels the connections that are still open.
        with bound, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(bound, url))

    async def _serve(self, bound: socket.socket, url: str) -> None:
        bound.setblocking(False)
        open_connections: set[asyncio.Task[None]] = set()

        def accept() -> None:
            with suppress(BlockingIOError, ConnectionAbortedError):
                peer, _ = bound.accept()
                task = asyncio.create_task(_Connection(peer, self._exchange, url).serve())
                open_connections.add(task)
                task.add_done_callback(open_connections.discard)
                task.add_done_callback(lambda _: peer.close())

        self._loop.add_reader(bound, accept)
        await self._closing.wait()
        self._loop.remove_reader(bound)


class _Connection:
    def __init__(self, peer: socket.socket, exchange: Exchange, url: str) -> None:
        peer.setblocking(False)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._peer, self._exchange, self._url = peer, exchange, url
        self._http = h11.Connection(h11.SERVER)
        self._loop = asyncio.get_running_loop()

    async def serve(self) -> None:
        """Answer one request after another. A scripted network fault ends the connection."""
        with suppress(ProviderError, ConnectionError):
            try:
                while request := await self._read_request():
                    await self._answer(request)
                    if self._http.our_state is not h11.DONE:
                        return
                    self._http.start_next_cycle()
            except h11.RemoteProtocolError as error:
                await self._send_head(error.error_status_hint, {"content-length": "0"})

    async def _read_request(self) -> HttpRequest | None:
        head = await self._next_event()
        if not isinstance(head, h11.Request):
            return None
        if self._http.they_are_waiting_for_100_continue:
            await self._send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        while isinstance(event := await self._next_event(), h11.Data):
            body += event.data
        return HttpRequest(
            self._url + head.target.decode(),
            method=head.method.decode(),
            headers={name.decode(): value.decode("latin-1") for name, value in head.headers},
            body=bytes(body),
        )

    async def _answer(self, request: HttpRequest) -> None:
        # The request has no timeouts, so a stall lasts until the server closes.
        async with self._exchange(request) as response:
            await self._send_head(response.status, dict(response.headers))
            async for chunk in response.body:
                if request.method != "HEAD":
                    await self._send(h11.Data(chunk))
        await self._send(h11.EndOfMessage())

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._loop.sock_recv(self._peer, 1 << 16))
        return event

    async def _send_head(self, status: int, headers: dict[str, str]) -> None:
        reason = responses.get(status, "")
        await self._send(
            h11.Response(status_code=status, headers=[*headers.items()], reason=reason)
        )

    async def _send(self, event: h11.Event) -> None:
        await self._loop.sock_sendall(self._peer, self._http.send(event) or b"")
