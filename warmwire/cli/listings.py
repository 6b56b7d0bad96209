import asyncio
from dataclasses import asdict
from decimal import Decimal
from typing import Annotated, Any

import typer

from warmwire.adapters.auth.key_store import LayeredKeyStore
from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.cli.display import note, print_json, print_table, tokens
from warmwire.cli.options import AsJson, EnvFile, load_env_file
from warmwire.containers.live import Container
from warmwire.domain.models import ModelFacts


def providers(env_file: EnvFile = None, as_json: AsJson = False) -> None:
    """List the vendors, and where each one's key comes from."""
    load_env_file(env_file)
    vendors = _list_vendors()
    if as_json:
        print_json(vendors)
        return
    rows = ([v["id"], v["dialect"], v["default_model"] or "-", _key_status(v)] for v in vendors)
    print_table(("vendor", "dialect", "default model", "key"), rows)


def models(
    text: Annotated[str, typer.Argument(metavar="[FILTER]", help="Part of vendor/model.")] = "",
    env_file: EnvFile = None,
    as_json: AsJson = False,
) -> None:
    """List models with their limits, and their prices in dollars per million tokens."""
    load_env_file(env_file)
    found = asyncio.run(_list_models(text))
    if as_json:
        print_json([{"model": spec, **asdict(facts)} for spec, facts in found.items()])
    elif not found:
        note(f"warmwire: no known model matches {text!r}")
        raise typer.Exit(1)
    else:
        columns = ("model", "window>", "output>", "vision", "in>", "out>", "read>", "write>")
        print_table(columns, (_model_row(spec, facts) for spec, facts in found.items()))


def _list_vendors() -> list[dict[str, Any]]:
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
        for vendor in container.vendors().values()
    ]


async def _list_models(containing: str) -> dict[str, ModelFacts]:
    container = Container()
    try:
        source, catalog = container.catalog(), container.client().catalog
        assert isinstance(source, ModelsDevCatalog)
        known = {
            (v, name) for v, given in container.settings().vendors.items() for name in given.models
        }
        for vendor in container.vendors().values():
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


def _key_status(vendor: dict[str, Any]) -> str:
    if vendor["key_source"]:
        return f"from {vendor['key_source']}"
    names = " or ".join(vendor["key_variables"])
    return f"missing: set {names}" if names else "none needed"


def _model_row(spec: str, facts: ModelFacts) -> list[str]:
    names = ("input", "output", "cache_read", "cache_write")
    return [
        spec,
        tokens(facts.context_window),
        tokens(facts.output_limit),
        "yes" if facts.supports_images else "no",
        *(_price(getattr(facts.prices, name, None)) for name in names),
    ]


def _price(amount: Decimal | None) -> str:
    return "-" if amount is None else f"{amount.normalize():f}"
