"""The order in which one call tries its models."""

from collections.abc import Sequence
from dataclasses import replace

from warmwire.adapters.calls.credentials import KEY_HEADERS
from warmwire.adapters.calls.targets import Candidate, ModelName
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.errors import ProviderError, RateLimitError
from warmwire.domain.request import Request
from warmwire.domain.retry import is_outage


class Lineup:
    """A call's first choice and its fallbacks. A model that is down is tried last, if at all."""

    def __init__(self, tenant: Tenant, candidates: Sequence[Candidate], request: Request) -> None:
        self._tenant, self._outages = tenant, tenant.runtime.outages
        self._first, *fallbacks = candidates
        self._asked = request
        self._first_name = first = self._first.name_for(request)
        # One model, however often and under whatever spec it is listed, gets one set of attempts.
        self._untried = {first: self._first}
        for other in fallbacks:
            # A key of the request's own cannot follow it to where the client's would pay.
            if other.info.id == first[0] or tenant.keyring.owner or not _brings_a_key(request):
                self._untried.setdefault(other.name_for(), other)
        self.name, self.candidate, self.request = first, self._first, request
        self.given_up: set[ModelName] = set()
        # Whether the first choice was passed over for a reason that is not the caller's to mend.
        self._diverted = False
        self._since = 0.0

    @property
    def is_first_choice(self) -> bool:
        return self.name == self._first_name

    @property
    def has_fallback(self) -> bool:
        return bool(self._untried)

    @property
    def has_live_fallback(self) -> bool:
        return any(not self._outages.is_down(name, self._tenant.name) for name in self._untried)

    @property
    def is_down(self) -> bool:
        return self._outages.is_down(self.name, self._tenant.name)

    @property
    def stands_in_for(self) -> str | None:
        return _as_target(self._first_name) if self._diverted and not self.is_first_choice else None

    async def start(self) -> None:
        """Take the model to try first: the one that the session is warm on, if it was diverted."""
        warm = None
        if len(self._untried) > 1:
            await self._warn_of_missing_keys()
            first = _as_target(self._first_name)
            warm = await self._tenant.sessions.warm_stand_in(self._asked.session_id, first)
        self.advance([name for name in self._untried if _as_target(name) == warm])
        self._diverted = not self.is_first_choice

    def advance(self, preferred: Sequence[ModelName] = ()) -> None:
        """Move to the next model that is up, or that this call may probe; else simply the next."""
        names = (*preferred, *self._untried)
        admitted = (name for name in names if self._outages.admits(name, self._tenant.name, self))
        self.name = next(admitted, names[0])
        self.candidate, self.request = self._untried.pop(self.name), self._asked
        self._since = self._tenant.runtime.clock.now()
        if not self.is_first_choice:
            self.request = replace(self._asked, model=None)
        if self.name[0] != self._first_name[0]:
            self.request = replace(self.request, extra_body=None, extra_headers=None)

    def answered(self, asked_at: float) -> None:
        self._outages.answered(self.name, self._tenant.name, asked_at)

    def give_up(self, error: ProviderError, took: float, *, proves_outage: bool) -> None:
        """Drop the current model. An outage is remembered only where calls can go elsewhere."""
        self.given_up.add(self.name)
        self._diverted |= self.is_first_choice and is_outage(error)
        own_limit = isinstance(error, RateLimitError) and _brings_a_key(self._asked)
        is_news = proves_outage and self._untried
        if is_outage(error) and not own_limit and (is_news or self.is_down):
            self._outages.failed(self.name, self._tenant.name, error, self._since, took)
        self.release()

    def rule_out(self, tried: set[ModelName]) -> None:
        """Drop the models that a call inside a registered provider has `tried` already."""
        self.given_up |= tried
        vendors = map(self._tenant.runtime.targets.vendors.get, dict(tried))
        # A wrapper does not make a prompt for a private server any less private.
        is_private = any(vendor and vendor.fallback == () for vendor in vendors)
        self._untried = {
            name: other
            for name, other in self._untried.items()
            if name not in tried and not (is_private and other.is_general)
        }

    def release(self) -> None:
        self._outages.release(self.name, self._tenant.name, self)

    async def _warn_of_missing_keys(self) -> None:
        for other in self._untried.values():
            if other is not self._first and isinstance(vendor := other.source, Vendor):
                dialect = self._tenant.runtime.targets.dialects[vendor.dialect]
                await self._tenant.keyring.warn_if_keyless(vendor, dialect)


def _as_target(name: ModelName) -> str:
    return f"{name[0]}/{name[1]}"


def _brings_a_key(request: Request) -> bool:
    return any(name.lower() in KEY_HEADERS for name in request.extra_headers or ())
