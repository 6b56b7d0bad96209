"""The live key store: the first source that has a key wins."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from warmwire.domain.errors import AuthError, ConfigError


@dataclass(frozen=True, slots=True)
class FoundKey:
    value: str = field(repr=False)
    source: str


KeySource = Callable[[str], FoundKey | None]


class LayeredKeyStore:
    def __init__(self, sources: Sequence[KeySource]) -> None:
        self._sources = sources
        self._found: dict[str, FoundKey] = {}

    async def key(self, vendor: str, *, refresh: bool = False) -> str | None:
        if refresh or vendor not in self._found:
            try:
                found = await asyncio.to_thread(self.find, vendor)
            except ConfigError as error:
                raise AuthError(str(error)) from None
            if found is None:
                self._found.pop(vendor, None)
                return None
            self._found[vendor] = found
        return self._found[vendor].value

    def find(self, vendor: str) -> FoundKey | None:
        """Reads files, so it blocks."""
        candidates = (source(vendor) for source in self._sources)
        return next((found for found in candidates if found and found.value.strip()), None)
