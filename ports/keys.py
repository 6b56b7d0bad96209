from typing import Protocol


class KeyStore(Protocol):
    async def key(self, vendor: str, *, refresh: bool = False) -> str | None:
        """The vendor's key, if there is one. `refresh` follows a rejection: read it anew."""
