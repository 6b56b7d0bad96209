"""Turns a vendor's key, or else its signer, into request headers."""

import asyncio

from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.errors import AuthError
from warmwire.domain.text import fits_in_header
from warmwire.ports.keys import Grant, KeyStore, Signer


class Credentials:
    """The way in to one vendor. It asks the key store once, and again only after a rejection."""

    def __init__(self, vendor: Vendor, header: str, keys: KeyStore, signer: Signer | None) -> None:
        self._vendor = vendor
        self._header = header
        self._keys = keys
        self._signer = signer
        self._grant: Grant | None = None
        self._lock = asyncio.Lock()

    async def grant(self, url: str, body: bytes, *, refresh: bool = False) -> Grant:
        if refresh or self._grant is None:
            async with self._lock:
                if refresh or self._grant is None:
                    self._grant = self._grant_for(
                        await self._keys.key(self._vendor.id, refresh=refresh)
                    )
        assert self._grant
        if self._grant.secrets or not self._vendor.key_variables:
            return self._grant
        if self._signer and (signed := await self._signer.sign(url, body, refresh=refresh)):
            return signed
        self._grant = None
        other = f", or {self._signer.advice}" if self._signer else ""
        raise AuthError(
            f"no API key: set {' or '.join(self._vendor.key_variables)}, "
            f"or vendors.{self._vendor.id}.api_key in the settings{other}"
        )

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
