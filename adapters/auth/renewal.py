"""Keeps a short-lived bearer token fresh, with one fetch at a time for all callers."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from copy import copy
from dataclasses import dataclass, field

from warmwire.domain.errors import AuthError, ProviderConnectionError, ProviderError
from warmwire.domain.text import fits_in_header
from warmwire.ports.clock import Clock
from warmwire.ports.keys import Grant

# Seconds before expiry. Much earlier, and a cloud's token service hands back the same token.
_RENEW_AHEAD = 225.0
# Seconds for which a token that replaced a rejected one is not itself replaced on a rejection.
_REJECTION_PAUSE = 10.0
# Seconds for which a token that still works is used after its renewal has failed.
_FAILURE_PAUSE = 30.0
_FETCH_TIMEOUT = 30.0


@dataclass(frozen=True, slots=True, repr=False)
class Token:
    """A bearer token, the seconds for which it is known to last, and headers to send with it."""

    value: str
    lifetime: float = 0.0
    headers: Mapping[str, str] = field(default_factory=dict)


class RenewedToken:
    """A token that is fetched when first needed, shortly before it expires, and when rejected.

    One caller fetches, in its own task, so no fetch outlives its client. The others use the old
    token meanwhile if it still works, and otherwise wait for that fetch.
    """

    def __init__(self, fetch: Callable[[], Awaitable[Token]], clock: Clock) -> None:
        self._fetch = fetch
        self._clock = clock
        self._grant = Grant({}, ())
        self._failure: ProviderError | None = None
        self._expires_at = self._renew_at = self._rejected_at = -math.inf
        self._fetch_over: asyncio.Event | None = None
        self._fetches = 0

    async def grant(self, *, rejected: bool) -> Grant:
        now = self._clock.now()
        # Calls that were in flight together are rejected together, and one new token serves all.
        if rejected and now - self._rejected_at > _REJECTION_PAUSE:
            self._rejected_at, self._expires_at = now, -math.inf
        if now < self._expires_at and (now < self._renew_at or self._fetch_over):
            return self._grant
        fetches = self._fetches
        # If the caller who is fetching gives up, the next one takes over.
        while self._fetches == fetches:
            await (self._fetch_over.wait() if self._fetch_over else self._renew())
        if self._failure and self._clock.now() >= self._expires_at:
            raise copy(self._failure)  # Each call writes its own details on its error.
        return self._grant

    async def _renew(self) -> None:
        over = self._fetch_over = asyncio.Event()
        try:
            token = await self._fetch_in_time()
            self._grant, self._failure = _grant_for(token), None
            self._expires_at = self._clock.now() + token.lifetime
            self._renew_at = self._expires_at - _RENEW_AHEAD
        except ProviderError as error:
            self._failure, self._renew_at = error, self._clock.now() + _FAILURE_PAUSE
        finally:
            self._fetch_over = None
            over.set()
        self._fetches += 1

    async def _fetch_in_time(self) -> Token:
        try:
            async with asyncio.timeout(_FETCH_TIMEOUT):
                return await self._fetch()
        except TimeoutError:
            raise ProviderConnectionError(f"no token came within {_FETCH_TIMEOUT:.0f} s") from None


def _grant_for(token: Token) -> Grant:
    if not (token.value and fits_in_header(token.value)):
        raise AuthError("the bearer token is empty, or is not one line of printable ASCII")
    return Grant({**token.headers, "authorization": f"Bearer {token.value}"}, (token.value,))
