from collections.abc import Mapping


class FakeKeyStore:
    """Gives the `keys` it holds, and `default` for any other vendor."""

    def __init__(
        self, keys: Mapping[str, str] | None = None, *, default: str | None = "fake-api-key"
    ) -> None:
        self.keys = dict(keys or {})
        self.reads = 0
        self._default = default

    async def key(self, vendor: str, *, refresh: bool = False) -> str | None:
        self.reads += 1
        return self.keys.get(vendor, self._default)
