"""The vendors in force: the records, with the environment and the settings laid over them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from warmwire.adapters.codec.dialects import Dialect
from warmwire.adapters.codec.target import dialect_of
from warmwire.adapters.codec.vendors import Vendor, compatible_host
from warmwire.containers.networks import is_private
from warmwire.containers.settings import PREFIX, Settings, VendorSettings
from warmwire.domain.cost import Prices
from warmwire.domain.errors import ConfigError
from warmwire.domain.merging import merged
from warmwire.domain.text import suggestion

_RULE_TABLES = {"cache", "quirks"}
_NOT_IN_THE_RECORD = {"api_key", "markers", "models", *_RULE_TABLES}


def resolve_vendors(
    records: Iterable[Vendor],
    dialects: Mapping[str, Dialect],
    settings: Settings,
    environment: Mapping[str, str],
) -> dict[str, Vendor]:
    vendors = {record.id: _with_environment(record, environment) for record in records}
    for vendor_id, record in vendors.items():
        vendors[vendor_id] = _with_url_variables(
            record, settings.vendors.get(vendor_id), environment
        )
    for vendor_id, given in settings.vendors.items():
        record = vendors.get(vendor_id) or _new_vendor(vendor_id, given, vendors)
        vendors[vendor_id] = _with_settings(record, given, dialects)
    return {vendor_id: _kept_private(record) for vendor_id, record in vendors.items()}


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


def _new_vendor(vendor_id: str, given: VendorSettings, known: Iterable[str]) -> Vendor:
    if "/" in vendor_id:
        raise ConfigError(f"the vendor id {vendor_id!r} cannot hold a slash")
    if not (given.dialect and given.base_url):
        raise ConfigError(
            f"vendors.{vendor_id} is not built in{suggestion(vendor_id, known)}, "
            "so it needs both dialect and base_url"
        )
    return compatible_host(vendor_id, given.dialect, given.base_url)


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
    changes = given.model_dump(exclude_none=True, exclude=_NOT_IN_THE_RECORD)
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
