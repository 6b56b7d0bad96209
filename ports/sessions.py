from collections.abc import Callable
from typing import Protocol, TypeVar

from warmwire.domain.cache.state import Session

T = TypeVar("T")


class StoreError(Exception):
    """The session store is down, too slow, or holds state that cannot be read."""


class SessionStore(Protocol):
    """Where each conversation's cache state is kept between calls."""

    async def read(self, session_id: str) -> Session:
        """A copy of the state, which is empty for an unknown or expired session."""

    async def update(self, session_id: str, change: Callable[[Session], T]) -> T:
        """Atomically let `change` edit the state. It may be run again after a conflict.

        In the store that calls use, an update that was started lands even if its task is cancelled.
        """

    async def delete(self, session_id: str) -> None: ...

    async def aclose(self) -> None: ...


class SharedStore(SessionStore, Protocol):
    """A store outside the process. `width` is how many things it is given to do at once."""

    width: int
