"""Keeps track of the calls that a registered provider makes through warmwire itself.

Such a provider is often just a wrapper around a built-in one. To the application the two are then
one call: it has one tenant, one set of retries and one `CallFinished`.
"""

from collections.abc import Awaitable
from contextvars import ContextVar
from typing import Protocol, TypeVar

from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.calls.tally import Tally
from warmwire.domain.usage import Usage

T = TypeVar("T")


class InnerCall(Protocol):
    tally: Tally
    error: BaseException | None
    # False while the enclosing call is to report this one as a part of itself.
    reports: bool

    async def leave(self) -> bool:
        """End the call unless a task is waiting inside it, and say whether it is over."""


class Enclosure:
    """One attempt on a registered provider, and the calls that it made meanwhile."""

    def __init__(self, runtime: Runtime, session_id: str | None) -> None:
        self._runtime = runtime
        self._session_id = session_id
        self._open = True
        self._calls: list[InnerCall] = []
        self._same_client: list[InnerCall] = []
        self.parts: list[InnerCall] = []

    async def running(self, step: Awaitable[T]) -> T:
        token = _CURRENT.set(self)
        try:
            return await step
        finally:
            _CURRENT.reset(token)

    def admit(self, call: InnerCall, runtime: Runtime, session_id: str | None) -> Runtime:
        """Gives an inner call's runtime: the enclosing tenant's, unless it has a tenant."""
        own = self._runtime
        self._calls.append(call)
        if runtime.under_way is not own.under_way:
            return runtime
        self._same_client.append(call)
        runtime = own if runtime.tracker.tenant is None else runtime
        if self._open and (runtime.tracker.tenant, session_id) == (
            own.tracker.tenant,
            self._session_id,
        ):
            call.reports = False
            self.parts.append(call)
        return runtime

    async def close(self, tally: Tally) -> None:
        """Add this call's parts to `tally`. Any that is still running reports itself."""
        self._open = False
        for call in list(self.parts):
            if await call.leave():
                tally.absorb(call.tally)
            else:
                call.reports = True
                self.parts.remove(call)

    def has_counted(self, usage: Usage) -> bool:
        """Whether the provider's reply only passes on what its inner calls have counted."""
        if usage == Usage():
            return bool(self.parts)
        counted = [call.tally.ending.usage for call in self._same_client if call.tally.ending]
        return usage in counted or usage == sum(counted, Usage())

    def source_of(self, error: BaseException) -> InnerCall | None:
        """The inner call whose failure `error` is or wraps."""
        chain = (error, error.__cause__, error.__context__)
        return next((call for call in self._calls if call.error and call.error in chain), None)


_CURRENT: ContextVar[Enclosure | None] = ContextVar("warmwire.enclosure", default=None)
current_enclosure = _CURRENT.get
