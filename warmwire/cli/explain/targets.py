"""Finds the cache rules and prices of the models that a log names."""

import asyncio
from functools import lru_cache
from urllib.parse import urlsplit

from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.adapters.codec.dialects import DIALECTS, Dialect
from warmwire.adapters.codec.foreign import vendor_at
from warmwire.adapters.codec.target import Target, priced_at, target_for
from warmwire.containers.live import Container
from warmwire.domain.models import ModelFacts


class Targets:
    """Looks each model up once, in the usual settings and catalogue, which open on first use."""

    def __init__(self) -> None:
        self._container = Container()
        self._runner = asyncio.Runner()
        self._find = lru_cache(1024)(self._look_up)

    def __call__(self, url: str, dialect: Dialect, model: str, sent_at: float) -> Target:
        endpoint = urlsplit(url)._replace(query="").geturl()
        return priced_at(self._find(endpoint, dialect.name, model), sent_at)

    def why_no_catalogue(self) -> str | None:
        """Why the models were looked up without a fetched copy of the catalogue, if they were."""
        if not self._find.cache_info().currsize:
            return None
        source = self._container.catalog()
        if not isinstance(source, ModelsDevCatalog) or source.has_copy:
            return None
        offline = self._container.settings().offline
        return "the setting `offline` is on" if offline else "a newer one could not be fetched"

    def close(self) -> None:
        async def close_container() -> None:
            await self._container.aclose()

        with self._runner:
            self._runner.run(close_container())

    def _look_up(self, url: str, dialect: str, model: str) -> Target:
        vendor = vendor_at(url, DIALECTS[dialect], model, self._container.vendors())
        return target_for(vendor, DIALECTS, model, self._runner.run(self._facts(vendor.id, model)))

    async def _facts(self, vendor: str, model: str) -> ModelFacts | None:
        if isinstance(source := self._container.catalog(), ModelsDevCatalog):
            # Unlike a call, a report can wait for the catalogue to arrive.
            await source.names(vendor)
        return await self._container.client().catalog.model(vendor, model)
