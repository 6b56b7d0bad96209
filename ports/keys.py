from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


class KeyStore(Protocol):
    """Where vendors' API keys come from."""

    async def key(self, vendor: str, *, refresh: bool = False) -> str | None:
        """The vendor's key, if there is one. `refresh` follows a rejection: read it anew."""


@dataclass(frozen=True, slots=True, repr=False)
class Grant:
    """The headers that let one request in, and the secrets in them, which must be masked."""

    headers: Mapping[str, str]
    secrets: tuple[str, ...]


class Signer(Protocol):
    """An auth scheme other than an API key. `advice` tells a user how to set it up."""

    advice: str

    def source(self) -> str | None:
        """Where the credentials are, if that shows offline. `AuthError` if they cannot work."""

    async def sign(self, url: str, body: bytes, *, refresh: bool) -> Grant | None:
        """The grant for this request, or `None` if there are no credentials."""
