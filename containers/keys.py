"""Where keys are looked for, in order."""

from collections.abc import Mapping
from typing import Any

from warmwire.adapters.keys.layered import FoundKey, LayeredKeyStore
from warmwire.adapters.vendors.record import Vendor
from warmwire.containers import files
from warmwire.containers.settings import Settings


def live_key_store(
    settings: Settings, vendors: Mapping[str, Vendor], environment: Mapping[str, str]
) -> LayeredKeyStore:
    def from_settings(vendor: str) -> FoundKey | None:
        key = settings.vendors[vendor].api_key if vendor in settings.vendors else None
        return FoundKey(key.get_secret_value(), "settings") if key else None

    def from_environment(vendor: str) -> FoundKey | None:
        names = vendors[vendor].key_variables if vendor in vendors else ()
        found = (FoundKey(environment[n], n) for n in names if environment.get(n, "").strip())
        return next(found, None)

    def from_file(vendor: str) -> FoundKey | None:
        key = _text_at(files.read_settings_file(), "vendors", vendor, "api_key")
        return FoundKey(key, str(files.settings_path())) if key else None

    def from_freecode(vendor: str) -> FoundKey | None:
        if vendor not in vendors or not vendors[vendor].key_variables:
            return None
        key = _text_at(files.read_freecode_file(), "providers", vendor, "apiKey")
        return FoundKey(key, str(files.freecode_path())) if key else None

    return LayeredKeyStore([from_settings, from_environment, from_file, from_freecode])


def _text_at(table: Any, *steps: str) -> str | None:
    for step in steps:
        table = table.get(step) if isinstance(table, dict) else None
    return table if isinstance(table, str) else None
