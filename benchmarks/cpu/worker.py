"""One client in its own process and environment. Each line on stdin is a workload to time once."""

import asyncio
import gc
import importlib
import json
import resource
import sys
import time
from dataclasses import replace
from typing import Any

from benchmarks.cpu.clients import Client, Setup
from benchmarks.cpu.workloads import Workload, digest


def _report(cpu: float, outputs: list[str]) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = peak if sys.platform == "darwin" else peak * 1024
    print(json.dumps({"cpu": cpu, "peak_bytes": peak_bytes, "digest": digest(outputs)}), flush=True)


class Conversation:
    """One workload's turns, as an agent would take them: each in the session of the one before."""

    def __init__(self, client: Client, key: str) -> None:
        self.key = key
        self._client = client
        self._history: list[Any] = []

    def prepare(self, workload: Workload) -> None:
        """Brings the history up to date. This is the application's work, so it is not timed."""
        whole = self._client.history(workload)
        kept = self._history if workload.tool_rounds else []
        self._history = [*kept, *whole[len(kept) :]]
        if workload.rebuilt:
            self._history = self._client.reloaded(self._history)

    async def turn(self, streams: int) -> list[list[str]]:
        outputs: list[list[str]] = [[] for _ in range(streams)]
        await asyncio.gather(
            *(
                self._client.turn(self._history, f"{self.key}-{n}", output.append)
                for n, output in enumerate(outputs)
            )
        )
        return outputs


async def warmed_up(client: Client, workload: Workload) -> Conversation:
    """A conversation whose turn before `workload` has been taken."""
    before = workload.later(-1) if workload.tool_rounds else replace(workload, deltas=2)
    # One call alone comes first, so that a crowd does not race to build what a library caches.
    for warming in (Workload("burst", "", deltas=2), before):
        conversation = Conversation(client, warming.key)
        await _round(conversation, warming)
    return conversation


async def _round(conversation: Conversation, workload: Workload) -> tuple[float, list[str]]:
    conversation.prepare(workload)
    # The collector stays on, but no round pays for the garbage of the one before.
    gc.collect()
    started = time.process_time()
    outputs = await conversation.turn(workload.streams)
    return time.process_time() - started, ["".join(output) for output in outputs]


async def _first_delta(client: Client, workload: Workload) -> tuple[float, list[str]]:
    arrivals: list[tuple[float, str]] = []
    await client.turn(
        client.history(workload), "session", lambda p: arrivals.append((time.process_time(), p))
    )
    return next(cpu for cpu, piece in arrivals if piece), ["".join(p for _, p in arrivals)]


async def _work(module: str, setup: Setup) -> None:
    client: Client = importlib.import_module(f"benchmarks.cpu.clients.{module}").Client(setup)
    conversation = None
    async with client.connected():
        while line := (await asyncio.to_thread(sys.stdin.readline)).strip():
            workload = Workload(**json.loads(line))
            if workload.cold:
                _report(*await _first_delta(client, workload))
                continue
            if conversation is None or conversation.key != workload.key:
                conversation = await warmed_up(client, workload)
            _report(*await _round(conversation, workload))


if __name__ == "__main__":
    asyncio.run(_work(sys.argv[1], Setup(**json.loads(sys.argv[2]))))
