"""The commands that list what is known: `providers` and `models`."""

import asyncio
from dataclasses import asdict
from decimal import Decimal
from typing import Annotated, Any

import typer

from warmwire.adapters.auth.key_store import LayeredKeyStore
from warmwire.adapters.catalog import snapshot
from warmwire.adapters.catalog.models_dev import ModelsDevCatalog
from warmwire.adapters.codec.vendors import Vendor, serves
from warmwire.cli.display import note, print_json, print_table, say, tokens
from warmwire.cli.options import AsJson, EnvFile, load_env_file
from warmwire.containers.credentials import live_signers
from warmwire.containers.live import Container
from warmwire.domain.errors import AuthError, ConfigError
from warmwire.domain.models import ModelFacts
from warmwire.ports.keys import Signer

_All = Annotated[bool, typer.Option("--all", help="Include every vendor that is only listed.")]


def providers(env_file: EnvFile = None, as_json: AsJson = False, everyone: _All = False) -> None:
    """List the vendors, what each was tested against, and where its key comes from."""
    load_env_file(env_file)
    vendors = _list_vendors()
    if as_json:
        print_json(vendors)
        return
    shown = [vendor for vendor in vendors if everyone or _is_at_hand(vendor)]
    print_table(("vendor", "dialect", "default model", "evidence", "key"), map(_vendor_row, shown))
    others = [vendor for vendor in vendors if vendor not in shown]
    for evidence in sorted({vendor["evidence"] for vendor in others}, reverse=True):
        ids = [vendor["id"] for vendor in others if vendor["evidence"] == evidence]
        say(f"{len(ids)} more from the catalogue ({evidence}): {', '.join(ids)}")
    if others:
        say("`warmwire providers --all` says what each of them needs.")


def models(
    text: Annotated[str, typer.Argument(metavar="[FILTER]", help="Part of vendor/model.")] = "",
    env_file: EnvFile = None,
    as_json: AsJson = False,
    everyone: _All = False,
) -> None:
    """List models with their limits, and their prices in dollars per million tokens."""
    load_env_file(env_file)
    found, notice = asyncio.run(_list_models(text, everyone=everyone))
    if not (found or as_json):
        note("; ".join(filter(None, (f"warmwire: no known model matches {text!r}", notice))))
        raise typer.Exit(1)
    if as_json:
        print_json([{"model": spec, **asdict(facts)} for spec, facts in found.items()])
    else:
        columns = ("model", "window>", "output>", "vision", "in>", "out>", "read>", "write>")
        print_table(columns, (_model_row(spec, facts) for spec, facts in found.items()))
    if notice:
        note(f"warmwire: {notice}")


def _list_vendors() -> list[dict[str, Any]]:
    container = Container()
    keys = container.keys()
    assert isinstance(keys, LayeredKeyStore)
    signers = live_signers(container.settings(), container.environment(), container.clock())
    vendors = container.vendors()
    return [
        _describe(vendor, keys, signers(vendor)) | {"listed": vendor_id in vendors.listed}
        for vendor_id, vendor in vendors.items()
        if vendor.id == vendor_id
    ]


def _is_at_hand(vendor: dict[str, Any]) -> bool:
    """Whether it has a record, settings or a key. The rest would bury those."""
    return bool(vendor["has_key"] or not vendor["listed"])


def _describe(vendor: Vendor, keys: LayeredKeyStore, signer: Signer | None) -> dict[str, Any]:
    """What can be told of a vendor without using the network."""
    source, missing = _credentials(vendor, keys, signer)
    problems = [missing] if missing else []
    try:
        vendor.with_full_url()
    except ConfigError as error:
        problems.append(str(error))
    return {
        "id": vendor.id,
        "name": vendor.name or vendor.id,
        "evidence": vendor.evidence,
        "dialect": vendor.dialect,
        "dialects": _dialects(vendor),
        "default_model": vendor.default_model,
        "key_variables": vendor.key_variables,
        "has_key": source is not None,
        "key_source": source,
        "problems": problems,
    }


def _credentials(
    vendor: Vendor, keys: LayeredKeyStore, signer: Signer | None
) -> tuple[str | None, str | None]:
    """Where the vendor's credentials come from, or else what is missing."""
    if found := keys.find(vendor.id):
        return found.source, None
    if not vendor.key_variables:
        return None, None
    try:
        if signer and (source := signer.source()):
            return source, None
    except AuthError as error:
        return None, f"missing: {error}"
    other = f", or {signer.advice}" if signer else ""
    return None, f"missing: set {' or '.join(vendor.key_variables)}{other}"


def _dialects(vendor: Vendor) -> list[str]:
    by_model = (change["dialect"] for _, change in vendor.generations if "dialect" in change)
    return list(dict.fromkeys((vendor.dialect, *by_model)))


def _vendor_row(vendor: dict[str, Any]) -> list[str]:
    source = [f"from {vendor['key_source']}"] if vendor["key_source"] else []
    status = "; ".join([*source, *vendor["problems"]]) or "none needed"
    model, evidence = vendor["default_model"] or "-", vendor["evidence"] or "-"
    return [vendor["id"], ", ".join(vendor["dialects"]), model, evidence, status]


async def _list_models(
    containing: str, *, everyone: bool
) -> tuple[dict[str, ModelFacts], str | None]:
    """The models that match, and a notice if only the package had a part in them."""
    container = Container()
    try:
        source, directory = container.catalog(), container.vendors()
        assert isinstance(source, ModelsDevCatalog)
        start, slash, rest = containing.lower().partition("/")
        if slash and start in directory.listed:
            start = directory[start].id
        text = start + slash + rest
        vendors = [vendor for vendor_id, vendor in directory.items() if vendor.id == vendor_id]
        first = [
            vendor
            for vendor in vendors
            if everyone or vendor.id in directory.known or vendor.id == start
        ]
        found = await _matching(text, first, source, container)
        found = found or await _matching(text, vendors, source, container)
        offline = container.settings().offline
        return found, None if source.has_copy else _without_copy(offline=offline)
    finally:
        await container.aclose()


async def _matching(
    text: str, vendors: list[Vendor], source: ModelsDevCatalog, container: Container
) -> dict[str, ModelFacts]:
    catalog, given = container.client().catalog, container.settings().vendors
    listed = {(v.id, name) for v in vendors for name in await source.names(v.id) if serves(v, name)}
    declared = {(vendor, name) for vendor in given for name in given[vendor].models}
    defaults = {(v.id, v.default_model) for v in vendors if v.default_model}
    return {
        f"{vendor}/{model}": facts
        for vendor, model in sorted(listed | declared | defaults)
        if text in f"{vendor}/{model}".lower() and (facts := await catalog.model(vendor, model))
    }


def _without_copy(*, offline: bool) -> str:
    reason = "the setting `offline` is on" if offline else "a newer one could not be fetched"
    return f"this is the catalogue of {snapshot.index().published}, from the package: {reason}"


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
