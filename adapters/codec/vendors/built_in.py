"""The vendors that have a file here, and the few facts that are needed without loading them."""

from importlib import import_module

import msgspec

from warmwire.adapters.codec.vendors.record import Tariff, Vendor
from warmwire.domain.lazy import LazyMapping

# Each is named for its vendor's id. Beside it stands what the record was tested against.
_FILES = {
    "anthropic": "recordings",
    "openai": "recordings",
    "gemini": "recordings",
    "deepseek": "recordings",
    "minimax": "documentation",
    "zai": "public reports",
    "alibaba": "recordings",
    "mistral": "recordings",
    "xai": "recordings",
    "openrouter": "recordings",
    "bedrock": "recordings",
    "azure": "recordings",
    "groq": "recordings",
    "ollama": "recordings",
    "llamacpp": "a real server",
    "vertex": "recordings",
}
# The catalogue's ids for them, where those differ.
_BY_CATALOG_ID = {
    "google": "gemini",
    "amazon-bedrock": "bedrock",
    "google-vertex": "vertex",
    "google-vertex-anthropic": "vertex",
}
# The one group of each is the region that a URL is for.
REGION_IN_URL = (
    r"//(\w+)\.api\.openai\.com",
    r"//api\.(\w+)\.mistral\.ai",
    "/locations/([^/]+)/publishers/",
)


def _load(vendor_id: str) -> Vendor:
    record: Vendor = import_module(f"{__package__}.{vendor_id}").VENDOR
    return msgspec.structs.replace(record, evidence=_FILES[vendor_id])


BUILT_IN = LazyMapping(lambda: _FILES, _load)
VENDORS = BUILT_IN.values()


def own_id(catalog_id: str) -> str:
    """Our id for the vendor that the catalogue knows by this one."""
    return _BY_CATALOG_ID.get(catalog_id, catalog_id)


def tariff_of(vendor: Vendor) -> Tariff:
    """The vendor's tariff. A gateway or an old recording takes that of the vendor it stands for."""
    if vendor.tariff:
        return vendor.tariff
    original = BUILT_IN.get(own_id(vendor.catalog_id or vendor.id)) or BUILT_IN.get(vendor.id)
    return (original or vendor).tariff or Tariff()
