"""The vendors in force: the records, with the environment and the settings laid over them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

import msgspec

from warmwire.adapters.dialects.dialect import Dialect
from warmwire.adapters.vendors.families import CLAUDE_LIMITS, CLAUDE_THINKING
from warmwire.adapters.vendors.record import Vendor
from warmwire.containers.settings import Settings, VendorSettings
from warmwire.domain.cost import Prices
from warmwire.domain.errors import ConfigError
from warmwire.domain.merging import merged
from warmwire.domain.text import suggestion

_NOT_IN_THE_RECORD = {"api_key", "markers", "cache", "quirks", "models"}
# Markers are part of this format itself, so its hosts take them unless they say otherwise.
_MARKED_BY_DEFAULT = "anthropic-messages"
# In these formats a gateway hands the body to Claude as it is, so Claude's own rules hold.
_REACH_CLAUDE = ("anthropic-messages", "bedrock-converse")


def resolve_vendors(
    records: Iterable[Vendor],
    dialects: Mapping[str, Dialect],
    settings: Settings,
    environment: Mapping[str, str],
) -> dict[str, Vendor]:
    vendors = {record.id: _with_environment(record, environment) for record in records}
    for vendor_id, given in settings.vendors.items():
        record = vendors.get(vendor_id)
        markers = given.markers
        if record is None:
            record = _new_vendor(vendor_id, given, vendors)
            markers = record.dialect == _MARKED_BY_DEFAULT if markers is None else markers
        vendors[vendor_id] = _with_settings(record, given, markers, dialects)
    return vendors


def dialect_of(vendor_id: str, name: str, dialects: Mapping[str, Dialect]) -> Dialect:
    if name not in dialects:
        raise ConfigError(
            f"vendors.{vendor_id}.dialect is {name!r}{suggestion(name, dialects)}; "
            f"the dialects are {', '.join(dialects)}"
        )
    return dialects[name]


def with_full_url(vendor: Vendor) -> Vendor:
    """The record with its region or endpoint filled in, and its URL checked."""
    setting, url = f"vendors.{vendor.id}", vendor.base_url.strip()
    if "{endpoint}" in url:
        if not vendor.endpoint:
            variables = "".join(
                f" or {name}" for name in vendor.from_environment.get("endpoint", ())
            )
            raise ConfigError(f"{vendor.id} needs its endpoint: set {setting}.endpoint{variables}")
        # People paste the whole URL from the portal.
        root = re.split(r"/openai(?![^/?])(?<!//openai)|\?", vendor.endpoint.strip())[0].rstrip("/")
        url = url.replace("{endpoint}", root if "://" in root else f"https://{root}")
    if "{region}" in url:
        if not re.fullmatch("[a-z0-9-]+", vendor.region or ""):
            raise ConfigError(f"{setting}.region must be a name such as us-east-1")
        url = url.replace("{region}", vendor.region or "")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.fragment:
        raise ConfigError(f"{setting}.base_url must be a URL such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc:
        raise ConfigError(f"{setting}.base_url holds credentials; move them to api_key or headers")
    return msgspec.structs.replace(vendor, base_url=url)


def declared_models(settings: Settings) -> dict[tuple[str, str], dict[str, Any]]:
    return {
        (vendor_id, name.lower()): model.model_dump(exclude_none=True)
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


def _new_vendor(vendor_id: str, given: VendorSettings, known: Iterable[str]) -> Vendor:
    if "/" in vendor_id:
        raise ConfigError(f"the vendor id {vendor_id!r} cannot hold a slash")
    if not (given.dialect and given.base_url):
        raise ConfigError(
            f"vendors.{vendor_id} is not built in{suggestion(vendor_id, known)}, "
            "so it needs both dialect and base_url"
        )
    rules = (*CLAUDE_LIMITS, *CLAUDE_THINKING) if given.dialect in _REACH_CLAUDE else ()
    return Vendor(id=vendor_id, dialect=given.dialect, base_url=given.base_url, generations=rules)


def _with_settings(
    record: Vendor, given: VendorSettings, markers: bool | None, dialects: Mapping[str, Dialect]
) -> Vendor:
    dialect = dialect_of(record.id, given.dialect or record.dialect, dialects)
    cache: dict[str, Any] = {}
    flavour = given.cache.get("markers", "none")
    if (markers and not dialect.markers) or flavour not in ("none", *dialect.markers):
        raise ConfigError(f"vendors.{record.id}: {dialect.name} cannot carry those cache markers")
    if markers:
        cache = {"markers": dialect.markers[0]}
        if dialect.name == _MARKED_BY_DEFAULT:
            cache["marks_tools"] = True
    elif markers is False:
        cache = {"markers": "none", "promises_hits": False}
    # Applied last for every model, so that the user's word beats a built-in generation's.
    own = {"cache": merged(cache, given.cache), "quirks": given.quirks}
    changes = given.model_dump(exclude_none=True, exclude=_NOT_IN_THE_RECORD)
    changes["generations"] = (*record.generations, ("", own))
    return record.changed(changes | own)
