"""The loopback vendor. It prints its plain and TLS ports, then answers each prompt it is sent.

Replies are rendered once and requests are never parsed as JSON, so it stays ahead of any client.
"""

import asyncio
import re
import ssl
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import certifi
import trustme

from benchmarks.cpu.replies import events_of
from benchmarks.cpu.workloads import RESULT_MARK, WORKLOADS, Dialect, Workload

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_PROMPT = re.compile(rb"workload (\w+) with (\d+) deltas for (\d+) streams")
_OK = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
_REFUSED = b"HTTP/1.1 400 Incomplete Request\r\ncontent-length: 0\r\n\r\n"


@cache
def _writes(workload: Workload, dialect: Dialect) -> list[bytes]:
    """Each event is an HTTP chunk of its own, as from a vendor that flushes every event."""

    def chunks(*events: str) -> bytes:
        return "".join(f"{len(event):x}\r\n{event}\r\n" for event in events).encode()

    events = events_of(workload, dialect)
    writes = [_OK + chunks(*events.opening), *map(chunks, events.deltas)]
    writes.append(chunks(*events.closing, ""))
    return writes if workload.gap else [b"".join(writes)]


@cache
def _gate(streams: int) -> asyncio.Barrier:
    """Holds replies back until all of a workload's streams are open at the same time."""
    return asyncio.Barrier(streams)


async def _answer(head: bytes, body: bytes, writer: asyncio.StreamWriter) -> None:
    prompt = _PROMPT.search(body)
    if not prompt:
        writer.write(_REFUSED)
        return
    workload = replace(
        WORKLOADS[prompt[1].decode()],
        deltas=int(prompt[2]),
        streams=int(prompt[3]),
        tool_rounds=body.count(RESULT_MARK.encode()),
    )
    dialect: Dialect = "anthropic-messages" if b"/v1/messages" in head else "openai-chat"
    await _gate(workload.streams).wait()
    for data in _writes(workload, dialect):
        writer.write(data)
        await writer.drain()
        await asyncio.sleep(workload.gap)


async def _converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, OSError):
        while length := _LENGTH.search(head := await reader.readuntil(b"\r\n\r\n")):
            await _answer(head, await reader.readexactly(int(length[1])), writer)
    writer.close()


def _tls_context(bundle: Path) -> ssl.SSLContext:
    """Writes the authorities for clients to trust: the usual ones, which cost CPU, and its own."""
    authority = trustme.CA()
    bundle.write_bytes(Path(certifi.where()).read_bytes() + b"\n" + authority.cert_pem.bytes())
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context


async def _serve(bundle: Path) -> None:
    servers = [
        await asyncio.start_server(_converse, "127.0.0.1", 0, backlog=2048, ssl=context)
        for context in (None, _tls_context(bundle))
    ]
    print(*(server.sockets[0].getsockname()[1] for server in servers), flush=True)
    await asyncio.gather(*(server.serve_forever() for server in servers))


if __name__ == "__main__":
    asyncio.run(_serve(Path(sys.argv[1])))
