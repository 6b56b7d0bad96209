"""The vendors in force: ours and the catalogue's, under the environment and the settings."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from warmwire.adapters.catalog.listed import listed_ids, listed_vendor
from warmwire.adapters.codec.dialects import Dialect
from warmwire.adapters.codec.target import dialect_of
from warmwire.adapters.codec.vendors import (
    BUILT_IN,
    Vendor,
    VendorDirectory,
    compatible_host,
    own_id,
)
from warmwire.containers.networks import is_private
from warmwire.containers.settings import PREFIX, Settings, VendorSettings
from warmwire.domain.cost import Prices
from warmwire.domain.errors import ConfigError
from warmwire.domain.lazy import LazyMapping, overlaid
from warmwire.domain.merging import merged
from warmwire.domain.text import suggestion

_RULE_TABLES = {"cache", "quirks"}
_NOT_IN_THE_RECORD = {"api_key", "token_provider", "markers", "models", *_RULE_TABLES}


def written_records(extra: Iterable[Vendor]) -> Mapping[str, Vendor]:
    """The built-in records and the application's, which replace any of the same id."""
    return overlaid(BUILT_IN, {record.id: record for record in extra})


def resolve_vendors(
    records: Mapping[str, Vendor],
    dialects: Mapping[str, Dialect],
    settings: Settings,
    environment: Mapping[str, str],
) -> VendorDirectory:
    # However late a vendor is first used, it sees the variables as they are now.
    variables = dict(environment)

    def resolve(vendor_id: str) -> Vendor:
        given = settings.vendors.get(vendor_id)
        record = records.get(vendor_id) or _without_record(vendor_id, given, records, variables)
        record = _with_url_variables(_with_environment(record, variables), given, variables)
        return _kept_private(_with_settings(record, given, dialects) if given else record)

    known = LazyMapping(lambda: dict.fromkeys((*records, *settings.vendors)), resolve)
    listed = LazyMapping(
        lambda: dict.fromkeys(id for id in listed_ids() if id not in known),
        lambda id: known[own_id(id)] if own_id(id) in known else resolve(id),
    )
    for vendor_id in settings.vendors:
        known[vendor_id]  # A mistake in the settings is reported now, not at the first call.
    return VendorDirectory(known, listed)


def chosen_defaults(settings: Settings) -> list[str]:
    return [vendor_id for vendor_id, given in settings.vendors.items() if given.default_model]


def declared_models(settings: Settings) -> dict[tuple[str, str], dict[str, Any]]:
    return {
        (vendor_id, name.lower()): model.model_dump(exclude_none=True, exclude=_RULE_TABLES)
        | ({"prices": Prices(**model.prices.model_dump())} if model.prices else {})
        for vendor_id, vendor in settings.vendors.items()
        for name, model in vendor.models.items()
    }


def _with_environment(record: Vendor, environment: Mapping[str, str]) -> Vendor:
    found = {
        field: environment[name]
        for field, names in record.from_environment.items()
        for name in reversed(names)
        if environment.get(name)
    }
    return msgspec.structs.replace(record, **found)


def _with_url_variables(
    record: Vendor, given: VendorSettings | None, environment: Mapping[str, str]
) -> Vendor:
    """They become generations, so that other clients' traffic is still known by `base_url`."""
    if given and given.base_url:
        # A token that is set beside a URL variable is for that URL alone.
        urls = [url for v in record.url_variables if (url := v.url_in(environment))]
        is_elsewhere = urls and urls[0] != given.base_url.rstrip("/")
        return msgspec.structs.replace(record, token_variables=()) if is_elsewhere else record
    moves = []
    for variable in reversed(record.url_variables):
        if url := variable.url_in(environment):
            dialect = (given and given.dialect) or variable.dialect
            change = {"base_url": url} | ({"dialect": dialect} if dialect else {})
            moves.append((variable.models, change))
    return msgspec.structs.replace(record, generations=(*record.generations, *moves))


def _kept_private(record: Vendor) -> Vendor:
    """A prompt meant for a private server goes on only to a fallback that is named for it."""
    url = record.base_url.replace("{endpoint}", record.route.root_of(record.endpoint or ""))
    if record.fallback is None and any(map(is_private, (url, *record.urls_by_model))):
        return msgspec.structs.replace(record, fallback=())
    return record


def _without_record(
    vendor_id: str,
    given: VendorSettings | None,
    records: Iterable[str],
    environment: Mapping[str, str],
) -> Vendor:
    """The user's own vendor if the settings give all that it needs, and else the catalogue's."""
    dialect, base_url = (given.dialect, given.base_url) if given else (None, None)
    if "/" in vendor_id:
        raise ConfigError(f"the vendor id {vendor_id!r} cannot hold a slash")
    if dialect and base_url:
        return compatible_host(vendor_id, dialect, base_url)
    if (ours := own_id(vendor_id)) != vendor_id:
        raise ConfigError(f"vendors.{vendor_id} is built in as {ours}: set vendors.{ours} instead")
    if vendor_id not in (listed := listed_ids()):
        raise ConfigError(
            f"vendors.{vendor_id} is not built in{suggestion(vendor_id, (*records, *listed))}, "
            "so it needs both dialect and base_url"
        )
    record = listed_vendor(vendor_id, dialect=dialect, base_url=base_url)
    # A server of the user's own, such as LM Studio, asks for a key only if it was set up to.
    usual = listed_vendor(vendor_id) if base_url else record
    is_local = not usual.from_environment and is_private(usual.base_url)
    if is_local and not any(environment.get(name, "").strip() for name in record.key_variables):
        return msgspec.structs.replace(record, key_variables=())
    return record


def _with_settings(
    record: Vendor, given: VendorSettings, dialects: Mapping[str, Dialect]
) -> Vendor:
    dialect = dialect_of(record.id, given.dialect or record.dialect, dialects)
    markers = given.markers
    cache: dict[str, Any] = {}
    flavour = given.cache.get("markers", "none")
    if (markers and not dialect.markers) or flavour not in ("none", *dialect.markers):
        raise ConfigError(f"vendors.{record.id}: {dialect.name} cannot carry those cache markers")
    if markers:
        cache = {"markers": dialect.markers[0]}
        if dialect.marks_tools:
            cache["marks_tools"] = True
    elif markers is False:
        cache = {"markers": "none", "promises_hits": False}
    # Applied last for every model, so that the user's word beats a built-in generation's.
    own = {"cache": merged(cache, given.cache), "quirks": given.quirks}
    changes = {name: v for name, v in given if v is not None and name not in _NOT_IN_THE_RECORD}
    if given.catalog_id:
        changes["tariff"] = None  # It is billed as the vendor that it now stands for.
    if given.token_provider and not changes.get("key_variables", record.key_variables):
        # A vendor that names no variable for its key would be called without credentials.
        changes["key_variables"] = (f"{PREFIX}VENDORS__{record.id.upper()}__API_KEY",)
    by_model = [
        (f"^{re.escape(name)}$", model.model_dump(include=_RULE_TABLES))
        for name, model in given.models.items()
        if model.cache or model.quirks
    ]
    for _, tables in by_model:
        record.changed(tables)  # A mistake in them is reported now, not at the model's first call.
    changes["generations"] = (*record.generations, ("", own), *by_model)
    return record.changed(changes | own)
