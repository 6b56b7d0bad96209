"""A vendor on the wire: encodes for its models, and makes exactly one authenticated attempt."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from cachetools import LRUCache

from warmwire.adapters.dialects.dialect import Dialect
from warmwire.adapters.encoding.encoder import Encoded, encode
from warmwire.adapters.encoding.target import Target, model_for, target_for
from warmwire.adapters.keys.credentials import Credentials, Grant
from warmwire.adapters.keys.redaction import redact, secrets_in
from warmwire.adapters.providers.exchange import exchange
from warmwire.adapters.vendors.record import Vendor
from warmwire.domain.errors import AuthError, ProviderError
from warmwire.domain.events import DefaultModelUsed
from warmwire.domain.request import CacheMode, Request
from warmwire.domain.result import Delta, Result
from warmwire.domain.text import one_line
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.transport import HttpRequest, Timeouts, Transport

_MODELS_PINNED = 1000


class Wire:
    def __init__(
        self,
        vendor: Vendor,
        dialect: Dialect,
        credentials: Credentials,
        *,
        transport: Transport,
        catalog: ModelCatalog,
        clock: Clock,
        events: EventSink,
        timeouts: Timeouts,
        default_cache: CacheMode,
        default_is_chosen: bool,
    ) -> None:
        self.vendor = vendor
        self._dialect = dialect
        self._credentials = credentials
        self._transport = transport
        self._catalog = catalog
        self._clock = clock
        self._events = events
        self._timeouts = timeouts
        self._default_cache = default_cache
        self._targets: LRUCache[str, Target] = LRUCache(_MODELS_PINNED)
        # A default that the user set needs no warning, and any other needs only one.
        self._default_is_known = default_is_chosen

    async def encode(
        self, request: Request, model: str | None, *, stream: bool, refresh: bool = False
    ) -> Encoded:
        name = model_for(self.vendor, request.model, model)
        if not (request.model or model or request.quiet_model_fallback or self._default_is_known):
            self._default_is_known = True
            self._events(DefaultModelUsed(provider=self.vendor.id, model=name))
        target = await self._target(name)
        return encode(
            request, target, stream=stream, default_cache=self._default_cache, refresh=refresh
        )

    async def send(self, encoded: Encoded) -> AsyncGenerator[Delta | Result, None]:
        grant = await self._credentials.grant(encoded.url, encoded.body)
        http = HttpRequest(
            encoded.url,
            headers={**grant.headers, **encoded.headers},
            body=encoded.body,
            timeouts=self._timeouts,
            context=encoded,
        )
        try:
            async with aclosing(exchange(http, encoded, self._transport, self._clock)) as items:
                async for item in items:
                    yield item
        except ProviderError as error:
            _hide(error, http, grant)
            if isinstance(error, AuthError) and await self._has_new_key(encoded, grant):
                error.retryable, error.retry_after = True, 0.0
            raise

    async def _target(self, model: str) -> Target:
        """Facts are pinned once known, so that a catalogue update never moves a prefix."""
        target = self._targets.get(model)
        # Without a limit, the facts are only what the settings declared so far.
        known = target.facts if target else None
        if target is None or not (known and (known.context_window or known.output_limit)):
            facts = await self._catalog.model(self.vendor.id, model)
            if target is None or (facts and facts != target.facts):
                target = self._targets[model] = target_for(self.vendor, self._dialect, model, facts)
        return target

    async def _has_new_key(self, encoded: Encoded, rejected: Grant) -> bool:
        with suppress(AuthError):
            fresh = await self._credentials.grant(encoded.url, encoded.body, refresh=True)
            return fresh.secrets != rejected.secrets
        return False


def _hide(error: ProviderError, http: HttpRequest, grant: Grant) -> None:
    """Vendors quote rejected keys, and their words end up in logs and terminals."""
    secrets = (*grant.secrets, *secrets_in(http.headers))
    error.args = (one_line(redact(error.message, secrets)),)
    error.request_id = error.request_id and one_line(redact(error.request_id, secrets))
    error.__context__ = error.__cause__ = None
