"""Turns a vendor's key, or else its signer, into request headers."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace

import msgspec

from warmwire.adapters.codec.dialects import Dialect
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.errors import AuthError
from warmwire.domain.text import fits_in_header, one_line
from warmwire.ports.keys import Grant, KeyStore, Signer

# The headers in which vendors take the key that decides who is billed.
KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_ACCOUNT_FIELDS = ("key", "api_key", "apikey", "openai-organization", "openai-project")


class Keyring:
    """One payer's way in to each vendor. `owner` names the tenant, if that is not the operator."""

    def __init__(
        self,
        keys: KeyStore,
        owner: str | None = None,
        signer_for: Callable[[Vendor], Signer | None] = lambda vendor: None,
    ) -> None:
        self.owner = owner
        self._keys = keys
        self._signer_for = signer_for
        self._credentials: dict[tuple[str, str], Credentials] = {}
        self._checked: set[str] = set()

    def credentials(self, vendor: Vendor, dialect: Dialect) -> "Credentials":
        key = vendor.id, (vendor.key_header or dialect.key_header).lower()
        if key not in self._credentials:
            signer = self._signer_for(vendor)
            self._credentials[key] = Credentials(vendor, key[1], self._keys, signer, self.owner)
        return self._credentials[key]

    async def warn_if_keyless(self, fallback: Vendor, dialect: Dialect) -> None:
        """A call that works is a better time to learn of a missing key than an outage."""
        if fallback.id in self._checked or self.owner:
            return
        self._checked.add(fallback.id)
        try:
            await self.credentials(fallback, dialect).check()
        except AuthError as error:
            logger = logging.getLogger("warmwire")
            logger.warning("The fallback %s cannot be used: %s.", fallback.id, error.message)

    def without_others_keys(self, target: Target) -> Target:
        """A key, or an account to bill, in a vendor's headers or URL is the operator's."""
        vendor = target.vendor
        base, _, query = vendor.base_url.partition("?")
        if not (self.owner and (vendor.headers or query)):
            return target
        theirs = (*KEY_HEADERS, *_ACCOUNT_FIELDS, (vendor.key_header or "").lower())
        headers = {
            name: text for name, text in vendor.headers.items() if name.lower() not in theirs
        }
        kept = [pair for pair in query.split("&") if pair.partition("=")[0].lower() not in theirs]
        url = f"{base}?{'&'.join(kept)}".rstrip("?")
        return replace(
            target, vendor=msgspec.structs.replace(vendor, headers=headers, base_url=url)
        )


class Credentials:
    """The way in to one vendor. It asks the key store once, and again only after a rejection."""

    def __init__(
        self, vendor: Vendor, header: str, keys: KeyStore, signer: Signer | None, tenant: str | None
    ) -> None:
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

    async def key(self) -> tuple[str, ...]:
        """The API key that is sent, or nothing where a signer stands in for one."""
        keyed = await self._keyed(refresh=False)
        return keyed.secrets if keyed else ()

    async def check(self) -> None:
        """Raise `AuthError` if it is plain, without asking any server, that there is no way in."""
        # A cloud may know the machine itself, which only its servers can tell.
        may_sign = self._signer and (self._vendor.auth or self._signer.source())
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
        prefix = "Bearer " if self._header == "authorization" else self._vendor.key_prefix
        return Grant({self._header: prefix + key}, (key,))


class GivenKeys:
    """A key store over a plain mapping of vendor to key."""

    def __init__(self, keys: Mapping[str, str]) -> None:
        for vendor, key in keys.items():
            if not isinstance(key, str | None):
                raise TypeError(f"the key for {vendor} must be a string, not {type(key).__name__}")
        self._keys = dict(keys)

    async def key(self, vendor: str, *, refresh: bool = False) -> str | None:
        return self._keys.get(vendor)
