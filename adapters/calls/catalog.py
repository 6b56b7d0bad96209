from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from warmwire.adapters.codec.vendors import Quirks, Vendor, bare_model, profile_prices, serves
from warmwire.domain import models
from warmwire.domain.models import ModelFacts
from warmwire.ports.catalog import ModelCatalog


class Catalog:
    """What is known about models: from the settings, the catalogue, then the vendor's record."""

    def __init__(
        self,
        source: ModelCatalog,
        records: Mapping[str, Vendor],
        declared: Mapping[tuple[str, str], Mapping[str, Any]],
        vendors: Mapping[str, Vendor],
    ) -> None:
        """`records` are as they were written, and `vendors` have the settings laid over them."""
        self._vendors = vendors
        self._source = source
        self._records = records
        self._declared = declared

    async def model(self, vendor: str, model: str) -> ModelFacts | None:
        """What is known of a model, or `None`."""
        facts = await self._published(vendor, model)
        # Without case, which a name loses when it comes from an environment variable.
        if declared := self._declared.get((vendor, model.lower())):
            facts = replace(facts or ModelFacts(), **declared)
            if prices := declared.get("prices"):
                facts = replace(facts, prices=replace(prices, declared=True))
        return facts

    async def max_output_tokens(self, vendor: str, model: str) -> int:
        """The `max_tokens` of a request that gives none."""
        record = self._vendors.get(vendor)
        quirks = record.for_model(model).quirks if record and serves(record, model) else Quirks()
        return models.max_output_tokens(await self.model(vendor, model), quirks.default_max_tokens)

    async def input_budget(
        self, vendor: str, model: str, max_tokens: int | None = None
    ) -> int | None:
        """How many input tokens fit beside the reply; `None` if the window is unknown."""
        return models.input_budget(await self.model(vendor, model), max_tokens)

    async def supports_images(self, vendor: str, model: str) -> bool:
        """Whether the model is known to take images."""
        facts = await self.model(vendor, model)
        return facts is not None and facts.supports_images

    async def _published(self, vendor: str, model: str) -> ModelFacts | None:
        """The catalogue's facts, or else the record's. An inference profile has its model's."""
        own = await self._listed(vendor, model)
        record = self._records.get(vendor)
        if record is None or not record.quirks.profile_prefix:
            return own
        bare = bare_model(model, record.quirks)
        usual = await self._listed(vendor, f"global.{bare}")
        if usual is None and bare != model:
            usual = await self._listed(vendor, bare)
        if (facts := own or usual) is None:
            return None
        listed, usual_prices = (found.prices if found else None for found in (own, usual))
        return replace(facts, prices=profile_prices(model, listed, usual_prices))

    async def _listed(self, vendor: str, model: str) -> ModelFacts | None:
        facts, record = await self._source.model(vendor, model), self._records.get(vendor)
        if facts is None and record and model == record.default_model:
            return record.default_facts
        return facts
