from typing import Protocol

from warmwire.domain.models import ModelFacts


class ModelCatalog(Protocol):
    async def model(self, vendor: str, model: str) -> ModelFacts | None: ...
