"""Where a live client looks for keys and tokens, and in which order."""

from collections.abc import Mapping
from typing import Any

from warmwire.adapters.auth import Signers
from warmwire.adapters.auth.key_store import FoundKey, KeySource, LayeredKeyStore
from warmwire.adapters.codec.vendors import Vendor
from warmwire.containers import files
from warmwire.containers.settings import Settings
from warmwire.ports.clock import Clock


def live_signers(settings: Settings, environment: Mapping[str, str], clock: Clock) -> Signers:
    providers = {
        vendor: given.token_provider
        for vendor, given in settings.vendors.items()
        if given.token_provider
    }
    return Signers(providers, environment, clock)


def live_key_store(
    settings: Settings,
    vendors: Mapping[str, Vendor],
    environment: Mapping[str, str],
    signers: Signers,
) -> LayeredKeyStore:
    """Looks for a key in each of these places, in order. Only the first outranks a token."""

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

    def has_token(vendor: str) -> bool:
        return vendor in vendors and signers.has_token(vendors[vendor])

    def unless_token(source: KeySource) -> KeySource:
        return lambda vendor: None if has_token(vendor) else source(vendor)

    weaker = map(unless_token, (from_environment, from_file, from_freecode))
    return LayeredKeyStore([from_settings, *weaker])


def _text_at(table: Any, *steps: str) -> str | None:
    for step in steps:
        table = table.get(step) if isinstance(table, dict) else None
    return table if isinstance(table, str) else None
