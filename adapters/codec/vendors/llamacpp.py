"""llama.cpp, a local server. It has no fallback, so that its prompts stay on the machine."""

from warmwire.adapters.codec.vendors.record import Vendor

VENDOR = Vendor(
    id="llamacpp",
    name="llama.cpp",
    dialect="openai-chat",
    base_url="http://127.0.0.1:8080/v1",
    default_model="default",
    catalog_id="",
    fallback=(),
)
