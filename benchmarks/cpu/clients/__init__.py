"""One module for each library, imported only in that library's environment."""

import json
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from benchmarks.cpu.workloads import Dialect, Workload

KEY = "benchmark"
# Every pool may keep a connection for each stream, for as long as a run lasts.
POOL: dict[str, Any] = {
    "max_connections": 1000,
    "max_keepalive_connections": 1000,
    "keepalive_expiry": 600,
}

Emit = Callable[[str], None]


def through_json(history: list[Any]) -> list[Any]:
    return list(json.loads(json.dumps(history)))


@dataclass(frozen=True)
class Setup:
    url: str
    dialect: Dialect
    aiohttp: bool


class Client(Protocol):
    def connected(self) -> AbstractAsyncContextManager[object]: ...

    def history(self, workload: Workload) -> list[Any]:
        """The conversation in the library's own types. This is not timed."""

    def reloaded(self, history: list[Any]) -> list[Any]:
        """The history after it was saved and loaded in the library's usual way. Not timed."""

    async def turn(self, history: list[Any], session_id: str, emit: Emit) -> None:
        """Stream one reply, and emit each piece of its text or tool arguments."""
