"""The work that is waiting for a shared store, in order for each session."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct, field

from warmwire.domain.cache.state import Session

# A longer transaction would keep losing to the short ones of other processes.
_LONGEST_BATCH = 100


class Job(Struct, frozen=True):
    """One read, update or deletion. Whoever asked for it may cancel `outcome`, but not the job."""

    kind: Literal["read", "update", "delete"]
    change: Callable[[Session], Any] | None = None
    outcome: asyncio.Future[Any] = field(default_factory=asyncio.Future)


class Backlog:
    """A queue of jobs for each session. Sessions take turns, and each has one batch out at most."""

    def __init__(self) -> None:
        self.size = 0
        self._queues: dict[str, deque[Job]] = {}
        self._turns: deque[str] = deque()

    def add(self, session_id: str, job: Job) -> None:
        if session_id not in self._queues:
            self._queues[session_id] = deque()
            self._turns.append(session_id)
        self._queues[session_id].append(job)
        self.size += 1

    def take(self) -> tuple[str, list[Job]] | None:
        """The next session, and its oldest jobs as far as they are of one kind."""
        if not self._turns:
            return None
        session_id = self._turns.popleft()
        queue = self._queues[session_id]
        batch = [queue.popleft()]
        while queue and queue[0].kind == batch[0].kind and len(batch) < _LONGEST_BATCH:
            batch.append(queue.popleft())
        self.size -= len(batch)
        return session_id, batch

    def finish(self, session_id: str) -> None:
        """The batch that was taken is over, so the session may have another turn."""
        if self._queues[session_id]:
            self._turns.append(session_id)
        else:
            del self._queues[session_id]
