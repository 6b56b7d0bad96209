"""xAI, the maker of Grok."""

from warmwire.adapters.codec.vendors.families import prices
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.models import ModelFacts

VENDOR = Vendor(
    id="xai",
    name="xAI",
    dialect="openai-chat",
    base_url="https://api.x.ai/v1",
    key_variables=("XAI_API_KEY",),
    default_model="grok-4.3",
    default_facts=ModelFacts(
        context_window=1_000_000,
        output_limit=30_000,
        supports_images=True,
        supports_pdfs=True,
        supports_reasoning=True,
        supports_temperature=True,
        efforts=("none", "low", "medium", "high"),
        prices=prices("1.25", "2.5", "0.2", tiers=(prices("2.5", "5", "0.4", above=200_000),)),
    ),
    quirks=Quirks(file_parts=False, session_header="x-grok-conv-id"),
    own_models="grok",
    otel_name="x_ai",
)
