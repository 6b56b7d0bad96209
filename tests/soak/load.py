"""Many calls at once against a vendor that fails three requests in ten."""

import asyncio
import gc
import random
import sys
import time
from collections import Counter
from functools import partial

import warmwire as ww
from tests.server import serving
from tests.soak.books import open_files
from tests.traffic import VENDORS, stream_of

FAULTS = (
    "reset",
    "reset late",
    "cut",
    "stall",
    "no headers",
    "429",
    "garbage",
    "not http",
    "close",
)
BODIES = {vendor: stream_of(vendor, "Hello", args=['{"path":', '"a"}']) for vendor in VENDORS}
SESSIONS = [str(number) for number in range(20)]
SPEED = 1000
# Python's own caches add up to about 2,000. A leak of one block a call fails the full run.
TOLERATED_BLOCKS = 5000


def faulty(rng):
    async def handle(peer):
        body = BODIES[peer.headers["x-vendor"]]
        fault = rng.choice(FAULTS) if rng.random() < 0.3 else None
        if fault in ("reset late", "cut", "stall"):
            await peer.start()
            await peer.send(body[: rng.randrange(1, len(body))])
        if fault in ("reset", "reset late"):
            peer.reset()
        elif fault == "cut":
            await peer.end()
        elif fault in ("stall", "no headers"):
            await peer.hang()
        elif fault == "429":
            await peer.answer(b"{}", 429, {"retry-after": "1"})
        elif fault == "garbage":
            await peer.answer(rng.randbytes(200))
        elif fault == "not http":
            await peer.write(rng.randbytes(50) + b"\r\n\r\n")
            peer.close()
        else:
            await peer.answer(body, 200, {"content-type": "text/event-stream"})
            if fault == "close":
                peer.close()

    return handle


async def read(stream):
    """The stream's result, which must be just what a reader who obeys `Restarted` has seen."""
    text, calls = "", []
    async for chunk in stream:
        if isinstance(chunk, ww.Restarted):
            text = ""
        text += chunk.text if isinstance(chunk, ww.TextDelta) else ""
        calls += [chunk] if isinstance(chunk, ww.ToolCall) else []
    assert (text, calls) == (stream.result.text, stream.result.tool_calls)
    return stream.result


async def one_call(client, rng):
    vendor = rng.choice(VENDORS)
    provider = client.provider(f"{vendor}/m", fallback=rng.choice([[], [f"{vendor}/n"]]))
    request = ww.Request(
        "Hi",
        session_id=rng.choice(SESSIONS),
        extra_headers={"x-vendor": vendor},
        restart=rng.random() < 0.5,
        timeout=rng.uniform(0.001, 1.5) * SPEED if rng.random() < 0.3 else None,
    )
    way = rng.choices(["stream", "execute", "early exit", "cancel"], [6, 2, 1, 1])[0]
    try:
        if way == "early exit":
            async with provider.stream(request) as stream:
                await anext(stream)
            return way
        call = provider.execute(request) if way == "execute" else read(provider.stream(request))
        async with asyncio.timeout(rng.random() * 0.2 if way == "cancel" else None):
            result = await call
    except ww.ProviderError as error:
        return "deadline" if "request's timeout" in error.message else error.kind
    except TimeoutError:
        return way
    assert (result.text, result.tool_calls[0].args) == ("Hello", {"path": "a"})
    return "result"


def tokens(usage):
    return (usage.input_tokens or 0) + (usage.output_tokens or 0)


def add_up(reported, event):
    if isinstance(event, ww.CallFinished):
        reported.update(calls=1, attempts=event.attempts, tokens=tokens(event.usage))


def is_leak(left):
    return left["sockets"] > 0 or left["tasks"] > 0 or left["memory blocks"] > TOLERATED_BLOCKS


def live_blocks():
    gc.collect()
    return sys.getallocatedblocks()


async def soak(http, calls, at_once):
    rng, outcomes = random.Random(0), Counter()

    async def run(client, count):
        remaining = iter(range(count))

        async def worker():
            for _ in remaining:
                outcomes[await one_call(client, rng)] += 1

        await asyncio.gather(*(worker() for _ in range(at_once)))

    async def phase(server, count):
        vendors = {vendor: {"base_url": server.url, "api_key": "key"} for vendor in VENDORS}
        settings = ww.Settings(
            http=http, vendors=vendors, header_timeout=1, stall_timeout=1, offline=True
        )
        reported, earlier = Counter(), server.requests
        events = partial(add_up, reported)
        async with ww.connect(settings, clock=FastClock(), events=events) as client:
            await run(client, count)
            await asyncio.sleep(0.1)
            # Idle connections may stay, but never more than were in use at once.
            assert len(server.tasks) <= at_once, f"{len(server.tasks)} connections are open"
            totals = [(await client.sessions.summary(name)).usage for name in SESSIONS]
        await server.all_closed()
        assert reported["calls"] == count, reported
        # An attempt on a connection that the vendor has closed never reaches it.
        assert server.requests - earlier <= reported["attempts"], reported
        assert sum(map(tokens, totals)) == reported["tokens"], reported

    async with serving(faulty(rng)) as server:
        await phase(server, min(calls, 500))
        outcomes.clear()
        files, tasks, blocks = open_files(), len(asyncio.all_tasks()), live_blocks()
        await phase(server, calls)
        await asyncio.sleep(0.1)
        left = {
            "sockets": open_files() - files,
            "tasks": len(asyncio.all_tasks()) - tasks,
            "memory blocks": live_blocks() - blocks,
        }
    return outcomes, left


class FastClock:
    """Real time, sped up so that a back-off is brief and a deadline still races the sockets."""

    def now(self):
        return time.monotonic() * SPEED

    async def sleep(self, seconds):
        await asyncio.sleep(seconds / SPEED)
