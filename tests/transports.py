"""Every live transport, opened in the same way."""

from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module

import pytest

import warmwire as ww

OWN = ("httpx", "aiohttp")
BORROWED = ("httpx client", "httpx2 client")
own_transports = pytest.mark.parametrize("kind", OWN)
all_transports = pytest.mark.parametrize("kind", OWN + BORROWED)


@asynccontextmanager
async def opened(kind, **client_options):
    """A caller's client gets room for one connection, so that losing it hangs the next call."""
    async with AsyncExitStack() as stack:
        if kind in OWN:
            transport = ww.Container(settings=ww.Settings(http=kind)).transport()
        else:
            library = import_module(kind.split()[0])
            options = {"limits": library.Limits(max_connections=1), "verify": False}
            client = library.AsyncClient(**options | client_options)
            transport = ww.HttpxTransport(await stack.enter_async_context(client))
        stack.push_async_callback(transport.aclose)
        yield transport


async def fetch(transport, url, **fields):
    request = ww.HttpRequest(url, **{"timeouts": ww.Timeouts(header=10, stall=10)} | fields)
    async with transport.send(request) as response:
        return b"".join([data async for data in response.body])


def hello(peer):
    return peer.answer(b"hello")
