"""Keeps track of the calls that a registered provider makes through warmwire itself.

Such a provider is often just a wrapper around a built-in one. To the application the two are then
one call: it has one tenant, one set of retries and one `CallFinished`.
"""

from collections.abc import Awaitable
from contextvars import ContextVar
from typing import Protocol, TypeVar

from warmwire.adapters.calls.tally import Tally
from warmwire.adapters.calls.targets import ModelName
from warmwire.adapters.calls.tenant import Tenant
from warmwire.domain.usage import Usage

T = TypeVar("T")


class InnerCall(Protocol):
    error: BaseException | None
    # False while the outer call is to report this one as a part of itself.
    reports: bool

    @property
    def tally(self) -> Tally: ...

    @property
    def last_usage(self) -> Usage | None:
        """That of its latest attempt, once that is over."""

    @property
    def given_up(self) -> set[ModelName]: ...

    async def leave(self) -> bool:
        """End the call unless a task is waiting inside it, and say whether it is over."""


class NestedCalls:
    """The calls that a registered provider makes during one attempt."""

    def __init__(self, tenant: Tenant, session_id: str | None) -> None:
        self._tenant = tenant
        self._session_id = session_id
        self._open = True
        self._calls: list[InnerCall] = []
        self._same_client: list[InnerCall] = []
        self._parts: list[InnerCall] = []

    async def running(self, step: Awaitable[T]) -> T:
        token = _CURRENT.set(self)
        try:
            return await step
        finally:
            _CURRENT.reset(token)

    def admit(self, call: InnerCall, tenant: Tenant, session_id: str | None) -> Tenant:
        """Gives an inner call's tenant: the outer one's, unless it has one of its own."""
        outer = self._tenant
        self._calls.append(call)
        if tenant.runtime is not outer.runtime:
            return tenant
        self._same_client.append(call)
        tenant = outer if tenant.name is None else tenant
        if self._open and (tenant.name, session_id) == (outer.name, self._session_id):
            call.reports = False
            self._parts.append(call)
        return tenant

    async def close(self) -> Tally:
        """The sum of the outer call's parts. Any that is still running reports itself."""
        self._open = False
        for call in list(self._parts):
            if not await call.leave():
                call.reports = True
                self._parts.remove(call)
        return sum((call.tally for call in self._parts), Tally())

    def has_counted(self, usage: Usage) -> bool:
        """Whether the provider's reply only passes on what its inner calls have counted."""
        if usage == Usage():
            return bool(self._parts)
        counted = [call.last_usage for call in self._same_client if call.last_usage]
        return usage in counted or usage == sum(counted, Usage())

    def given_up_before(self, error: BaseException) -> set[ModelName] | None:
        """The models that were tried by the inner call whose failure `error` is or wraps."""
        chain = (error, error.__cause__, error.__context__)
        failed = (call for call in self._calls if call.error and call.error in chain)
        return next((call.given_up for call in failed), None)


_CURRENT: ContextVar[NestedCalls | None] = ContextVar("warmwire.nested", default=None)
current_nesting = _CURRENT.get
