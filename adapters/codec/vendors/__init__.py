"""What is known about each vendor, as data: one file each, which sets `VENDOR` and is in `_FILES`.

`record`, `quirks` and `route` give a record its shape. `families` has the facts about models that
several vendors serve.
"""

from importlib import import_module

from warmwire.adapters.codec.vendors.bedrock import profile_prices
from warmwire.adapters.codec.vendors.compatible import compatible_host
from warmwire.adapters.codec.vendors.families import CLAUDE_BINDS_THINKING, RECENT_MODELS
from warmwire.adapters.codec.vendors.quirks import OutputMechanism, Quirks, bare_model
from warmwire.adapters.codec.vendors.record import Tariff, Vendor, serves
from warmwire.adapters.codec.vendors.route import Route, joined_url, path_segment

# Each is named for its vendor's id.
_FILES = (
    *("anthropic", "openai", "gemini", "deepseek", "minimax", "zai", "alibaba", "mistral", "xai"),
    *("openrouter", "bedrock", "azure", "groq", "ollama", "llamacpp", "vertex"),
)
BUILT_IN: dict[str, Vendor] = {id: import_module(f"{__name__}.{id}").VENDOR for id in _FILES}
VENDORS = tuple(BUILT_IN.values())


def tariff_of(vendor: Vendor) -> Tariff:
    """The vendor's tariff. A gateway or an old recording takes that of the vendor it stands for."""
    listed = (v for v in VENDORS if (v.catalog_id or v.id) == (vendor.catalog_id or vendor.id))
    return vendor.tariff or next(listed, BUILT_IN.get(vendor.id, vendor)).tariff or Tariff()
