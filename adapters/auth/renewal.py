"""Keeps a short-lived bearer token fresh, with one fetch at a time for all callers."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from copy import copy
from dataclasses import dataclass, field

from warmwire.domain.errors import AuthError, ProviderError
from warmwire.domain.text import fits_in_header
from warmwire.ports.clock import Clock
from warmwire.ports.keys import Grant

# Seconds before expiry. Much earlier, and a cloud's token service hands back the same token.
_RENEW_AHEAD = 225.0
# Seconds for which a token that replaced a rejected one is not itself replaced on a rejection.
_REJECTION_PAUSE = 10.0


@dataclass(frozen=True, slots=True, repr=False)
class Token:
    """A bearer token, the seconds for which it is known to last, and headers to send with it."""

    value: str
    lifetime: float = 0.0
    headers: Mapping[str, str] = field(default_factory=dict)


class RenewedToken:
    """A token that is fetched when first needed, shortly before it expires, and when rejected."""

    def __init__(self, fetch: Callable[[], Awaitable[Token]], clock: Clock) -> None:
        self._fetch = fetch
        self._clock = clock
        self._grant = Grant({}, ())
        self._expires_at = self._rejected_at = -math.inf
        self._renewal: asyncio.Task[ProviderError | None] | None = None

    async def grant(self, *, rejected: bool) -> Grant:
        now = self._clock.now()
        # Calls that were in flight together are rejected together, and one new token serves all.
        if rejected and now - self._rejected_at > _REJECTION_PAUSE:
            self._rejected_at, self._expires_at = now, -math.inf
        if now < self._expires_at - _RENEW_AHEAD:
            return self._grant
        if self._renewal is None or self._renewal.done():
            self._renewal = asyncio.create_task(self._renew())
        # Shielded, so that a caller who gives up does not cancel the others' fetch.
        failure = await asyncio.shield(self._renewal)
        if failure and self._clock.now() >= self._expires_at:
            raise copy(failure)  # Each call writes its own details on its error.
        return self._grant

    async def _renew(self) -> ProviderError | None:
        try:
            token = await self._fetch()
            self._grant = _grant_for(token)
        except ProviderError as error:
            return error
        self._expires_at = self._clock.now() + token.lifetime
        return None


def _grant_for(token: Token) -> Grant:
    if not (token.value and fits_in_header(token.value)):
        raise AuthError("the bearer token is empty, or is not one line of printable ASCII")
    return Grant({**token.headers, "authorization": f"Bearer {token.value}"}, (token.value,))
