from typing import Protocol

from warmwire.domain.models import ModelFacts


class ModelCatalog(Protocol):
    """A source of facts about models: limits, abilities and prices."""

    async def model(self, vendor: str, model: str) -> ModelFacts | None:
        """What is known of a model, or `None`."""
