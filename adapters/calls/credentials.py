"""Turns a vendor's key, or else its signer, into request headers."""

import asyncio
from collections.abc import Mapping

from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.errors import AuthError
from warmwire.domain.text import fits_in_header, one_line
from warmwire.ports.keys import Grant, KeyStore, Signer

# The headers in which vendors take the key that decides who is billed.
KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")


class Credentials:
    """The way in to one vendor. It asks the key store once, and again only after a rejection."""

    def __init__(
        self,
        vendor: Vendor,
        header: str,
        keys: KeyStore,
        signer: Signer | None = None,
        *,
        tenant: str | None = None,
    ) -> None:
        """`tenant` names the owner of `keys`, if that is not the operator."""
        self._vendor = vendor
        self._header = header
        self._keys = keys
        self._signer = signer
        self._tenant = tenant
        self._grant: Grant | None = None
        # A lock belongs to one event loop, and a client may outlive that.
        self._lock: tuple[asyncio.AbstractEventLoop, asyncio.Lock] | None = None

    async def grant(self, url: str, body: bytes, *, refresh: bool = False) -> Grant:
        if keyed := await self._keyed(refresh):
            return keyed
        if self._signer and (signed := await self._signer.sign(url, body, refresh=refresh)):
            return signed
        raise self._missing()

    async def check(self) -> None:
        """Raise `AuthError` if it is plain, without asking any server, that there is no way in."""
        # A cloud may know the machine itself, which only its servers can tell.
        may_sign = self._signer and (self._vendor.auth_scheme or self._signer.source())
        if not (may_sign or await self._keyed(refresh=False)):
            raise self._missing()

    async def _keyed(self, refresh: bool) -> Grant | None:
        if refresh or self._grant is None:
            loop = asyncio.get_running_loop()
            if self._lock is None or self._lock[0] is not loop:
                self._lock = (loop, asyncio.Lock())
            async with self._lock[1]:
                if refresh or self._grant is None:
                    key = await self._keys.key(self._vendor.id, refresh=refresh)
                    self._grant = self._grant_for(key)
        return self._grant if self._grant.secrets or not self._vendor.key_variables else None

    def _missing(self) -> AuthError:
        vendor, self._grant = self._vendor, None
        if self._tenant is not None:
            return AuthError(one_line(f"tenant {self._tenant!r} has no key for {vendor.id}"))
        ways = [*vendor.key_variables, f"vendors.{vendor.id}.api_key in the settings"]
        other = f", or {self._signer.advice}" if self._signer else ""
        return AuthError(f"no API key: set {' or '.join(ways)}{other}")

    def _grant_for(self, key: str | None) -> Grant:
        key = (key or "").strip()
        if not key:
            return Grant({}, ())
        if not fits_in_header(key):
            raise AuthError(
                "the API key holds a character that is not printable ASCII; copy it again"
            )
        return Grant(
            {self._header: f"Bearer {key}" if self._header == "authorization" else key}, (key,)
        )


class GivenKeys:
    """A key store over a plain mapping of vendor to key."""

    def __init__(self, keys: Mapping[str, str]) -> None:
        for vendor, key in keys.items():
            if not isinstance(key, str | None):
                raise TypeError(f"the key for {vendor} must be a string, not {type(key).__name__}")
        self._keys = dict(keys)

    async def key(self, vendor: str, *, refresh: bool = False) -> str | None:
        return self._keys.get(vendor)
