"""The one place where a request is sent again: as it was, mended, or to another model."""

import random
from collections.abc import Sequence
from dataclasses import replace

from warmwire.adapters.calls.attempt import EmptyReply, VendorAttempt
from warmwire.adapters.calls.credentials import KEY_HEADERS
from warmwire.adapters.calls.registered import RegisteredAttempt
from warmwire.adapters.calls.targets import Candidate, ModelName
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.codec.mending import Lesson, is_repeat, lesson_from
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.errors import HeaderTimeoutError, ProviderError, TotalTimeoutError
from warmwire.domain.events import FallingBack, Retrying
from warmwire.domain.request import Request
from warmwire.domain.retry import calls_for_fallback

Attempt = VendorAttempt | RegisteredAttempt

_MOST_MENDS = 3


class RetryOwner:
    """Decides each attempt of one call: which model is tried, and what follows when it fails."""

    def __init__(
        self, tenant: Tenant, candidates: Sequence[Candidate], request: Request, *, stream: bool
    ) -> None:
        first, *fallbacks = candidates
        # One model, however often and under whatever spec it is listed, gets one set of attempts.
        by_name = {first.name_for(request): first}
        for other in fallbacks:
            by_name.setdefault(other.name_for(), other)
        self.candidate, *self._untried = by_name.values()
        if not tenant.keyring.owner and _brings_a_key(request):
            # Its key cannot follow it to another vendor, where the client's own would pay.
            self._untried = [other for other in self._untried if other.info.id == first.info.id]
        self.request = request
        self.given_up: set[ModelName] = set()
        self._asked, self._first_vendor = request, first.info.id
        self._tenant, self._runtime, self._stream = tenant, tenant.runtime, stream
        # The last error of each model that was given up, and then those of the current one.
        self._earlier: list[ProviderError] = []
        self._failures: list[ProviderError] = []
        self._mends: list[tuple[ProviderError, Lesson]] = []

    @property
    def name(self) -> ModelName:
        return self.candidate.name_for(self.request)

    async def next_attempt(self) -> Attempt:
        candidate, request, tenant = self.candidate, self.request, self._tenant
        for vendor in (other.source for other in self._untried):
            if isinstance(vendor, Vendor):
                dialect = self._runtime.targets.dialects[vendor.dialect]
                await tenant.keyring.warn_if_keyless(vendor, dialect)
        if not isinstance(candidate.source, Vendor):
            request = replace(request, model=request.model or candidate.model)
            return RegisteredAttempt(tenant, candidate.source, request, self._stream)
        lessons = [lesson for _, lesson in self._mends]
        encoded = await tenant.encode(
            candidate, request, lessons, stream=self._stream, fallback=bool(self._earlier)
        )
        is_last = len(self._failures) + 1 >= self._runtime.retries.max_attempts
        was_empty = any(isinstance(failure, EmptyReply) for failure in self._failures)
        return VendorAttempt(tenant, encoded, accept_empty=is_last or was_empty)

    async def recover(
        self, error: ProviderError, failed: Attempt | None, requests: int, delivered: bool = False
    ) -> None:
        """Get ready for the next attempt, or raise `error` if there is none to make."""
        self._runtime.under_way.check_open()
        vendor, error.model = self.name
        error.provider, error.attempts = vendor, max(requests, 1)
        error.earlier = tuple(other for other in self._earlier if other is not error)
        if delivered:
            raise error
        self._failures.append(error)
        if (delay := self._delay_after(error, failed)) is None:
            self._fall_back(error)
            return
        attempt, kind, reason = len(self._failures), error.kind, error.summary
        self._runtime.events(
            Retrying(provider=vendor, attempt=attempt, delay=delay, kind=kind, reason=reason)
        )
        if delay:
            await self._runtime.clock.sleep(delay)

    def _delay_after(self, error: ProviderError, failed: Attempt | None) -> float | None:
        """Seconds to wait before trying this model again, or `None` to give it up."""
        policy = self._runtime.retries
        if isinstance(failed, RegisteredAttempt) and failed.given_up is not None:
            # A call inside it has done the retrying, and the falling back.
            self.given_up |= failed.given_up
            vendors = map(self._runtime.targets.vendors.get, dict(failed.given_up))
            if any(vendor and vendor.fallback == () for vendor in vendors):
                # A wrapper does not make a prompt for a private server any less private.
                self._untried = [other for other in self._untried if not other.is_general]
            return None
        if not self._stream and isinstance(error, HeaderTimeoutError | TotalTimeoutError):
            # The model may be writing a long reply, which would take as long and be billed again.
            return None
        if isinstance(error, EmptyReply) or self._learn_from(error, failed):
            return 0.0 if len(self._failures) < policy.max_attempts else None
        return policy.delay(self._failures, random.random())

    def _learn_from(self, error: ProviderError, failed: Attempt | None) -> bool:
        """Remember what a refusal teaches, if anything, so that the next request differs."""
        if not isinstance(failed, VendorAttempt) or failed.encoded.ask.counting:
            return False
        refused, book, tenant = failed.encoded, self._runtime.lessons, self._tenant.name
        if self._mends and is_repeat(error, self._mends[-1][0]):
            # The last mend did not help, so the refusal was misread.
            book.withdraw(tenant, refused.ask, self._mends.pop()[1])
            return False
        used = [lesson.rule for _, lesson in self._mends]
        if len(used) == _MOST_MENDS or not (lesson := lesson_from(error, refused, used)):
            return False
        book.remember(tenant, refused.ask, lesson)
        self._mends.append((error, lesson))
        return True

    def _fall_back(self, error: ProviderError) -> None:
        self.given_up.add(self.name)
        self._untried = [other for other in self._untried if other.name_for() not in self.given_up]
        # Once the first choice is out, whatever ails a fallback, the next may work.
        if not (self._untried and (self._earlier or calls_for_fallback(error))):
            raise error
        failed, self.candidate = self.candidate.info.id, self._untried.pop(0)
        successor = self.candidate.info.id
        self._earlier.append(error)
        self._failures, self._mends = [], []
        self.request = replace(self._asked, model=None)
        if successor != self._first_vendor:
            self.request = replace(self.request, extra_body=None, extra_headers=None)
        self._runtime.events(
            FallingBack(provider=failed, to=successor, kind=error.kind, reason=error.summary)
        )


def _brings_a_key(request: Request) -> bool:
    return any(name.lower() in KEY_HEADERS for name in request.extra_headers or ())
