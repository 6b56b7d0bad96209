"""Fakes for an application's tests: a key store and a catalogue."""

from collections.abc import Mapping

from warmwire.domain.models import ModelFacts


class FakeKeyStore:
    """A key store that gives the `keys` it holds, and `default` for any other vendor."""

    def __init__(
        self, keys: Mapping[str, str] | None = None, *, default: str | None = "fake-api-key"
    ) -> None:
        self.keys = dict(keys or {})
        self.reads = 0
        self._default = default

    async def key(self, vendor: str, *, refresh: bool = False) -> str | None:
        """The vendor's key. Each look-up adds one to `reads`."""
        self.reads += 1
        return self.keys.get(vendor, self._default)


class FakeCatalog:
    """A model catalogue that knows only the `models` it holds, by `vendor/model`."""

    def __init__(self, models: Mapping[str, ModelFacts] | None = None) -> None:
        self.models = dict(models or {})

    async def model(self, vendor: str, model: str) -> ModelFacts | None:
        """The model's facts, if it was given any."""
        return self.models.get(f"{vendor}/{model}")
