"""What this installation can reach, for the commands that list and check it."""

from typing import Any

from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.adapters.keys.layered import LayeredKeyStore
from warmwire.containers.live import Container
from warmwire.containers.settings import Settings
from warmwire.domain.models import ModelFacts


def list_vendors() -> list[dict[str, Any]]:
    container = Container()
    keys = container.keys()
    assert isinstance(keys, LayeredKeyStore)
    return [
        {
            "id": vendor.id,
            "name": vendor.name or vendor.id,
            "dialect": vendor.dialect,
            "default_model": vendor.default_model,
            "key_variables": vendor.key_variables,
            "has_key": (found := keys.find(vendor.id)) is not None,
            "key_source": found.source if found else None,
        }
        for vendor in container._vendors().values()
    ]


async def list_models(containing: str) -> dict[str, ModelFacts]:
    container = Container()
    try:
        source, catalog = container.catalog(), container.client().catalog
        assert isinstance(source, ModelsDevCatalog)
        known = {
            (v, name) for v, given in container.settings().vendors.items() for name in given.models
        }
        for vendor in container._vendors().values():
            names = [*await source.names(vendor.id), vendor.default_model]
            known |= {(vendor.id, name) for name in names if name}
        return {
            f"{vendor}/{model}": facts
            for vendor, model in sorted(known)
            if containing.lower() in f"{vendor}/{model}".lower()
            and (facts := await catalog.model(vendor, model))
        }
    finally:
        await container.aclose()


def minimum_cached_tokens(settings: Settings, vendor: str, model: str) -> int:
    return Container(settings=settings)._vendors()[vendor].for_model(model).cache.minimum_tokens
