"""The one place where a request is sent again: as it was, mended, or to another model."""

import random
from collections.abc import Sequence
from dataclasses import replace

from warmwire.adapters.calls.attempt import Batches, EmptyReply, VendorModel
from warmwire.adapters.calls.credentials import KEY_HEADERS
from warmwire.adapters.calls.registered import RegisteredModel
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.calls.tally import Tally
from warmwire.adapters.codec.mending.lessons import Lesson
from warmwire.adapters.codec.mending.rules import is_repeat, lesson_from
from warmwire.domain.errors import HeaderTimeoutError, ProviderError, TotalTimeoutError
from warmwire.domain.events import FallingBack, Retrying
from warmwire.domain.request import Request
from warmwire.domain.retry import calls_for_fallback

# What a call can be tried on.
Model = VendorModel | RegisteredModel

_MOST_MENDS = 3


class Attempts:
    """The attempts of one call: which model is being tried, and what to do when it fails."""

    def __init__(
        self, models: Sequence[Model], request: Request, runtime: Runtime, tally: Tally
    ) -> None:
        first, *fallbacks = models
        # One model, however often and under whatever spec it is listed, gets one set of attempts.
        by_name = {(first.info.id, request.model or first.info.default_model): first}
        for other in fallbacks:
            by_name.setdefault((other.info.id, other.info.default_model), other)
        self.model, *self._untried = by_name.values()
        if runtime.accounts.operator_pays and _brings_a_key(request):
            # Its key cannot follow it to another vendor, where the client's own would pay.
            self._untried = [other for other in self._untried if other.info.id == first.info.id]
        self.request = request
        self._asked, self._first_vendor = request, first.info.id
        self._runtime = runtime
        self._tally = tally
        self._given_up: list[ProviderError] = []
        self._failures: list[ProviderError] = []
        self._streamed = True
        self._mends: list[tuple[Model, ProviderError, Lesson]] = []

    @property
    def _name(self) -> tuple[str, str | None]:
        return self.model.info.id, self.request.model or self.model.info.default_model

    async def start(self, *, stream: bool) -> Batches:
        """Begin the next attempt."""
        model, tally, self._streamed = self.model, self._tally, stream
        tally.encoded, tally.ending, tally.partial = None, None, lambda: None
        for fallback in self._untried:
            if isinstance(fallback, VendorModel):
                await self._runtime.accounts.warn_if_keyless(fallback.vendor)
        if isinstance(model, RegisteredModel):
            return model.send(self.request, tally, stream=stream)
        own = [lesson for whose, _, lesson in self._mends if whose is model]
        encoded = await model.encode(
            self.request, stream=stream, fallback=bool(self._given_up), lessons=own
        )
        is_last = len(self._failures) + 1 >= self._runtime.retries.max_attempts
        was_empty = any(isinstance(failure, EmptyReply) for failure in self._failures)
        return model.send(encoded, tally, accept_empty=is_last or was_empty)

    async def recover(self, error: ProviderError, *, delivered: bool = False) -> None:
        """Get ready for the next attempt, or raise `error` if there is none to make."""
        vendor, error.model = self._name
        error.provider, error.attempts = vendor, max(self._tally.attempts, 1)
        error.earlier = tuple(other for other in self._given_up if other is not error)
        if delivered:
            raise error
        self._failures.append(error)
        delay = self._delay_after(error, mended=self._learn_from(error))
        if delay is None:
            self._fall_back(error)
            return
        attempt, kind, reason = len(self._failures), error.kind, error.summary
        self._runtime.events(
            Retrying(provider=vendor, attempt=attempt, delay=delay, kind=kind, reason=reason)
        )
        if delay:
            await self._runtime.clock.sleep(delay)

    def _delay_after(self, error: ProviderError, *, mended: bool) -> float | None:
        """Seconds to wait before trying this model again, or `None` to give it up."""
        policy = self._runtime.retries
        if self._name in self._tally.spent_models:
            return None
        if not self._streamed and isinstance(error, HeaderTimeoutError | TotalTimeoutError):
            # The model may be writing a long reply, which would take as long and be billed again.
            return None
        if mended or isinstance(error, EmptyReply):
            return 0.0 if len(self._failures) < policy.max_attempts else None
        return policy.delay(self._failures, random.random())

    def _learn_from(self, error: ProviderError) -> bool:
        """Remember what a refusal teaches, if anything, so that the next request differs."""
        model, refused = self.model, self._tally.encoded
        if not (isinstance(model, VendorModel) and refused):
            return False
        tried = [(earlier, lesson) for whose, earlier, lesson in self._mends if whose is model]
        if tried and is_repeat(error, tried[-1][0]):
            # The last mend did not help, so the refusal was misread.
            self._runtime.accounts.withdraw(refused, self._mends.pop()[2])
            return False
        used = [lesson.rule for _, lesson in tried]
        if len(self._mends) == _MOST_MENDS or not (lesson := lesson_from(error, refused, used)):
            return False
        self._runtime.accounts.remember(refused, lesson)
        self._mends.append((model, error, lesson))
        return True

    def _fall_back(self, error: ProviderError) -> None:
        spent = self._tally.spent_models
        spent.add(self._name)
        self._untried = [m for m in self._untried if (m.info.id, m.info.default_model) not in spent]
        # Once the first choice is out, whatever ails a fallback, the next may work.
        if not (self._untried and (self._given_up or calls_for_fallback(error))):
            raise error
        failed, self.model = self.model.info.id, self._untried.pop(0)
        successor = self.model.info.id
        self._given_up.append(error)
        self._failures = []
        self.request = replace(self._asked, model=None)
        if successor != self._first_vendor:
            self.request = replace(self.request, extra_body=None, extra_headers=None)
        self._runtime.events(
            FallingBack(provider=failed, to=successor, kind=error.kind, reason=error.summary)
        )


def _brings_a_key(request: Request) -> bool:
    return any(name.lower() in KEY_HEADERS for name in request.extra_headers or ())
