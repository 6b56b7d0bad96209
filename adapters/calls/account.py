"""A client's standing with each vendor: its credentials, and what is known of its models."""

import logging
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import reduce

import msgspec
from cachetools import LRUCache

from warmwire.adapters.calls.credentials import KEY_HEADERS, Credentials
from warmwire.adapters.codec.dialects.dialect import Dialect
from warmwire.adapters.codec.mending.lessons import Learnt, Lesson
from warmwire.adapters.codec.request.encode import Encoded
from warmwire.adapters.codec.target import Target, model_for, priced_at, target_for
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.errors import AuthError
from warmwire.domain.events import DefaultModelUsed
from warmwire.domain.request import Request
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.keys import KeyStore, Signer

_MODELS_PINNED = 1000
_MODELS_LEARNT = 10_000
_ACCOUNT_FIELDS = ("key", "api_key", "apikey", "openai-organization", "openai-project")
_NOTHING_LEARNT = Learnt()
# A refusal is free, so a lesson that costs money is put to the test again after this many seconds.
_TRY_AGAIN_AFTER = 300.0


class Accounts:
    """Finds the target and the credentials for a request, and keeps both for the next one."""

    def __init__(
        self,
        *,
        vendors: Mapping[str, Vendor],
        dialects: Mapping[str, Dialect],
        catalog: ModelCatalog,
        keys: KeyStore,
        signer_for: Callable[[Vendor], Signer | None],
        clock: Clock,
        events: EventSink,
        chosen_defaults: Collection[str],
    ) -> None:
        """`chosen_defaults` names the vendors whose default model the user set."""
        self.vendors = vendors
        # False for a tenant that brought its own keys.
        self.operator_pays = True
        self._tenant: str | None = None
        self._dialects = dialects
        self._catalog = catalog
        self._keys = keys
        self._signer_for = signer_for
        self._clock = clock
        self._events = events
        # A default that the user set needs no warning, and any other needs only one.
        self._known_defaults = set(chosen_defaults)
        self._targets: LRUCache[tuple[str, str], Target] = LRUCache(_MODELS_PINNED)
        self._learnt: LRUCache[Hashable, Learnt] = LRUCache(_MODELS_LEARNT)
        # Lessons that cost money, by rule, each with the time at which it lapses.
        self._timed: LRUCache[Hashable, dict[str, tuple[float, Lesson]]] = LRUCache(_MODELS_LEARNT)
        self._credentials: dict[tuple[str, str], Credentials] = {}
        self._keys_checked: set[str] = set()

    def for_tenant(self, tenant: str, keys: KeyStore | None) -> "Accounts":
        """A view that learns its own lessons and, given `keys`, uses no other credentials."""
        view = copy(self)
        view._tenant = tenant
        if keys is not None:
            view.operator_pays, view._keys, view._credentials = False, keys, {}
        return view

    async def target(self, vendor: Vendor, model: str | None, request: Request) -> Target:
        """Facts are pinned once known, so that a catalogue update never moves a prefix."""
        name = model_for(vendor, request.model, model)
        chosen = request.model or model or request.quiet_model_fallback
        if not chosen and vendor.id not in self._known_defaults:
            self._known_defaults.add(vendor.id)
            self._events(DefaultModelUsed(provider=vendor.id, model=name))
        target = self._targets.get((vendor.id, name))
        # Without a limit, the facts are only what the settings declared so far.
        known = target.facts if target else None
        if target is None or not (known and (known.context_window or known.output_limit)):
            facts = await self._catalog.model(vendor.id, name)
            if target is None or (facts and facts != target.facts):
                target = target_for(vendor, self._dialects, name, facts)
                self._targets[vendor.id, name] = target
        target = priced_at(target, self._clock.now())
        return target if self.operator_pays else _without_operators_keys(target)

    def learnt(self, target: Target, session_id: str | None, own: Sequence[Lesson] = ()) -> Learnt:
        """The lessons that hold for a call now, `own` being those that it has learnt itself."""
        model = (self._tenant, str(target))
        lasting = self._learnt.get(model, _NOTHING_LEARNT)
        timed = (self._timed.get(key, {}) for key in (model, (*model, session_id)))
        now = self._clock.now()
        extra = [lesson for lessons in timed for until, lesson in lessons.values() if now < until]
        return reduce(Learnt.and_also, (*extra, *own), lasting)

    def remember(self, refused: Encoded, lesson: Lesson) -> None:
        key = self._key_for(refused, lesson)
        if lesson.reach == "model" and not lesson.costs_money:
            self._learnt[key] = self._learnt.get(key, _NOTHING_LEARNT).and_also(lesson)
        elif lesson.reach != "call":
            timed = self._timed.setdefault(key, {})
            # One refused block says little of the next request, unless that is refused too.
            is_chance = lesson.reach == "block" and lesson.rule not in timed
            timed[lesson.rule] = self._clock.now() + (0 if is_chance else _TRY_AGAIN_AFTER), lesson

    def withdraw(self, refused: Encoded, lesson: Lesson) -> None:
        key = self._key_for(refused, lesson)
        self._learnt[key] = self._learnt.get(key, _NOTHING_LEARNT).without(lesson)
        self._timed.get(key, {}).pop(lesson.rule, None)

    def _key_for(self, refused: Encoded, lesson: Lesson) -> tuple[str | None, ...]:
        model = (self._tenant, str(refused.target))
        return model if lesson.reach == "model" else (*model, refused.request.session_id)

    def credentials(self, target: Target) -> Credentials:
        return self._credentials_for(target.vendor, target.dialect)

    async def warn_if_keyless(self, fallback: Vendor) -> None:
        """A call that works is a better time to learn of a missing key than an outage."""
        if fallback.id in self._keys_checked or not self.operator_pays:
            return
        self._keys_checked.add(fallback.id)
        try:
            await self._credentials_for(fallback, self._dialects[fallback.dialect]).check()
        except AuthError as error:
            logger = logging.getLogger("warmwire")
            logger.warning("The fallback %s cannot be used: %s.", fallback.id, error.message)

    def _credentials_for(self, vendor: Vendor, dialect: Dialect) -> Credentials:
        header = (vendor.key_header or dialect.key_header).lower()
        if (vendor.id, header) not in self._credentials:
            self._credentials[vendor.id, header] = (
                Credentials(vendor, header, self._keys, self._signer_for(vendor))
                if self.operator_pays
                else Credentials(vendor, header, self._keys, tenant=self._tenant)
            )
        return self._credentials[vendor.id, header]


def _without_operators_keys(target: Target) -> Target:
    """A key, or an account to bill, in the vendor's configured headers or URL is the operator's."""
    vendor = target.vendor
    base, _, query = vendor.base_url.partition("?")
    if not (vendor.headers or query):
        return target
    operators = (*KEY_HEADERS, *_ACCOUNT_FIELDS, (vendor.key_header or "").lower())
    headers = {name: text for name, text in vendor.headers.items() if name.lower() not in operators}
    kept = [pair for pair in query.split("&") if pair.partition("=")[0].lower() not in operators]
    base_url = f"{base}?{'&'.join(kept)}".rstrip("?")
    return replace(
        target, vendor=msgspec.structs.replace(vendor, headers=headers, base_url=base_url)
    )
