"""Sample where warmwire's CPU goes on one workload, by package."""

import argparse
import asyncio
import os
import signal
from collections import Counter
from types import FrameType

from benchmarks.cpu import processes
from benchmarks.cpu.clients import Setup
from benchmarks.cpu.clients.with_warmwire import Client
from benchmarks.cpu.worker import warmed_up
from benchmarks.cpu.workloads import MODELS, WORKLOADS, Workload

_OWNERS = ("h11", "httpcore", "httpx", "anyio", "aiohttp", "asyncio", "warmwire", "benchmarks")
_SAMPLES = 1000
_INTERVAL = 0.001


def _owner(frame: FrameType | None) -> str:
    """Time in the standard library, in C code or in the collector goes to whoever called it."""
    while frame:
        path = frame.f_globals.get("__name__", "").split(".")
        if path[0] in _OWNERS:
            return ".".join(path[:3]) if path[0] == "warmwire" else str(path[0])
        frame = frame.f_back
    return "other"


async def _sample(client: Client, workload: Workload) -> Counter[str]:
    owners: Counter[str] = Counter()
    signal.signal(signal.SIGPROF, lambda _, frame: owners.update([_owner(frame)]))
    async with client.connected():
        conversation = await warmed_up(client, workload)
        while owners.total() < _SAMPLES:
            conversation.prepare(workload)
            signal.setitimer(signal.ITIMER_PROF, _INTERVAL, _INTERVAL)
            await conversation.turn(workload.streams)
            signal.setitimer(signal.ITIMER_PROF, 0)
            workload = workload.later(1)
    return owners


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cpu.profiler", description=__doc__)
    parser.add_argument("workload", choices=[key for key, w in WORKLOADS.items() if not w.cold])
    parser.add_argument("--dialect", choices=MODELS, default="anthropic-messages")
    parser.add_argument("--aiohttp", action="store_true", help='run with http="aiohttp"')
    arguments = parser.parse_args()
    workload = WORKLOADS[arguments.workload]
    with processes.server() as server:
        os.environ["SSL_CERT_FILE"] = str(server.authorities)
        url = server.tls_url if workload.tls else server.plain_url
        client = Client(Setup(url, arguments.dialect, arguments.aiohttp))
        owners = asyncio.run(_sample(client, workload))
    for owner, count in owners.most_common(15):
        print(f"{count / owners.total():4.0%} {owner}")


if __name__ == "__main__":
    main()
