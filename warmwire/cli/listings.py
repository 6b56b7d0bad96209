import asyncio
from dataclasses import asdict
from decimal import Decimal
from typing import Annotated, Any

import typer

from warmwire.cli.display import note, print_json, print_table, tokens
from warmwire.cli.options import AsJson, EnvFile, load_env_file
from warmwire.containers.inventory import list_models, list_vendors
from warmwire.domain.models import ModelFacts


def providers(env_file: EnvFile = None, as_json: AsJson = False) -> None:
    """List the vendors, and where each one's key comes from."""
    load_env_file(env_file)
    vendors = list_vendors()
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
    found = asyncio.run(list_models(text))
    if as_json:
        print_json([{"model": spec, **asdict(facts)} for spec, facts in found.items()])
    elif not found:
        note(f"warmwire: no known model matches {text!r}")
        raise typer.Exit(1)
    else:
        columns = ("model", "window>", "output>", "vision", "in>", "out>", "read>", "write>")
        print_table(columns, (_model_row(spec, facts) for spec, facts in found.items()))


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
