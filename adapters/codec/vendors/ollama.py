"""Ollama, a local server. It has no fallback, so that its prompts stay on the machine."""

from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.adapters.codec.vendors.route import UrlVariable

VENDOR = Vendor(
    id="ollama",
    name="Ollama",
    dialect="openai-chat",
    base_url="http://127.0.0.1:11434/v1",
    url_variables=(UrlVariable("OLLAMA_HOST", adds="/v1", port=11434),),
    catalog_id="",
    fallback=(),
    quirks=Quirks(efforts=("none", "low", "medium", "high", "max")),
)
