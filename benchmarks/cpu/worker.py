"""One client in its own process and environment. Each line on stdin asks for one timed round."""

import asyncio
import gc
import importlib
import json
import resource
import sys
import time
from dataclasses import replace

from benchmarks.cpu.clients import Client, Setup
from benchmarks.cpu.workloads import WORKLOADS, Workload, digest


def _report(cpu: float, outputs: list[str]) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = peak if sys.platform == "darwin" else peak * 1024
    print(json.dumps({"cpu": cpu, "peak_bytes": peak_bytes, "digest": digest(outputs)}), flush=True)


async def _round(client: Client, workload: Workload) -> tuple[float, list[str]]:
    history = client.history(workload)
    outputs: list[list[str]] = [[] for _ in range(workload.streams)]
    # The collector stays on, but no round pays for the garbage of the one before.
    gc.collect()
    started = time.process_time()
    await asyncio.gather(
        *(client.turn(history, f"session-{n}", out.append) for n, out in enumerate(outputs))
    )
    return time.process_time() - started, ["".join(out) for out in outputs]


async def _warm_up(client: Client, workload: Workload) -> None:
    # One call alone comes first, so that a crowd does not race to build what a library caches.
    for warming in (WORKLOADS["burst"], workload):
        await _round(client, replace(warming, deltas=2))


async def _first_delta(client: Client, workload: Workload) -> tuple[float, list[str]]:
    arrivals: list[tuple[float, str]] = []
    await client.turn(
        client.history(workload), "session", lambda p: arrivals.append((time.process_time(), p))
    )
    return next(cpu for cpu, piece in arrivals if piece), ["".join(p for _, p in arrivals)]


async def _work(module: str, setup: Setup) -> None:
    client: Client = importlib.import_module(f"benchmarks.cpu.clients.{module}").Client(setup)
    warm = set()
    async with client.connected():
        while key := (await asyncio.to_thread(sys.stdin.readline)).strip():
            workload = WORKLOADS[key]
            if workload.cold:
                _report(*await _first_delta(client, workload))
                continue
            if key not in warm:
                await _warm_up(client, workload)
                warm.add(key)
            _report(*await _round(client, workload))


if __name__ == "__main__":
    asyncio.run(_work(sys.argv[1], Setup(**json.loads(sys.argv[2]))))
