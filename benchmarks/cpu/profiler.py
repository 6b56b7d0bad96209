"""Sample where warmwire's CPU goes on one workload, by package."""

import argparse
import asyncio
import signal
from collections import Counter
from types import FrameType

from benchmarks.cpu import processes
from benchmarks.cpu.clients import Setup
from benchmarks.cpu.clients.with_warmwire import Client
from benchmarks.cpu.workloads import MODELS, WORKLOADS, Workload

_OWNERS = ("h11", "httpcore", "httpx", "anyio", "asyncio", "warmwire", "benchmarks")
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
    history = client.history(workload)
    owners: Counter[str] = Counter()

    async def one_round() -> None:
        sessions = (f"session-{n}" for n in range(workload.streams))
        await asyncio.gather(*(client.turn(history, session, [""].append) for session in sessions))

    async with client.connected():
        await one_round()
        signal.signal(signal.SIGPROF, lambda _, frame: owners.update([_owner(frame)]))
        signal.setitimer(signal.ITIMER_PROF, _INTERVAL, _INTERVAL)
        while owners.total() < _SAMPLES:
            await one_round()
        signal.setitimer(signal.ITIMER_PROF, 0)
    return owners


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cpu.profiler", description=__doc__)
    parser.add_argument("workload", choices=[key for key, w in WORKLOADS.items() if not w.cold])
    parser.add_argument("--dialect", choices=MODELS, default="anthropic-messages")
    arguments = parser.parse_args()
    with processes.server() as url:
        client = Client(Setup(url, arguments.dialect, aiohttp=False))
        owners = asyncio.run(_sample(client, WORKLOADS[arguments.workload]))
    for owner, count in owners.most_common(15):
        print(f"{count / owners.total():4.0%} {owner}")


if __name__ == "__main__":
    main()
