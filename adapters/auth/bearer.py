"""Bearer tokens that the user supplies, such as Microsoft Entra's for Azure."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping

from warmwire.adapters.auth.renewal import RenewedToken, Token
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.errors import AuthError
from warmwire.domain.text import one_line
from warmwire.ports.clock import Clock
from warmwire.ports.keys import Grant

TokenProvider = Callable[[], str | Awaitable[str]]


class BearerSigner:
    """Sends the token from the user's function, or else from one of the vendor's variables.

    Either is asked for each request, as only its owner knows when a token expires.
    """

    def __init__(
        self,
        vendor: Vendor,
        provider: TokenProvider | None,
        environment: Mapping[str, str],
        clock: Clock,
    ) -> None:
        self._setting = f"vendors.{vendor.id}.token_provider"
        self.advice = f"for a token set {' or '.join((*vendor.token_variables, self._setting))}"
        self._variables = vendor.token_variables
        self._provider = provider
        self._environment = environment
        self._token = RenewedToken(self._fetch, clock)

    def source(self) -> str | None:
        return self._setting if self._provider else self._variable()

    async def sign(self, url: str, body: bytes, *, refresh: bool) -> Grant | None:
        return await self._token.grant(rejected=refresh) if self.source() else None

    def _variable(self) -> str | None:
        return next((n for n in self._variables if self._environment.get(n, "").strip()), None)

    async def _fetch(self) -> Token:
        if self._provider is None:
            return Token(self._environment.get(self._variable() or "", "").strip())
        try:
            given = await asyncio.to_thread(self._provider)
            value = await given if inspect.isawaitable(given) else given
        except Exception as error:
            reason = one_line(f"{type(error).__name__}: {error}", 500)
            raise AuthError(f"{self._setting} failed with {reason}") from None
        if not isinstance(value, str):
            raise AuthError(f"{self._setting} must return a string, not {type(value).__name__}")
        return Token(value.strip())
