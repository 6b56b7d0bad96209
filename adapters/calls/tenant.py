"""A tenant: the one who makes a call, with all that must not be shared with another."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from warmwire.adapters.calls.credentials import Keyring
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.calls.targets import Candidate
from warmwire.adapters.calls.tracking import CacheTracker
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.mending import Lesson
from warmwire.adapters.codec.request import Encoded, encode
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.errors import ConfigError
from warmwire.domain.merging import merged
from warmwire.domain.request import Request, Tier
from warmwire.domain.text import suggestion
from warmwire.ports.keys import KeyStore
from warmwire.ports.provider import Provider


class Tenant:
    """A customer of the application or, with no `name`, the operator who runs it.

    It has its own keys and signers, registered providers, sessions, memo and lessons. The memory
    behind the last three belongs to the `runtime`, so a tenant holds nothing once it is dropped.
    """

    def __init__(self, runtime: Runtime, keyring: Keyring, name: str | None = None) -> None:
        self.name = name
        self.runtime = runtime
        self.keyring = keyring
        self.registered: ChainMap[str, Provider] = ChainMap()
        self.sessions = CacheTracker(runtime.sessions, name)
        self.memo = runtime.memo.of(name)

    def customer(self, name: str, keys: KeyStore | None) -> "Tenant":
        """A tenant that sees the operator's providers. Given `keys`, it uses no others."""
        tenant = Tenant(self.runtime, self.keyring if keys is None else Keyring(keys, name), name)
        tenant.registered = self.registered.new_child()
        return tenant

    async def encode(
        self, candidate: Candidate, request: Request, lessons: Sequence[Lesson] = (), **how: Any
    ) -> Encoded:
        """`how` holds the switches of an `Ask`, and `lessons` what this call alone has learnt."""
        runtime = self.runtime
        assert isinstance(candidate.source, Vendor)
        target = await runtime.targets.find(candidate.source, candidate.model, request)
        target = self.keyring.without_others_keys(target)
        for name in request.vendor_extra_body or ():
            if name not in (known := runtime.targets.vendors) and name not in self.registered:
                raise ConfigError(
                    f"vendor_extra_body names no vendor {name!r}{suggestion(name, known)}"
                )
        request = _for_vendor(request, target.vendor.id, runtime.tier)
        ask = Ask(request, target, default_cache=runtime.default_cache, **how)
        ask = await self._as_the_session_stands(ask)
        learnt = runtime.lessons.for_ask(self.name, ask, lessons)
        encoded = encode(learnt.applied_to(ask), self.memo)
        if ask.summarising and encoded.markers and request.session_id:
            forecast, baseline = await self.sessions.forecast(encoded)
            if forecast.cause not in (None, "rewound") or not baseline:
                encoded = encode(replace(encoded.ask, history_is_cold=True), self.memo)
        return learnt.reported_in(encoded)

    async def _as_the_session_stands(self, ask: Ask) -> Ask:
        """`ask` with what depends on the session's last call: its tier, and its reply's id."""
        vendor, session_id = ask.target.vendor, ask.request.session_id
        may_flap = ask.tier and vendor.cache.depends_on_tier
        asks_why = self.runtime.cache_diagnostics and vendor.quirks.explains_misses
        if not (session_id and (may_flap or asks_why)):
            return ask
        last = await self.sessions.baseline(session_id, str(ask.target))
        if may_flap and last and last.refused_tier == ask.tier and last.tokens:
            is_warm = self.runtime.clock.now() - last.refreshed_at <= vendor.cache.warm_for(
                ask.cache
            )
            ask = replace(ask, tier_refused=is_warm)
        if asks_why and not ask.refresh:
            ask = replace(ask, previous_reply=last.reply_id if last else "")
        return ask


def _for_vendor(request: Request, vendor: str, default_tier: Tier | None) -> Request:
    if not (request.vendor_extra_body or (default_tier and not request.tier)):
        return request
    own = (request.vendor_extra_body or {}).get(vendor)
    extra = merged(request.extra_body or {}, own, extending="tools") if own else request.extra_body
    return replace(
        request, extra_body=extra, vendor_extra_body=None, tier=request.tier or default_tier
    )
