from collections.abc import Mapping

from warmwire.domain.models import ModelFacts


class FakeCatalog:
    """Knows the `models` it holds, by `vendor/model`."""

    def __init__(self, models: Mapping[str, ModelFacts] | None = None) -> None:
        self.models = dict(models or {})

    async def model(self, vendor: str, model: str) -> ModelFacts | None:
        return self.models.get(f"{vendor}/{model}")
