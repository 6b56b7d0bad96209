"""Ends a call early at one loop step after another, in every way, and checks what follows.

After each, the next call must work, the books must balance, and no socket or task may be left.
"""

import asyncio
import itertools
import os
import tempfile
from collections import Counter
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from unittest import mock

import anyio

import warmwire as ww
from tests.server import certified, serving
from tests.soak import blocking
from tests.soak.books import MODEL, Books, open_files

LIBRARIES = ("httpx", "aiohttp")


async def passes(count):
    for _ in range(count):
        await asyncio.sleep(0)


async def read(client, call, should_leave=lambda: False):
    async with client.provider(MODEL).stream(call.request) as stream:
        async for chunk in stream:
            call.chunks.append(chunk)
            if should_leave():
                return
    call.result = stream.result


async def execute(client, call):
    call.result = await client.provider(MODEL).execute(call.request)


async def cancel(start, client, call, moment, close):
    task = asyncio.create_task(start(client, call))
    await moment
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


async def cancel_again_and_again(start, client, call, moment, close):
    task = asyncio.create_task(start(client, call))
    await moment
    while task.cancel():
        await passes(1)
    with suppress(asyncio.CancelledError):
        await task


async def cancel_scope(start, client, call, moment, close):
    async with anyio.create_task_group() as group:
        group.start_soon(start, client, call)
        await moment
        group.cancel_scope.cancel()


async def leave(start, client, call, moment, close):
    await start(client, call, moment.done)


async def read_with_no_block(client, call, should_leave):
    stream = client.provider(MODEL).stream(call.request)
    async for chunk in stream:
        call.chunks.append(chunk)
        if should_leave():
            return
    call.result = stream.result


async def close_client(start, client, call, moment, close):
    task = asyncio.create_task(start(client, call))
    await moment
    await close()
    with blocking.closed_error_allowed():
        await task


ENDINGS = [
    *itertools.product(
        [cancel, cancel_again_and_again, cancel_scope, close_client], [read, execute]
    ),
    (leave, read),
    (leave, read_with_no_block),
]


async def sweep(end, start, http, tls, books):
    async def connect():
        opening = ww.connect(server.settings(http=http, **blocking.PATIENCE), events=books.note)
        return await stack.enter_async_context(opening)

    async def at(step, call):
        await passes(step)
        return bool(call.finished)

    async with serving(books.answer, tls) as server, AsyncExitStack() as stack:
        files, client = open_files(), await connect()
        await read(client, books.new_call())
        for step in itertools.count():
            call, following = books.new_call(), books.new_call()
            moment = asyncio.create_task(at(step, call))
            async with asyncio.timeout(blocking.HANG):
                await end(start, client, call, moment, stack.aclose)
                too_late = await moment
                if end is close_client:
                    await settled(server, files, connections=0)
                    client = await connect()
                await read(client, following)
                await settled(server, files, books.idle_connections)
            summary = await client.sessions.summary(call.request.session_id)
            books.outcomes[books.audit(call, None if end is close_client else summary)] += 1
            assert books.audit(following) == "done"
            if too_late:
                return


async def settled(server, files, connections):
    """Waits until only the idle connections are left, each a socket at either end."""
    while (
        asyncio.all_tasks() - server.tasks != {asyncio.current_task()}
        or len(server.tasks) > connections
        or open_files() > files + 2 * connections
    ):
        await asyncio.sleep(0.001)


def sweep_in_new_loop(*case):
    asyncio.run(sweep(*case))


def sweeps(tls):
    """Each is the name of a case, its books, and a function that runs it."""
    for http, pooled in itertools.product(LIBRARIES, [True, False]):
        case = f"{http}, {'TLS' if tls else 'plain'}, {'pooled' if pooled else 'new connections'}"
        for end, start in ENDINGS:
            books = Books(pooled=pooled)
            run = partial(sweep_in_new_loop, end, start, http, tls, books)
            yield f"{end.__name__} of {start.__name__} on {case}", books, run
        for end in blocking.ENDINGS:
            # From another thread and with no pause, the whole reply would come in one read.
            books = Books(pooled=pooled, pause=0.001)
            run = partial(blocking.sweep, end, http, tls, books)
            yield f"sync {end.__name__} on {case}", books, run


def soak(at_least):
    """Runs whole rounds of every case, plain and with TLS in turn, until enough calls are made."""
    calls, outcomes = 0, Counter()
    with tempfile.TemporaryDirectory() as folder:
        context = certified(authority := Path(folder, "ca.pem"))
        with mock.patch.dict(os.environ, SSL_CERT_FILE=str(authority)):
            rounds = itertools.cycle([None, context])
            while calls < at_least:
                for name, books, run in sweeps(next(rounds)):
                    try:
                        run()
                    except BaseException as error:
                        error.add_note(f"In {name}, at step {len(books.calls) // 2 - 1}")
                        raise
                    calls += len(books.calls)
                    outcomes += books.outcomes
    return calls, outcomes
