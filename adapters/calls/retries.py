"""The one place where a request is sent again: as it was, mended, or to another model."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from warmwire.adapters.calls.attempt import EmptyReply, VendorAttempt
from warmwire.adapters.calls.lineup import Lineup
from warmwire.adapters.calls.mender import Mender
from warmwire.adapters.calls.registered import RegisteredAttempt
from warmwire.adapters.calls.targets import Candidate
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.codec.request import Encoded
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.errors import ProviderError, ProviderTimeoutError, StreamStallError
from warmwire.domain.events import FallingBack, Retrying
from warmwire.domain.request import Request
from warmwire.domain.retry import calls_for_fallback, is_outage, refuses_tier

Attempt = VendorAttempt | RegisteredAttempt
# A deadline that cuts a silence of these seconds short still shows that the model is down.
_TELLING_SILENCE = 45.0


class RetryOwner:
    """Decides each attempt of one call: which model is tried, and what follows when it fails."""

    def __init__(
        self,
        tenant: Tenant,
        candidates: Sequence[Candidate],
        request: Request,
        *,
        stream: bool,
        summarising: bool = False,
    ) -> None:
        self.lineup = Lineup(tenant, candidates, request)
        self._tenant, self._runtime, self._stream = tenant, tenant.runtime, stream
        self._asked_at = self._runtime.clock.now()
        self._deadline = self._asked_at + (request.timeout or math.inf)
        self._started = self._tier_refused = False
        self._summarising = summarising
        # The last error of each model that was given up, and then those of the current one.
        self._earlier: list[ProviderError] = []
        self._failures: list[ProviderError] = []
        self._mender = Mender(self._runtime.lessons, tenant.name)

    async def next_attempt(self) -> Attempt:
        lineup, tenant = self.lineup, self._tenant
        if not self._started:
            self._started = True
            await lineup.start()
        candidate, request = lineup.candidate, lineup.request
        self._asked_at = self._runtime.clock.now()
        if not isinstance(candidate.source, Vendor):
            request = replace(request, model=request.model or candidate.model)
            return RegisteredAttempt(tenant, candidate.source, request, self._stream)
        encoded = await tenant.encode(
            candidate,
            request,
            self._mender.lessons,
            stream=self._stream,
            fallback=not lineup.is_first_choice,
            summarising=self._summarising,
            tier_refused=self._tier_refused,
        )
        if stands_in_for := lineup.stands_in_for:
            encoded = replace(encoded, send=replace(encoded.send, stands_in_for=stands_in_for))
        is_last = len(self._failures) + 1 >= self._runtime.retries.max_attempts
        was_empty = any(isinstance(failure, EmptyReply) for failure in self._failures)
        # A probe leaves half of its time for the fallback.
        is_probe = lineup.is_down and lineup.has_live_fallback
        patience = (self._deadline - self._asked_at) / 2 if is_probe else math.inf
        return VendorAttempt(tenant, encoded, accept_empty=is_last or was_empty, patience=patience)

    def accepted(self) -> None:
        """Note that the latest attempt has begun to give a reply."""
        self._mender.accepted()

    def succeeded(self) -> None:
        """Note that the latest attempt has given its whole reply."""
        self.lineup.answered(self._asked_at)

    def ran_out_of_time(self, error: ProviderError, silent: Attempt) -> None:
        """Note that the deadline came before this attempt had given anything."""
        took = self._runtime.clock.now() - self._asked_at
        self._give_up(error, silent, proves_outage=took >= _TELLING_SILENCE)

    def attribute(self, error: ProviderError, requests: int) -> None:
        """Write on `error` who failed, and what was tried before."""
        error.provider, error.model = self.lineup.name
        error.attempts = max(requests, 1)
        error.earlier = tuple(other for other in self._earlier if other is not error)

    async def recover(
        self, error: ProviderError, failed: Attempt | None, requests: int, delivered: bool = False
    ) -> None:
        """Get ready for the next attempt, or raise `error` if there is none to make."""
        self._runtime.under_way.check_open()
        self.attribute(error, requests)
        if delivered and not (self.lineup.request.restart and calls_for_fallback(error)):
            keeps_breaking = is_outage(error) and self._runtime.outages.keeps_breaking(
                self.lineup.name
            )
            self._give_up(error, failed, proves_outage=keeps_breaking)
            raise error
        self._failures.append(error)
        delay, now = self._delay_after(error, failed), self._runtime.clock.now()
        if delay is None or now + delay >= self._deadline:
            # A model that is dropped for the deadline's sake might have answered a retry.
            self._give_up(error, failed, proves_outage=delay is None)
            self._fall_back(error)
            return
        self._runtime.events(
            Retrying(
                provider=self.lineup.name[0],
                attempt=len(self._failures),
                delay=delay,
                kind=error.kind,
                reason=error.summary,
            )
        )
        if delay:
            await self._runtime.clock.sleep(delay)

    def _delay_after(self, error: ProviderError, failed: Attempt | None) -> float | None:
        """Seconds to wait before trying this model again, or `None` to give it up."""
        policy, lineup = self._runtime.retries, self.lineup
        if isinstance(failed, RegisteredAttempt) and failed.given_up is not None:
            lineup.rule_out(failed.given_up)
            return None
        is_mended = isinstance(failed, VendorAttempt) and self._mend(error, failed.encoded)
        if is_mended or isinstance(error, EmptyReply):
            return 0.0 if len(self._failures) < policy.max_attempts else None
        if isinstance(error, ProviderTimeoutError):
            # A whole reply may just be long. It would take as long again, and be billed again.
            may_be_long = not (self._stream or isinstance(error, StreamStallError))
            if may_be_long or lineup.has_live_fallback:
                return None
        delay = policy.delay(self._failures, random.random())
        # A probe, or a call that another has beaten to the news, does not wait for a model.
        return None if delay and lineup.is_down and lineup.has_live_fallback else delay

    def _mend(self, error: ProviderError, refused: Encoded) -> bool:
        """Whether there is a plainer request to send in place of the one that was refused."""
        if refused.ask.tier and refuses_tier(error, refused.ask.tier):
            self._tier_refused = True
            return True
        return self._mender.learn(error, refused)

    def _give_up(self, error: ProviderError, failed: Attempt | None, proves_outage: bool) -> None:
        # The flex tier is often busy while the standard one is not.
        was_flex = isinstance(failed, VendorAttempt) and failed.encoded.ask.tier == "flex"
        took = self._runtime.clock.now() - self._asked_at
        self.lineup.give_up(error, took, proves_outage=proves_outage and not was_flex)

    def _fall_back(self, error: ProviderError) -> None:
        lineup, now = self.lineup, self._runtime.clock.now()
        failed, was_first_choice = lineup.name[0], lineup.is_first_choice
        # Once the first choice is out, whatever ails a fallback, the next may work.
        worth_it = calls_for_fallback(error) or not was_first_choice
        if not (lineup.has_fallback and worth_it and now < self._deadline):
            raise error
        lineup.advance()
        self._earlier.append(error)
        self._tier_refused = False
        self._failures, self._mender = [], Mender(self._runtime.lessons, self._tenant.name)
        self._runtime.events(
            FallingBack(provider=failed, to=lineup.name[0], kind=error.kind, reason=error.summary)
        )
